/* SPDX-License-Identifier: MIT */
/* Streaming work through threads, in order. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

/**
 * A chunk is one part of the input, and has a slot from being read until it is written. This is the
 * number of slots. The caller keeps one set of buffers for each.
 */
#define SYMJET_POOL_SLOTS(threads) (2 * (size_t)(threads))

/** Streams chunks through three stages, which may call the engine. */
struct symjet_pool {
	size_t size;
	void *context;
	/** Fills a slot, one call at a time. Sets `*end` instead when input is over. */
	enum symjet_result (*read)(void *context, unsigned slot, bool *end);
	/**
	 * Runs on many slots at once. `worker` is below `threads`, and differs between calls that
	 * run at the same time.
	 */
	enum symjet_result (*work)(void *context, unsigned slot, unsigned worker);
	/** Runs one call at a time, in the order read, without waiting for more input. */
	enum symjet_result (*write)(void *context, unsigned slot);
	uint32_t threads; /* 1 to 1,024, counting the caller's */
	uint32_t reserved;
};

/**
 * Runs to the end or the first failure. Chunks before a failed one are still written.
 * If not all threads can be started, it runs on those that can.
 */
SYMJET_API enum symjet_result symjet_pool_run(const struct symjet_pool *pool);
