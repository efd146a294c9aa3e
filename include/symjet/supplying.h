/* SPDX-License-Identifier: MIT */
/**
 * Giving a cache the files of one build. Each call takes effect for all of the cache's engines,
 * from their next batch on, as symjet_rescan() would. Its cost does not grow with the number of
 * other builds.
 */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

/** The cache that an engine was given, or else its own. Valid as long as the engine. */
SYMJET_API struct symjet_cache *symjet_engine_cache(struct symjet_engine *engine);

/**
 * Hands over a program or library, a debug file or an index, in place of any earlier file of the
 * same sort. `fd` is a regular file or memfd, and stays the caller's. Fails with SYMJET_BAD_DATA if
 * the file is of none of those sorts, or is of another build.
 *
 * The cache keeps a duplicate of `fd`, to load the file again after eviction. Beyond 64
 * descriptors, it closes an older one if it can get that file again: by its path, or from `supply`
 * once the file has been read. Any other descriptor stays open until symjet_cache_forget().
 */
SYMJET_API enum symjet_result symjet_cache_add_file(struct symjet_cache *cache,
						    const struct symjet_build_id *id, int fd);

/**
 * Gives the PT_LOAD segments of the file that was mapped, or just those with code. Where only a
 * debug file or its index is found, they let it answer offsets and runtime addresses. The segments
 * are not used if that file's addresses contradict them. symjet_dso_info() then says so, and if
 * that file has been handed over already, this call gives SYMJET_BAD_DATA.
 */
SYMJET_API enum symjet_result symjet_cache_add_layout(struct symjet_cache *cache,
						      const struct symjet_build_id *id,
						      const struct symjet_segment *segments,
						      size_t count);

/**
 * Makes the next use of one build look again for what it lacks, and so ask `supply` again. An
 * empty id stands for all the files that `supply` was asked for without one.
 */
SYMJET_API void symjet_cache_rescan(struct symjet_cache *cache, const struct symjet_build_id *id);

/** Drops the files and the layout that were given for a build. What is loaded stays. */
SYMJET_API void symjet_cache_forget(struct symjet_cache *cache, const struct symjet_build_id *id);
