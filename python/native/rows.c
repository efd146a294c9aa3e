#include "rows.h"

#include <string.h>

// The rows of a batch that are usable: all of them, or those that `kept` lists.
struct selection {
	size_t first, count;
	const uint32_t *kept;
};

static inline uint64_t value_at(const struct sjpy_column *column, size_t row)
{
	const char *at = column->values + (ptrdiff_t)row * column->stride;
	uint16_t half;
	uint32_t word;
	uint64_t value;
	switch (column->width) {
	case 1:
		return (uint8_t)*at;
	case 2:
		memcpy(&half, at, sizeof half);
		return half;
	case 4:
		memcpy(&word, at, sizeof word);
		return word;
	default:
		memcpy(&value, at, sizeof value);
		return value;
	}
}

static inline bool is_present(const struct sjpy_column *column, size_t row)
{
	size_t bit = column->first_bit + row;
	return !column->validity || column->validity[bit / 8] >> bit % 8 & 1;
}

// Signed or not: a pid of -1 is the kernel's, at any width that can hold a pid.
static inline bool fits_32_bits(const struct sjpy_column *column, size_t row)
{
	int64_t value = column->width == 8 ? (int64_t)value_at(column, row) : 0;
	return value >= INT32_MIN && value <= (int64_t)UINT32_MAX;
}

static struct selection select_rows(const struct sjpy_input *input, size_t first, size_t count,
				    uint32_t *kept)
{
	struct selection all = {first, count, NULL};
	if (!input->addrs.validity && !input->owners.validity && !input->flags.validity &&
	    !input->times.validity && input->owners.width < 8 && input->flags.width < 8)
		return all;
	size_t usable = 0;
	for (size_t i = 0, row = first; i < count; i++, row++) {
		kept[usable] = (uint32_t)i;
		usable += is_present(&input->addrs, row) && is_present(&input->times, row) &&
			  is_present(&input->owners, row) && fits_32_bits(&input->owners, row) &&
			  is_present(&input->flags, row) && fits_32_bits(&input->flags, row);
	}
	return usable == count ? all : (struct selection){first, usable, kept};
}

static const void *gather(const struct sjpy_column *column, struct selection rows, size_t width,
			  void *scratch)
{
	if (!rows.kept && column->width == width && column->stride == (ptrdiff_t)width &&
	    (uintptr_t)column->values % width == 0)
		return column->values + rows.first * width;
	for (size_t i = 0; i < rows.count; i++) {
		uint64_t value = value_at(column, rows.first + (rows.kept ? rows.kept[i] : i));
		if (width == sizeof(uint64_t))
			((uint64_t *)scratch)[i] = value;
		else
			((uint32_t *)scratch)[i] = (uint32_t)value;
	}
	return scratch;
}

static const void *gather_if_varying(const struct sjpy_column *column, struct selection rows,
				     size_t width, void *scratch)
{
	return column->stride ? gather(column, rows, width, scratch) : NULL;
}

void sjpy_rows_deinit(struct sjpy_rows *rows)
{
	free(rows->kept.at);
	free(rows->addrs.at);
	free(rows->times.at);
	free(rows->owners.at);
	free(rows->flags.at);
}

bool sjpy_rows_take(struct sjpy_rows *rows, enum symjet_space space, const struct sjpy_input *input,
		    size_t first, size_t count)
{
	if (!sj_vec_reserve(&rows->kept, count) || !sj_vec_reserve(&rows->addrs, count) ||
	    !sj_vec_reserve(&rows->times, count) || !sj_vec_reserve(&rows->owners, count) ||
	    !sj_vec_reserve(&rows->flags, count))
		return false;
	struct selection usable = select_rows(input, first, count, rows->kept.at);
	rows->count = count;
	rows->batch = (struct symjet_batch){
		.size = sizeof rows->batch,
		.count = usable.count,
		.space = space,
		.addrs = gather(&input->addrs, usable, sizeof(uint64_t), rows->addrs.at),
		.flags = gather_if_varying(&input->flags, usable, sizeof(uint32_t), rows->flags.at),
		.flag = (uint32_t)value_at(&input->flags, first),
		.times = gather_if_varying(&input->times, usable, sizeof(uint64_t), rows->times.at),
		.time = value_at(&input->times, first),
	};
	const uint32_t *owners =
		gather_if_varying(&input->owners, usable, sizeof(uint32_t), rows->owners.at);
	uint32_t owner = (uint32_t)value_at(&input->owners, first);
	if (space == SYMJET_SPACE_RUNTIME) {
		rows->batch.pids = owners;
		rows->batch.pid = owner;
	} else {
		rows->batch.dsos = owners;
		rows->batch.dso = owner;
	}
	return true;
}

// Backwards, so that no item is overwritten before it has moved.
void sjpy_rows_spread(const struct sjpy_rows *rows, void *items, const void *filler, size_t size)
{
	char *bytes = items;
	for (size_t left = rows->batch.count, row = rows->count; left < row--;) {
		bool is_kept = left && rows->kept.at[left - 1] == row;
		left -= is_kept;
		memcpy(bytes + row * size, is_kept ? bytes + left * size : filler, size);
	}
}
