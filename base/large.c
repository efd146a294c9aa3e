#include "base/large.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arithmetic.h"

#define HUGE_PAGE ((size_t)2 << 20)

// One huge page takes as long to fault in as some 40 small ones, but must not be mostly waste.
#define LEAST_MAPPED (SJ_HAS_ASAN ? 128 * HUGE_PAGE : HUGE_PAGE / 4)
#define LEAST_MAPPED_TO_LAST (SJ_HAS_ASAN ? LEAST_MAPPED : HUGE_PAGE / 3 * 2)

// A header precedes each block. It is padded so that items of 32 bytes, such as symbols, do not
// straddle cache lines.
union header {
	size_t mapped; // with the header; 0 if it is from malloc
	char padding[32];
};

static atomic_size_t mapped_bytes; // only a count, which orders nothing

static union header *header_of(void *block)
{
	return (union header *)block - 1;
}

static void set_mapped(union header *header, size_t size)
{
	mapped_bytes += size - header->mapped;
	header->mapped = size;
}

// Maps a huge page too many, and cuts the ends off so that the rest is aligned.
static union header *map_huge_pages(size_t size)
{
	char *start = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start == MAP_FAILED)
		return NULL;
	size_t lead = sj_padding((uintptr_t)start, HUGE_PAGE);
	if (lead)
		munmap(start, lead);
	munmap(start + lead + size, HUGE_PAGE - lead);
	void *header = start + lead;
	madvise(header, size, MADV_HUGEPAGE); // if it fails, small pages serve
	set_mapped(header, size);
	return header;
}

static void *allocate(size_t size, size_t least_mapped)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size += sizeof(union header);
	union header *header =
		size < least_mapped ? malloc(size) : map_huge_pages(sj_round_up(size, HUGE_PAGE));
	if (header && size < least_mapped)
		header->mapped = 0;
	return header ? header + 1 : NULL;
}

void *sj_large_alloc(size_t size)
{
	return allocate(size, LEAST_MAPPED);
}

void *sj_large_alloc_lasting(size_t size)
{
	char *block = allocate(size, LEAST_MAPPED_TO_LAST);
	if (!block || !header_of(block)->mapped)
		return block;
	union header *header = header_of(block);
	size_t kept = sj_round_up(sizeof *header + size, (size_t)getpagesize()),
	       spare = header->mapped - kept;
	// The block's end gets a huge page only if it is touched before the spare part of that page
	// is unmapped.
	if (spare <= size / 2)
		block[size - 1] = 0;
	if (spare && !munmap((char *)header + kept, spare))
		set_mapped(header, kept);
	return block;
}

void sj_large_free(void *block)
{
	union header *header = block ? header_of(block) : NULL;
	if (header && header->mapped) {
		mapped_bytes -= header->mapped;
		munmap(header, header->mapped);
	} else {
		free(header);
	}
}

size_t sj_large_mapped_bytes(void)
{
	return mapped_bytes;
}

// Keeps the first `used` bytes. A mapping moves without a copy, and so without twice its memory.
static void *enlarge(void *block, size_t used, size_t size)
{
	if (block && header_of(block)->mapped) {
		size = sj_round_up(sizeof(union header) + size, HUGE_PAGE);
		union header *moved =
			mremap(header_of(block), header_of(block)->mapped, size, MREMAP_MAYMOVE);
		if (moved == MAP_FAILED)
			return NULL;
		set_mapped(moved, size);
		return moved + 1;
	}
	if (block && sizeof(union header) + size < LEAST_MAPPED) {
		union header *moved = realloc(header_of(block), sizeof *moved + size);
		return moved ? moved + 1 : NULL;
	}
	void *larger = sj_large_alloc(size);
	if (larger && block) {
		memcpy(larger, block, used);
		sj_large_free(block);
	}
	return larger;
}

bool sj_large_grow(void *at, size_t *room, size_t count, size_t extra, size_t item_size)
{
	if (extra > SIZE_MAX / 4 / item_size - count)
		return false;
	size_t wanted = SJ_MAX(count + extra, *room + *room / 2 + 8);
	void *items;
	memcpy(&items, at, sizeof items);
	items = enlarge(items, count * item_size, wanted * item_size);
	if (!items)
		return false;
	memcpy(at, &items, sizeof items);
	*room = wanted;
	return true;
}
