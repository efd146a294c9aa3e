#include "index/line_directory.h"

// UINT32_MAX itself is the key of a table's padding.
#define LAST_KEY (UINT32_MAX - 1)

void sj_line_directory_deinit(struct sj_line_directory *directory)
{
	free(directory->stretches);
	free(directory->by_unit);
	free(directory->unit_firsts);
	free(directory->even.at);
}

// A search goes backwards, so the stretch to try first comes last.
static int in_search_order(const void *a, const void *b)
{
	const struct sj_keyed_stretch *first = a, *second = b;
	if (first->start != second->start)
		return SJ_ORDER(first->start, second->start);
	return first->unit != second->unit ? SJ_ORDER(second->unit, first->unit)
					   : SJ_ORDER(first->end, second->end);
}

// Joins the stretches of a unit that overlap, and gives them their keys.
static enum symjet_result give_keys(struct sj_line_directory *directory)
{
	SJ_AUTO_FREE struct sj_keyed_stretch **latest =
		calloc(directory->unit_count + (size_t)1, sizeof *latest);
	SJ_TRY_ALLOC(latest);
	size_t kept = 0;
	for (size_t i = 0; i < directory->count; i++) {
		struct sj_keyed_stretch stretch = directory->stretches[i],
					*last = latest[stretch.unit];
		if (last && stretch.start < last->end) {
			last->end = SJ_MAX(last->end, stretch.end);
		} else {
			stretch.key = last ? last->key + (uint32_t)(last->end - last->start) : 0;
			if (stretch.key == LAST_KEY)
				continue;
			last = latest[stretch.unit] = &directory->stretches[kept++];
			*last = stretch;
			directory->unit_firsts[stretch.unit + 2]++;
		}
		last->end = last->start + SJ_MIN(last->end - last->start, LAST_KEY - last->key);
	}
	directory->count = kept;
	return SYMJET_OK;
}

static void link_stretches(struct sj_line_directory *directory)
{
	// A counting sort: each unit's entry moves from its own first place to the next unit's.
	uint32_t *firsts = directory->unit_firsts + 1;
	for (size_t unit = 1; unit < directory->unit_count; unit++)
		firsts[unit] += firsts[unit - 1];
	struct sj_keyed_stretch *stretches = directory->stretches;
	for (uint32_t i = 0; i < directory->count; i++) {
		directory->by_unit[firsts[stretches[i].unit]++] = i;
		uint32_t under = i;
		while (under && stretches[under - 1].end <= stretches[i].start)
			under = stretches[under - 1].under;
		stretches[i].under = under;
	}
}

struct sj_symbol_spot *sj_line_directory_spots(const struct sj_line_directory *directory,
					       const struct sj_table *symbols)
{
	struct sj_symbol_spot *spots = calloc(symbols->range_count, sizeof *spots);
	uint32_t after = 0; // the first stretch that starts above the symbol
	for (uint32_t number = 0; spots && number < symbols->range_count; number++) {
		struct symjet_symbol symbol;
		if (!sj_table_symbol(symbols, number, &symbol))
			continue;
		// A symbol can be out of order only if another symbol hides its start.
		uint64_t addr = symbol.objdump_addr;
		if (after && directory->stretches[after - 1].start > addr)
			continue;
		while (after < directory->count && directory->stretches[after].start <= addr)
			after++;
		const struct sj_keyed_stretch *stretch =
			sj_next_rival(&(struct sj_rivals){directory, addr, after, 0});
		if (!stretch)
			continue;
		uint64_t end = after < directory->count
				       ? SJ_MIN(stretch->end, directory->stretches[after].start)
				       : stretch->end;
		spots[number] = (struct sj_symbol_spot){
			stretch->unit, stretch->key + (uint32_t)(addr - stretch->start),
			(uint32_t)(end - addr)};
	}
	return spots;
}

static enum symjet_result arrange(struct sj_line_directory *directory)
{
	size_t count = directory->count, units = directory->unit_count;
	SJ_TRY_ALLOC(directory->by_unit = calloc(count + 1, sizeof *directory->by_unit));
	SJ_TRY_ALLOC(directory->unit_firsts = calloc(units + 2, sizeof *directory->unit_firsts));
	directory->bytes += (count + units) * sizeof(uint32_t);
	qsort(directory->stretches, count, sizeof *directory->stretches, in_search_order);
	SJ_TRY(give_keys(directory));
	link_stretches(directory);
	return SYMJET_OK;
}

enum symjet_result sj_line_directory_init(struct sj_line_directory *directory,
					  const sj_stretches *stretches, uint32_t unit_count,
					  uint32_t unit_shift)
{
	size_t count = stretches->count;
	*directory = (struct sj_line_directory){
		.stretches = calloc(count + 1, sizeof *directory->stretches),
		.count = count,
		.unit_count = unit_count,
		.unit_shift = unit_shift ? unit_shift : 32,
		.bytes = count * sizeof *directory->stretches,
	};
	SJ_TRY_ALLOC(directory->stretches);
	for (size_t i = 0; i < count; i++) {
		const struct sj_stretch *given = &stretches->at[i];
		directory->stretches[i] = (struct sj_keyed_stretch){
			.start = given->start, .end = given->end, .unit = given->unit};
		SJ_TRY_ALLOC(!unit_shift || sj_vec_push(&directory->even, *given));
	}
	return unit_shift ? SYMJET_OK : arrange(directory);
}

bool sj_unit_stretch(const struct sj_line_directory *directory, uint32_t unit, size_t index,
		     struct sj_keyed_stretch *stretch)
{
	if (directory->even.count) {
		// Include the byte after the unit, which a return address may be.
		struct sj_stretch own = sj_even_unit(&directory->even, directory->unit_shift, unit);
		*stretch = (struct sj_keyed_stretch){own.start, own.end + 1, unit, 0, 0};
		return !index;
	}
	index += directory->unit_firsts[unit];
	if (index >= directory->unit_firsts[unit + 1])
		return false;
	*stretch = directory->stretches[directory->by_unit[index]];
	return true;
}

struct sj_rivals sj_rivals_at(const struct sj_line_directory *directory, uint64_t addr)
{
	size_t next = SJ_RANK(directory->stretches, directory->count, start, addr);
	return (struct sj_rivals){directory, addr, (uint32_t)next, 0};
}

const struct sj_keyed_stretch *sj_next_rival(struct sj_rivals *rivals)
{
	while (rivals->next && rivals->tries++ < SJ_MOST_RIVALS) {
		const struct sj_keyed_stretch *stretch =
			&rivals->directory->stretches[rivals->next - 1];
		rivals->next = stretch->under;
		if (rivals->addr < stretch->end)
			return stretch;
	}
	return NULL;
}
