// Compiling the units of a line set, on whichever threads need them or have time.
#pragma once

#include "engine/cache/line_set.h"
#include "engine/cache/object.h"

// The set must be held, through `object`, whose files are found again if the source was closed.
// These fail only on a passing fault.

// Lists units for background threads. `*is_worth_help` if more than `own` of them wait.
enum symjet_result sj_lines_want(struct sj_line_set *set, const sj_units *units, size_t own,
				 bool *is_worth_help);

// Returns once all of these are done.
enum symjet_result sj_lines_compile(struct sj_line_set *set, struct sj_object *object,
				    const sj_units *units);

// Compiles a few wanted units: few enough that other errands need not wait long.
enum symjet_result sj_lines_compile_some(struct sj_line_set *set, struct sj_object *object);

bool sj_lines_are_wanted(struct sj_line_set *set);

// Closes the source if it has no more to give, or too many are open.
void sj_lines_tidy(struct sj_line_set *set);
