#include "io/elf/paged.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "io/file.h"

// A section up to this size is read whole, since it is not worth keeping a descriptor open for.
#define MOST_READ_WHOLE SJ_MIB

// The greatest ratio of inflated to stored size. No real section comes near it, and zlib cannot
// reach it.
#define MOST_INFLATION 2048

enum symjet_result sj_pager_init(struct sj_pager *pager, const struct sj_elf *elf)
{
	*pager = (struct sj_pager){.name = strdup(elf->name),
				   .fd = -1,
				   .stamp = elf->stamp,
				   .swap = sj_elf_cursor(elf, "", 0).swap,
				   .lock = PTHREAD_MUTEX_INITIALIZER};
	SJ_TRY_ALLOC(pager->name);
	return SYMJET_OK;
}

void sj_pager_deinit(struct sj_pager *pager)
{
	if (pager->name)
		sj_close_at(&pager->fd);
	free(SJ_TAKE(pager->name));
}

enum symjet_result sj_pager_unchanged(const struct sj_pager *pager)
{
	return pager->name && pager->fd >= 0
		       ? sj_file_unchanged(pager->fd, pager->name, pager->stamp)
		       : SYMJET_OK;
}

static enum symjet_result read_whole(struct sj_paged *paged, const struct sj_elf *elf)
{
	SJ_TRY_ALLOC(paged->data = malloc(paged->size));
	return sj_elf_read(elf, paged->file_offset, paged->data, &(size_t){paged->size});
}

static enum symjet_result inflate_whole(struct sj_paged *paged, const struct sj_elf *elf,
					const struct sj_section *section)
{
	struct sj_pager *pager = paged->pager;
	SJ_AUTO_FREE char *stored = SJ_TAKE(paged->data);
	struct sj_packed packed;
	SJ_TRY(sj_section_packed(elf, section, sj_elf_cursor(elf, stored, paged->size), &packed));
	if (packed.size > SJ_MAX_INFLATED_DWARF - pager->inflated ||
	    packed.size > MOST_INFLATION * paged->size + SJ_MIB)
		return sj_fail(SYMJET_TOO_LARGE,
			       "%s: %s inflates to more than %zu MiB, or %d times its size",
			       elf->name, section->name, SJ_MAX_INFLATED_DWARF / SJ_MIB,
			       MOST_INFLATION);
	pager->inflated += paged->size = packed.size;
	return sj_section_inflate(elf, section, &packed, &paged->data);
}

// The address space is reserved, and only blocks that are read take memory.
static enum symjet_result reserve(struct sj_paged *paged, const struct sj_elf *elf)
{
	struct sj_pager *pager = paged->pager;
	if (pager->fd < 0 && (pager->fd = fcntl(elf->fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return sj_fail_errno(errno, elf->name);
	SJ_TRY_ALLOC(paged->present =
			     calloc(paged->size / SJ_PAGED_BLOCK + 1, sizeof *paged->present));
	void *data = mmap(NULL, paged->size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	SJ_TRY_ALLOC(data != MAP_FAILED);
	paged->data = data;
	return SYMJET_OK;
}

enum symjet_result sj_paged_init(struct sj_paged *paged, struct sj_pager *pager,
				 const struct sj_elf *elf, const struct sj_section *section,
				 bool whole)
{
	const GElf_Shdr *header = &section->header;
	*paged = (struct sj_paged){.pager = pager, .file_offset = header->sh_offset};
	if (!section->index || header->sh_type == SHT_NOBITS || !header->sh_size)
		return SYMJET_OK;
	if (header->sh_size > sj_elf_bytes_from(elf, header->sh_offset))
		return sj_fail(SYMJET_BAD_DATA, "%s: cut short: %s runs past its end", elf->name,
			       section->name);
	paged->size = header->sh_size;
	bool is_packed = sj_section_is_packed(section);
	if (!whole && !is_packed && !elf->image.at && paged->size > MOST_READ_WHOLE)
		return reserve(paged, elf);
	SJ_TRY(read_whole(paged, elf));
	if (is_packed)
		SJ_TRY(inflate_whole(paged, elf, section));
	pager->bytes += paged->size;
	return SYMJET_OK;
}

void sj_paged_deinit(struct sj_paged *paged)
{
	if (!paged->present)
		free(paged->data);
	else if (paged->data)
		munmap(paged->data, paged->size);
	free(paged->present);
	*paged = (struct sj_paged){0};
}

enum symjet_result sj_paged_fetch(const struct sj_paged *paged, uint64_t block)
{
	struct sj_pager *pager = paged->pager;
	uint64_t offset = block * SJ_PAGED_BLOCK,
		 size = SJ_MIN(SJ_PAGED_BLOCK, paged->size - offset);
	enum symjet_result result = SYMJET_OK;
	pthread_mutex_lock(&pager->lock);
	if (!paged->present[block]) {
		result = sj_read_at(pager->fd, pager->name, paged->file_offset + offset,
				    paged->data + offset, size);
		pager->bytes += result ? 0 : size;
		atomic_store_explicit(&paged->present[block], !result, memory_order_release);
	}
	pthread_mutex_unlock(&pager->lock);
	return result;
}

enum symjet_result sj_paged_copy(const struct sj_paged *paged, uint64_t offset, uint64_t size,
				 sj_bytes *buffer, struct sj_cursor *bytes)
{
	if (!paged->present || offset >= paged->size)
		return sj_paged_bytes(paged, offset, size, bytes);
	const struct sj_pager *pager = paged->pager;
	size = SJ_MIN(size, paged->size - offset);
	SJ_TRY_ALLOC(sj_vec_reserve(buffer, size));
	*bytes = sj_cursor_of(buffer->at, size, pager->swap);
	return sj_read_at(pager->fd, pager->name, paged->file_offset + offset, buffer->at, size);
}

enum symjet_result sj_paged_string(const struct sj_paged *paged, uint64_t offset,
				   struct sj_text *text)
{
	for (uint64_t at = offset; at < paged->size && at - offset <= SJ_MAX_NAME;) {
		struct sj_cursor block;
		SJ_TRY(sj_paged_bytes(paged, at, SJ_PAGED_BLOCK - at % SJ_PAGED_BLOCK, &block));
		const char *end = memchr(block.at, '\0', sj_cursor_left(&block));
		if (end) {
			*text = (struct sj_text){paged->data + offset, end};
			return SYMJET_OK;
		}
		at += sj_cursor_left(&block);
	}
	return sj_fail(SYMJET_BAD_DATA, "a string lies outside its section, or exceeds %zu MiB",
		       SJ_MAX_NAME / SJ_MIB);
}
