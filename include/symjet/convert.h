/* SPDX-License-Identifier: MIT */
/* Converting addresses between the three spaces that <symjet.h> describes. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

/** perf's map_ip, for a map that starts at `start` with file offset `pgoff`. */
static inline uint64_t symjet_map_ip(uint64_t start, uint64_t pgoff, uint64_t runtime_addr)
{
	return runtime_addr - start + pgoff;
}

/** perf's unmap_ip: the inverse. */
static inline uint64_t symjet_unmap_ip(uint64_t start, uint64_t pgoff, uint64_t file_offset)
{
	return file_offset - pgoff + start;
}

struct symjet_location {
	uint64_t addr;
	enum symjet_status status; /* SYMJET_NO_SYMBOL if the address has no equal in that space */
	uint32_t dso;
};

/**
 * Converts a batch to the space `to`, from headers alone: no table is loaded. Offset to objdump is
 * perf's map__rip_2objdump, the reverse map__objdump_2rip, and objdump to runtime
 * map__objdump_2mem. To convert to runtime addresses, rows need a process as well as a DSO, and
 * each row costs a walk over that process's maps. Where several maps hold the file offset, the map
 * of the address's own segment is used.
 */
SYMJET_API enum symjet_result symjet_convert(struct symjet_engine *engine,
					     const struct symjet_batch *batch, enum symjet_space to,
					     struct symjet_location *locations);

/**
 * Finds a DSO among those that `pid` or the kernel maps at `time`. It matches `path` against their
 * full names, and else the build-id of the file at `path` against theirs. If there is no such file
 * or it has no build-id, `path` may also be a base name.
 */
SYMJET_API enum symjet_result symjet_dso_find(struct symjet_engine *engine, uint32_t pid,
					      uint64_t time, const char *path, uint32_t *dso);
