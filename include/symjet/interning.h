/* SPDX-License-Identifier: MIT */
/* Resolving each distinct frame of many stacks once. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

/**
 * Stacks repeat the same few addresses. An interner gives each row of a stack a number, and a row
 * that it has met before usually gets its old number back, while that process's maps and JIT code
 * are unchanged. So only new numbers are resolved, and a caller can keep whatever it makes of a
 * frame in an array by number. An interner is for one thread, and its memory is bounded.
 */
struct symjet_interner;

SYMJET_API enum symjet_result symjet_interner_create(struct symjet_engine *engine,
						     struct symjet_interner **interner);

/** Call it before the engine is destroyed. Accepts NULL. */
SYMJET_API void symjet_interner_destroy(struct symjet_interner *interner);

enum symjet_intern_option {
	SYMJET_INTERN_LINES = 1 << 0,  /* fill `chains` too */
	SYMJET_INTERN_MISSES = 1 << 1, /* fill `missed` too */
	SYMJET_INTERN_AFRESH = 1 << 2, /* start again from number 0 */
};

/** Valid until the interner's next call. */
struct symjet_interned {
	const uint32_t *numbers; /* by row of the batch; unspecified for a row of no sample */
	/** These two are indexed by number. */
	const struct symjet_frame *frames;
	const struct symjet_chain *chains;
	/**
	 * The numbers from `first_new` on are new, and the lower ones keep their meaning. Now and
	 * then the interner starts again: `first_new` is then 0, and all old numbers are void.
	 * Number `first_new + i` was resolved for row `new_rows[i]`.
	 */
	uint32_t first_new, new_count;
	const uint32_t *new_rows;
	/** The samples' rows that have no name, whether their numbers are new or old. */
	const uint32_t *missed;
	size_t missed_count;
};

/** Each row's frame and chain are those that symjet_resolve_lines() would give. */
SYMJET_API enum symjet_result symjet_intern(struct symjet_interner *interner,
					    const struct symjet_samples *samples, uint32_t options,
					    const struct symjet_interned **interned);
