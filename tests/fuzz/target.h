// What every target shares. A target aborts when an invariant fails.
#pragma once

#include "base/text.h"
#include "base/vec.h"
#include "support/require.h"

// Above the kernel's limit, so no real process has it.
#define PID 5000000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define OK(...) \
	((__VA_ARGS__) == SYMJET_OK ? (void)0 \
				    : (fprintf(stderr, "%s:%d: %s: %s\n", __FILE__, __LINE__, \
					       #__VA_ARGS__, symjet_last_error()), \
				       abort()))

// Whether input was accepted. A refusal must blame the input, and say why.
bool accepted(enum symjet_result result);

struct memory_file {
	int fd;
	char path[32];
};

struct memory_file memory_file_create(const void *data, size_t size);
void memory_file_destroy(struct memory_file *file);
#define MEMORY_FILE(name, data, size) \
	SJ_AUTO(memory_file_destroy) struct memory_file name = memory_file_create(data, size)

// A directory that lasts until the program exits, and is empty at first.
const char *scratch_root(void);

// Its symfs is scratch_root(), so that no path in the input leads to a file of this machine.
struct symjet_engine *confined_engine(struct symjet_options options);
void engine_destroy(struct symjet_engine **engine);
#define ENGINE(name, ...) \
	SJ_AUTO(engine_destroy) \
	struct symjet_engine *name = confined_engine((struct symjet_options){__VA_ARGS__})
