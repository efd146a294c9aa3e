#include "io/unwind/cfi.h"

#include "base/hash.h"
#include "base/limits.h"
#include "base/sort.h"

// The low half of an encoding gives the form of a number, and the high half its base.
enum {
	FORM = 0x0f,
	AS_WORD = 0x00,
	AS_ULEB = 0x01,
	AS_U16 = 0x02,
	AS_U32 = 0x03,
	AS_U64 = 0x04,
	AS_SLEB = 0x09,
	AS_S16 = 0x0a,
	AS_S32 = 0x0b,
	AS_S64 = 0x0c,
	FROM_ITSELF = 0x10,
};

void sj_cfi_deinit(struct sj_cfi *cfi)
{
	free(cfi->cies.at);
	free(cfi->fdes.at);
}

static uint64_t take_number(struct sj_cursor *cursor, uint8_t form, uint8_t addr_size)
{
	switch (form) {
	case AS_WORD:
		return addr_size == 8 ? sj_take_u64(cursor) : sj_take_u32(cursor);
	case AS_ULEB:
		return sj_take_uleb(cursor);
	case AS_U16:
		return sj_take_u16(cursor);
	case AS_U32:
		return sj_take_u32(cursor);
	case AS_U64:
	case AS_S64:
		return sj_take_u64(cursor);
	case AS_SLEB:
		return (uint64_t)sj_take_sleb(cursor);
	case AS_S16:
		return (uint64_t)(int16_t)sj_take_u16(cursor);
	case AS_S32:
		return (uint64_t)(int32_t)sj_take_u32(cursor);
	default:
		sj_take(cursor, UINT64_MAX);
		return 0;
	}
}

uint64_t sj_cfi_take_addr(const struct sj_cfi *cfi, const struct sj_cie *cie,
			  struct sj_cursor *cursor, uint8_t encoding)
{
	uint8_t base = encoding & ~FORM;
	uint64_t addr =
		base == FROM_ITSELF ? cfi->addr + (uint64_t)(cursor->at - cfi->section.at) : 0;
	addr += take_number(cursor, encoding & FORM, cie->addr_size);
	if (base && base != FROM_ITSELF)
		sj_take(cursor, UINT64_MAX);
	return cie->addr_size == 8 ? addr : (uint32_t)addr;
}

// A CIE or an FDE. Its `body` follows its id, which in an FDE leads to the CIE.
struct record {
	struct sj_cursor body;
	bool is_empty, is_cie;
	uint64_t cie_at;
};

static struct record take_record(const struct sj_cfi *cfi, struct sj_cursor *rest)
{
	uint64_t size = sj_take_u32(rest);
	bool is_64 = size == UINT32_MAX;
	size = is_64 ? sj_take_u64(rest) : size;
	struct record record = {.body = *rest, .is_empty = !size};
	record.body.end = sj_take(rest, size) ? rest->at : record.body.at;
	uint64_t id_at = (uint64_t)(record.body.at - cfi->section.at);
	is_64 &= !cfi->is_eh_frame;
	uint64_t id = is_64 ? sj_take_u64(&record.body) : sj_take_u32(&record.body);
	record.is_cie = id == (cfi->is_eh_frame ? 0 : is_64 ? UINT64_MAX : UINT32_MAX);
	record.cie_at = cfi->is_eh_frame ? id_at - id : id;
	return record;
}

// False at a letter that is not known, since it may change what the program means.
static bool take_augmentation(struct sj_cursor *body, const char *letters, struct sj_cie *cie)
{
	if (!*letters)
		return true;
	uint64_t size = sj_take_uleb(body);
	struct sj_cursor data = *body;
	data.end = sj_take(body, size) ? body->at : data.at;
	cie->has_data = *letters == 'z';
	for (const char *letter = letters + 1; *letter; letter++) {
		if (*letter == 'R')
			cie->encoding = sj_take_u8(&data);
		else if (*letter == 'P') // the routine that handles exceptions
			take_number(&data, sj_take_u8(&data) & FORM, cie->addr_size);
		else if (*letter == 'L')
			sj_take_u8(&data);
		else if (*letter == 'S')
			cie->is_signal = true;
		else if (*letter != 'B' &&
			 *letter != 'G') // AArch64's second key, and its tagged frames
			return false;
	}
	return cie->has_data && !data.overrun;
}

static struct sj_cie read_cie(const struct sj_cfi *cfi, uint64_t offset)
{
	struct sj_cursor rest = cfi->section;
	sj_take(&rest, offset);
	struct record record = take_record(cfi, &rest);
	struct sj_cursor *body = &record.body;
	struct sj_cie cie = {.addr_size = cfi->addr_size};
	if (!record.is_cie || sj_cursor_left(body) > SJ_MAX_CIE)
		return cie;
	uint8_t version = sj_take_u8(body), segment_size = 0;
	const char *letters = sj_take_string(body);
	if (version >= 4) {
		cie.addr_size = sj_take_u8(body);
		segment_size = sj_take_u8(body);
	}
	cie.code_unit = sj_take_uleb(body);
	cie.data_unit = sj_take_sleb(body);
	cie.ra_column = version == 1 ? sj_take_u8(body) : sj_take_uleb(body);
	cie.is_usable = take_augmentation(body, letters, &cie) && !body->overrun && !segment_size &&
			(version == 1 || version == 3 || version == 4) &&
			(cie.addr_size == 4 || cie.addr_size == 8);
	cie.program = *body;
	return cie;
}

// `numbers` leads from a CIE's offset to its number plus one.
static enum symjet_result add_fde(struct sj_cfi *cfi, struct record record, struct sj_map *numbers)
{
	uint64_t number = sj_map_get(numbers, record.cie_at);
	if (!number)
		SJ_TRY_ALLOC(sj_vec_push(&cfi->cies, read_cie(cfi, record.cie_at)) &&
			     sj_map_set(numbers, record.cie_at, number = cfi->cies.count));
	const struct sj_cie *cie = &cfi->cies.at[number - 1];
	struct sj_cursor *body = &record.body;
	uint64_t start = sj_cfi_take_addr(cfi, cie, body, cie->encoding),
		 size = take_number(body, cie->encoding & FORM, cie->addr_size);
	sj_take(body, cie->has_data ? sj_take_uleb(body) : 0);
	// Linkers put discarded code at 0, or at the very end.
	uint64_t top = cie->addr_size == 8 ? UINT64_MAX : UINT32_MAX;
	if (!cie->is_usable || body->overrun || !start || !size || size > INT32_MAX ||
	    start >= top - size || sj_cursor_left(body) > SJ_MAX_FDE)
		return SYMJET_OK;
	SJ_TRY_ALLOC(
		sj_vec_push(&cfi->fdes, (struct sj_fde){start, (uint32_t)size, (uint32_t)number - 1,
							(uint32_t)(body->at - cfi->section.at),
							(uint32_t)sj_cursor_left(body)}));
	return SYMJET_OK;
}

// Folded functions have equal FDEs. Of others that overlap, nothing tells which is right.
static enum symjet_result put_in_order(struct sj_cfi *cfi)
{
	size_t count = cfi->fdes.count, kept = 0;
	SJ_AUTO_FREE uint32_t *order = sj_sorted_order(cfi->fdes.at, count, sizeof *cfi->fdes.at);
	SJ_AUTO_FREE struct sj_fde *sorted = reallocarray(NULL, count, sizeof *sorted);
	SJ_TRY_ALLOC(order && sorted);
	uint64_t covered = 0;
	for (size_t i = 0; i < count; i++) {
		struct sj_fde fde = cfi->fdes.at[order[i]];
		const struct sj_fde *last = kept ? &sorted[kept - 1] : NULL;
		if (fde.start >= covered)
			sorted[kept++] = fde;
		else if (last && last->start + last->size > fde.start &&
			 (last->start != fde.start || last->size != fde.size))
			kept--;
		covered = SJ_MAX(covered, fde.start + fde.size);
	}
	free(cfi->fdes.at);
	cfi->fdes.at = SJ_TAKE(sorted);
	cfi->fdes.count = kept;
	cfi->fdes.capacity = count;
	return SYMJET_OK;
}

enum symjet_result sj_cfi_read(struct sj_cfi *cfi)
{
	SJ_AUTO(sj_map_deinit) struct sj_map numbers = {0};
	for (struct sj_cursor rest = cfi->section; sj_cursor_left(&rest);) {
		struct record record = take_record(cfi, &rest);
		if (record.is_empty && cfi->is_unbounded)
			break;
		if (!record.body.overrun && !record.is_cie)
			SJ_TRY(add_fde(cfi, record, &numbers));
	}
	return cfi->fdes.count ? put_in_order(cfi) : SYMJET_OK;
}

const struct sj_fde *sj_cfi_find(const struct sj_cfi *cfi, uint64_t addr)
{
	const struct sj_fde *fde = SJ_FLOOR(cfi->fdes.at, cfi->fdes.count, start, addr);
	return cfi->fdes.count && addr - fde->start < fde->size ? fde : NULL;
}
