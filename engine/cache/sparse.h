// The symbols of a stored index, read a group at a time as addresses reach them. They have the
// numbers that they will have in the whole table. Any thread may use it.
#pragma once

#include "index/table.h"
#include "io/stored/spans.h"

struct sj_sparse {
	// Immutable.
	struct sj_stored *stored;
	uint32_t group_count;
	uint64_t *starts;

	// By number; NULL until it is read. Each is set once, and read with acquire loads.
	_Atomic(const struct sj_sparse_group *) *groups;
	_Atomic uint64_t record_bytes; // that have been read; it only counts
	_Atomic(char *) problem;       // with the first group that was damaged; set once
};

// `*bytes`, here and below, grows by the memory that is taken.
enum symjet_result sj_sparse_create(struct sj_stored *stored, int fd, struct sj_sparse **sparse,
				    size_t *bytes);
// Accepts NULL, and clears the pointer.
void sj_sparse_destroy(struct sj_sparse **sparse);

// These two give SYMJET_PENDING if group `*needed` must be read first, and SYMJET_BAD_FILE if it
// could not be.
enum symjet_status sj_sparse_find(const struct sj_sparse *sparse, uint64_t addr, struct sj_hit *hit,
				  uint32_t *needed);
enum symjet_status sj_sparse_symbol(const struct sj_sparse *sparse, uint32_t number,
				    struct symjet_symbol *symbol, uint32_t *needed);

// Reads a group unless it is there. With an `fd` of -1 the file is gone, as the latest message
// says. Fails only on a passing fault.
enum symjet_result sj_sparse_read(struct sj_sparse *sparse, int fd, uint32_t group, size_t *bytes);

// Makes the whole table, which needs deinit either way.
enum symjet_result sj_sparse_read_whole(const struct sj_sparse *sparse, int fd,
					struct sj_table *table);
