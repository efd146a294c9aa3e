/* SPDX-License-Identifier: MIT */
/* Between the three address spaces. */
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
 * Converts a batch to the space `to`, from headers alone: no table is loaded.
 * Offset to objdump is perf's map__rip_2objdump, the reverse map__objdump_2rip,
 * and objdump to runtime map__objdump_2mem. Towards runtime, rows need a process
 * as well as a DSO, and each costs a walk over that process's maps; where several
 * hold the offset, the map of its own segment is used.
 */
SYMJET_API enum symjet_result symjet_convert(struct symjet_engine *engine,
					     const struct symjet_batch *batch, enum symjet_space to,
					     struct symjet_location *locations);

/** Finds the DSO that `pid` or the kernel maps at `time` with this name, path or build. */
SYMJET_API enum symjet_result symjet_dso_find(struct symjet_engine *engine, uint32_t pid,
					      uint64_t time, const char *path, uint32_t *dso);
