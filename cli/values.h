// The values that options take. All but read_number() exit with a usage error on a bad value.
#pragma once

#include "base/text.h"

// The index of `value` among `choices`, which end with NULL. `what` is for the message.
unsigned choose(const char *what, const char *value, const char *const *choices);
#define CHOOSE(what, value, ...) choose(what, value, (const char *const[]){__VA_ARGS__, NULL})

uint64_t parse_number(const char *what, const char *value, uint64_t least, uint64_t most);
uint64_t parse_slide(const char *value);

// START,END in seconds, as nanoseconds. One that is left out keeps its value.
void parse_time(const char *value, uint64_t *first, uint64_t *last);

// Bytes, or with K, M or G their powers of 1,024.
size_t parse_size(const char *what, const char *value);

// Whether all of it is a number: hex with 0x, or else decimal.
bool read_number(struct sj_text text, uint64_t *value);
