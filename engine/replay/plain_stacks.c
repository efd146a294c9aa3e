#include "engine/replay/plain_stacks.h"

// Words in this machine's byte order. The reader has checked that a sample's chain fits.
struct words {
	const char *at;
	size_t count;
};

static uint64_t word_at(const char *words, size_t index)
{
	uint64_t word;
	memcpy(&word, words + index * sizeof word, sizeof word);
	return word;
}

static void drop(struct words *words, size_t count)
{
	words->at += count * sizeof(uint64_t);
	words->count -= count;
}

static bool take_mode(struct words *chain, uint64_t mode)
{
	bool is_next = chain->count > 1 && word_at(chain->at, 0) == mode;
	if (is_next)
		drop(chain, 1);
	return is_next;
}

// Returns how many there are.
static size_t copy_kernel_frames(struct words chain, uint64_t *addrs, uint32_t *flags)
{
	size_t row = 0;
	for (; row < chain.count && word_at(chain.at, row) < SJ_PERF_CONTEXT_FIRST; row++) {
		addrs[row] = word_at(chain.at, row);
		flags[row] = SYMJET_ADDR_KERNEL | SYMJET_ADDR_RETURN;
	}
	flags[0] = SYMJET_ADDR_KERNEL;
	return row;
}

// Returns the addresses' bits, or-ed.
static inline uint64_t copy_callers(const char *chain, size_t first, size_t count,
				    uint64_t *restrict addrs, uint32_t *restrict flags)
{
	uint64_t bits = 0;
	for (size_t i = 0; i < count; i++) {
		bits |= addrs[first + i] = word_at(chain, first + i);
		flags[first + i] = SYMJET_ADDR_USER | SYMJET_ADDR_RETURN;
	}
	return bits;
}

// Copies in bunches, of which the last overlaps the one before. False if an entry has its top bit
// set, as a marker of another mode would.
static bool copy_user_frames(struct words chain, uint64_t *addrs, uint32_t *flags)
{
	uint64_t bits = 0;
	if (chain.count < SJ_BUNCH)
		bits = copy_callers(chain.at, 0, chain.count, addrs, flags);
	else
		for (size_t done = 0; done < chain.count; done += SJ_BUNCH)
			bits |= copy_callers(chain.at, SJ_MIN(done, chain.count - SJ_BUNCH),
					     SJ_BUNCH, addrs, flags);
	flags[0] = SYMJET_ADDR_USER;
	return bits <= INT64_MAX;
}

// Returns the number of rows, or 0 if the chain is of another form.
static size_t copy_chain(struct words chain, uint64_t *addrs, uint32_t *flags)
{
	size_t rows = 0;
	if (take_mode(&chain, SJ_PERF_CONTEXT_KERNEL)) {
		rows = copy_kernel_frames(chain, addrs, flags);
		drop(&chain, rows);
	}
	if (!chain.count)
		return rows;
	return take_mode(&chain, SJ_PERF_CONTEXT_USER) &&
			       copy_user_frames(chain, addrs + rows, flags + rows)
		       ? rows + chain.count
		       : 0;
}

bool sj_stacks_add_plain(struct sj_stacks *stacks, const struct sj_raw_sample *raw,
			 struct symjet_sample *sample)
{
	const struct sj_perf_event_type *type = raw->type;
	if (stacks->swap || raw->is_kept || !sj_perf_is_plain(type) ||
	    !(type->fields & SJ_PERF_CALLCHAIN) || type->ip_at < 0)
		return false;
	const char *body = raw->record + SJ_PERF_RECORD_HEADER;
	const size_t fixed = (size_t)type->fixed_words, first = stacks->addrs.count;
	const struct words chain = {body + (fixed + 1) * sizeof(uint64_t), word_at(body, fixed)};
	if (first + chain.count > SJ_MIN(stacks->addrs.capacity, stacks->flags.capacity))
		return false;
	size_t rows = copy_chain(chain, stacks->addrs.at + first, stacks->flags.at + first);
	if (!rows || stacks->addrs.at[first] != word_at(body, (size_t)type->ip_at))
		return false;
	sample->period =
		type->period_at < 0 ? type->fixed_period : word_at(body, (size_t)type->period_at);
	if (type->cpu_at >= 0)
		memcpy(&sample->cpu, body + (size_t)type->cpu_at * sizeof(uint64_t),
		       sizeof sample->cpu);
	sample->first = (uint32_t)first;
	sample->depth = (uint32_t)rows;
	stacks->flags.count = stacks->addrs.count += rows;
	return true;
}
