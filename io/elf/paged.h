// Sections that outlast their ELF handle, and that threads may read at once. A small or compressed
// one is in memory whole. A large one is read in blocks as they are reached, so a debug file of
// several GB costs only what is asked of it.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/text.h"
#include "io/elf/sections.h"

#define SJ_PAGED_BLOCK (64 * SJ_KIB)

// What the sections of one file share.
struct sj_pager {
	char *name;
	int fd; // -1 while all its sections are whole
	uint64_t stamp;
	bool swap;
	uint64_t inflated;
	atomic_size_t bytes;  // in memory; only a count, which orders nothing
	pthread_mutex_t lock; // held while blocks are read
};

// A zeroed one is empty.
struct sj_paged {
	struct sj_pager *pager;
	char *data;
	uint64_t size, file_offset;
	// Whether each block has been read; NULL if the section is in memory whole. The release
	// store in sj_paged_fetch() pairs with the acquire load in sj_paged_bytes().
	atomic_bool *present;
};

// A pager needs deinit even if its init fails. So does a struct sj_paged.
enum symjet_result sj_pager_init(struct sj_pager *pager, const struct sj_elf *elf);
void sj_pager_deinit(struct sj_pager *pager);

// Fails if the file has been written to, since the blocks read so far may then be from two versions
// of it.
enum symjet_result sj_pager_unchanged(const struct sj_pager *pager);

// With `whole`, the section is read at once. A caller that will change the bytes needs that.
enum symjet_result sj_paged_init(struct sj_paged *paged, struct sj_pager *pager,
				 const struct sj_elf *elf, const struct sj_section *section,
				 bool whole);
void sj_paged_deinit(struct sj_paged *paged);

enum symjet_result sj_paged_fetch(const struct sj_paged *paged, uint64_t block);

// At most `size` bytes from `offset` on, which last as long as the section. None past its end.
static inline enum symjet_result sj_paged_bytes(const struct sj_paged *paged, uint64_t offset,
						uint64_t size, struct sj_cursor *bytes)
{
	if (offset >= paged->size) {
		*bytes = sj_cursor_of("", 0, false);
		return SYMJET_OK;
	}
	size = SJ_MIN(size, paged->size - offset);
	for (uint64_t block = offset / SJ_PAGED_BLOCK;
	     paged->present && block * SJ_PAGED_BLOCK < offset + size; block++)
		if (!atomic_load_explicit(&paged->present[block], memory_order_acquire))
			SJ_TRY(sj_paged_fetch(paged, block));
	*bytes = sj_cursor_of(paged->data + offset, size, paged->pager->swap);
	return SYMJET_OK;
}

// The same for bytes that are needed only once. They may be put in `buffer`.
enum symjet_result sj_paged_copy(const struct sj_paged *paged, uint64_t offset, uint64_t size,
				 sj_bytes *buffer, struct sj_cursor *bytes);

// The string at an offset, which a NUL follows.
enum symjet_result sj_paged_string(const struct sj_paged *paged, uint64_t offset,
				   struct sj_text *text);
