// One sweep in address order, with a stack of the symbols still open. The one on
// top, which started last or is the shortest of those that started together, owns
// the addresses; when it ends, the one below resumes. Splitting ranges here lets
// a lookup stop after one search.
#include "index/settle.h"

#include "base/sort.h"

#define NO_SPAN UINT32_MAX

struct open_symbol {
	uint64_t last;
	uint32_t symbol, origin;
};

// The furthest that sized symbols of one sort have reached.
struct reach {
	bool any;
	uint64_t last;
};

struct sweep {
	const struct sj_symbol *symbols;
	SJ_VEC(struct open_symbol) open;
	uint64_t next; // the first address not yet given out
	struct reach solid, yielding;
	sj_spans *spans;
};

static bool reaches(struct reach reach, uint64_t addr)
{
	return reach.any && reach.last >= addr;
}

// Gives out every address up to `last`.
static bool advance(struct sweep *sweep, uint64_t last)
{
	while (sweep->open.count) {
		struct open_symbol *top = &sweep->open.at[sweep->open.count - 1];
		if (top->last >= sweep->next) {
			uint64_t end = SJ_MIN(top->last, last);
			if (top->origin == NO_SPAN)
				top->origin = (uint32_t)sweep->spans->count;
			if (!sj_large_push(
				    sweep->spans,
				    (struct sj_span){sweep->next, end, top->symbol, top->origin}))
				return false;
			sweep->next = end + 1;
			if (end == last)
				break;
		}
		sweep->open.count--;
	}
	while (sweep->open.count && sweep->open.at[sweep->open.count - 1].last <= last)
		sweep->open.count--;
	return true;
}

static uint64_t last_of(const struct sj_symbol *symbol)
{
	return symbol->start + SJ_MIN(symbol->size - 1, UINT64_MAX - symbol->start);
}

// Orders symbols with one start: those with a size first, the longest leading; then by the better
// name.
static int compare_in_group(const void *left, const void *right, void *symbols)
{
	const struct sj_symbol *a = (const struct sj_symbol *)symbols + *(const uint32_t *)left;
	const struct sj_symbol *b = (const struct sj_symbol *)symbols + *(const uint32_t *)right;
	if (!a->size != !b->size)
		return a->size ? -1 : 1;
	if (a->flags & b->flags & SJ_SYMBOL_SIZED && last_of(a) != last_of(b))
		return SJ_ORDER(last_of(b), last_of(a));
	int order = sj_symbol_compare_aliases(a, b);
	return order ? order : SJ_ORDER(a->size, b->size);
}

// Opens the symbols that share one start. A sizeless one may reach `limit`.
static bool open_group(struct sweep *sweep, uint32_t *group, size_t count, uint64_t limit)
{
	// A pair is mostly one symbol, listed in both .symtab and .dynsym.
	if (count == 2 && compare_in_group(group, group + 1, (void *)sweep->symbols) > 0) {
		uint32_t second = group[0];
		group[0] = group[1];
		group[1] = second;
	} else if (count > 2) {
		qsort_r(group, count, sizeof *group, compare_in_group, (void *)sweep->symbols);
	}
	const struct sj_symbol *best = &sweep->symbols[group[0]];
	bool sized = best->flags & SJ_SYMBOL_SIZED;
	if (!best->size)
		return true;
	// A label inside a sized symbol must not even split it.
	if (!sized && reaches(sweep->solid, best->start))
		return true;
	if (reaches(sweep->yielding, best->start))
		limit = SJ_MIN(limit, sweep->yielding.last);
	if (best->start > sweep->next && !advance(sweep, best->start - 1))
		return false;
	sweep->next = best->start;
	if (!sized)
		return sj_vec_push(&sweep->open, (struct open_symbol){SJ_MIN(last_of(best), limit),
								      group[0], NO_SPAN});

	for (size_t i = 0; i < count; i++) {
		const struct sj_symbol *symbol = &sweep->symbols[group[i]];
		if (!(symbol->flags & SJ_SYMBOL_SIZED) || !symbol->size)
			break;
		if (i && last_of(symbol) == last_of(&sweep->symbols[group[i - 1]]))
			continue;
		struct reach *reach =
			symbol->flags & SJ_SYMBOL_YIELDS ? &sweep->yielding : &sweep->solid;
		*reach = (struct reach){true, SJ_MAX(reach->last, last_of(symbol))};
		if (!sj_vec_push(&sweep->open,
				 (struct open_symbol){last_of(symbol), group[i], NO_SPAN}))
			return false;
	}
	return true;
}

// Most symbols are sized and touch no other, so that each is a span. Gives out a run of those
// while nothing is open, and returns its length.
static size_t give_out_lone(struct sweep *sweep, const uint32_t *order, size_t count)
{
	const struct sj_symbol *symbols = sweep->symbols;
	size_t origin = sweep->spans->count, most = SJ_MIN(count - 1, sweep->spans->room - origin);
	struct sj_span *spans = sweep->spans->at + origin;
	size_t i = 0;
	for (; i < most; i++) {
		__builtin_prefetch(&symbols[order[SJ_MIN(i + 32, most)]]);
		const struct sj_symbol *symbol = &symbols[order[i]];
		uint64_t start = symbol->start, size = symbol->size;
		if (!(symbol->flags & SJ_SYMBOL_SIZED) || !size ||
		    size > symbols[order[i + 1]].start - start)
			break;
		spans[i] =
			(struct sj_span){start, start + size - 1, order[i], (uint32_t)(origin + i)};
	}
	sweep->spans->count += i;
	return i;
}

bool sj_settle(const struct sj_symbol *symbols, size_t count, sj_spans *spans)
{
	SJ_AUTO_LARGE uint32_t *order = sj_sorted_order_large(symbols, count, sizeof *symbols);
	struct sweep sweep = {.symbols = symbols, .spans = spans};
	bool ok = order && sj_large_reserve(spans, count);
	for (size_t first = 0, end; ok && first < count; first = end) {
		uint64_t start = symbols[order[first]].start;
		// If no sized symbol reaches here, all that is open has ended.
		if (!reaches(sweep.solid, start) && !reaches(sweep.yielding, start)) {
			ok = advance(&sweep, UINT64_MAX);
			if (!ok)
				break;
			first += give_out_lone(&sweep, order + first, count - first);
		}
		__builtin_prefetch(&symbols[order[SJ_MIN(first + 32, count - 1)]]);
		// Aliases are sorted by name, so prefetch their names.
		const struct sj_symbol *soon = &symbols[order[SJ_MIN(first + 16, count - 1)]],
				       *next = &symbols[order[SJ_MIN(first + 17, count - 1)]];
		if (soon->start == next->start) {
			__builtin_prefetch(soon->name);
			__builtin_prefetch(next->name);
		}
		start = symbols[order[first]].start;
		for (end = first + 1; end < count && symbols[order[end]].start == start;)
			end++;
		ok = open_group(&sweep, order + first, end - first,
				end < count ? symbols[order[end]].start - 1 : UINT64_MAX);
	}
	ok = ok && advance(&sweep, UINT64_MAX);
	free(sweep.open.at);
	return ok;
}
