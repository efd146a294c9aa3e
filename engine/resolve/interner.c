// The interner is a cache from a row's address, flags and stamp (see stamps.h) to its number. The
// cache is direct-mapped: each key has one place, and displaces whichever key was there. A row that
// is not found gets the next number, and the new rows of a batch are resolved together.
//
// Measured on a recording of node, gcc and python, three raw stacks in four occur only once, and a
// trie of raw stacks has a node for every sixth row. Only one row in sixteen is a new address.
#include "base/hash.h"
#include "base/limits.h"
#include "engine/resolve/chains.h"
#include "engine/resolve/resolve.h"
#include "engine/resolve/stamps.h"

enum {
	ENTRY_BITS = 14,        // a larger cache finds more rows, but no longer stays in L2
	MOST_NUMBERS = 1 << 17, // before the interner starts again
	FLAG_BITS = 4,
	SAMPLES_PER_SECTION = 512,
	// The interner starts again this often, since only a row that is resolved makes the engine
	// search again for a missing file.
	LONGEST_MS = 1000,
	KNOWN_OPTIONS = SYMJET_INTERN_LINES | SYMJET_INTERN_MISSES | SYMJET_INTERN_AFRESH,
};

// Set in an entry's number if that number's frame is a miss. A row that finds it needs a second
// look.
#define SECOND_LOOK (1U << 31)
// In place of a number, for a row whose answer depends on its time.
#define NEVER_SHARED UINT32_MAX

struct entry {
	uint64_t addr;
	uint32_t tag; // the stamp and the flags; 0 if it is empty
	uint32_t number;
};

struct tagged_row {
	uint32_t row, tag;
};

// The rows that have new numbers, as columns.
struct new_rows {
	size_t count, resolved;
	SJ_VEC(uint32_t) rows, tags, pids, flags;
	SJ_VEC(uint64_t) addrs, times;
	SJ_VEC(uint8_t) spans;
};

struct symjet_interner {
	struct symjet_engine *engine;
	struct symjet_batch batch;
	const struct symjet_samples *samples;
	struct symjet_interned interned;
	bool has_lines, is_sound; // `is_sound` is false after a failure
	uint64_t cache_changes, renew_at_ms;
	struct sj_stamps stamps;
	struct entry *entries;
	struct new_rows added;
	SJ_VEC(uint32_t) numbers, missed;
	SJ_VEC(uint32_t) looked_again; // the rows that are misses, or have a new number
	// By number.
	SJ_VEC(struct symjet_frame) frames;
	SJ_VEC(struct symjet_chain) chains;
};

enum symjet_result symjet_interner_create(struct symjet_engine *engine,
					  struct symjet_interner **interner)
{
	struct symjet_interner *made = sj_zeroed_lines(sizeof *made);
	SJ_TRY_ALLOC(made);
	made->engine = engine;
	*interner = made;
	return SYMJET_OK;
}

void symjet_interner_destroy(struct symjet_interner *interner)
{
	if (!interner)
		return;
	const struct new_rows *added = &interner->added;
	void *arrays[] = {interner->entries,        interner->numbers.at, interner->missed.at,
			  interner->frames.at,      interner->chains.at,  added->rows.at,
			  added->tags.at,           added->pids.at,       added->flags.at,
			  added->addrs.at,          added->times.at,      added->spans.at,
			  interner->looked_again.at};
	for (size_t i = 0; i < SJ_COUNT(arrays); i++)
		free(arrays[i]);
	free(interner);
}

static enum symjet_result check_samples(const struct symjet_interner *interner)
{
	const struct symjet_samples *samples = interner->samples;
	for (size_t i = 0; samples->at && i < samples->count; i++)
		if ((size_t)samples->at[i].first + samples->at[i].depth > interner->batch.count)
			return sj_fail(SYMJET_INVALID, "sample %zu has rows beyond its batch", i);
	if (interner->batch.count > SJ_MAX_INTERNED_ROWS ||
	    (samples->at && samples->count > SJ_MAX_INTERNED_ROWS))
		return sj_fail(SYMJET_TOO_LARGE, "one call takes at most %zu rows and samples",
			       SJ_MAX_INTERNED_ROWS);
	return SYMJET_OK;
}

static bool make_room(struct symjet_interner *interner, size_t rows)
{
	struct new_rows *added = &interner->added;
	added->count = added->resolved = interner->looked_again.count = 0;
	interner->frames.count = interner->interned.first_new;
	interner->chains.count = interner->has_lines ? interner->interned.first_new : 0;
	return sj_vec_reserve(&interner->numbers, rows) &&
	       sj_vec_reserve(&interner->missed, rows) &&
	       sj_vec_reserve(&interner->looked_again, rows) &&
	       sj_vec_reserve(&interner->frames, rows) &&
	       sj_vec_reserve(&interner->chains, interner->has_lines ? rows : 0) &&
	       sj_vec_reserve(&added->rows, rows) && sj_vec_reserve(&added->tags, rows) &&
	       sj_vec_reserve(&added->pids, rows) && sj_vec_reserve(&added->flags, rows) &&
	       sj_vec_reserve(&added->addrs, rows) && sj_vec_reserve(&added->times, rows) &&
	       sj_vec_reserve(&added->spans, rows);
}

// Whether the numbers so far can still be given out.
static bool may_go_on(struct symjet_interner *interner, uint32_t options)
{
	uint64_t changes = sj_cache_changes(interner->engine->cache), now_ms = sj_coarse_ms();
	bool has_lines = options & SYMJET_INTERN_LINES;
	bool may = interner->is_sound && !(options & SYMJET_INTERN_AFRESH) &&
		   has_lines == interner->has_lines && changes == interner->cache_changes &&
		   now_ms < interner->renew_at_ms &&
		   interner->interned.first_new + interner->interned.new_count < MOST_NUMBERS;
	if (!may) {
		interner->has_lines = has_lines;
		interner->cache_changes = changes;
		interner->renew_at_ms = now_ms + LONGEST_MS;
	}
	return may;
}

static inline struct entry *entry_of(struct entry *entries, uint64_t addr, uint32_t tag)
{
	// Shifted, a tag does not cancel the difference between two addresses of one file.
	uint64_t key = addr + ((uint64_t)tag << 24);
	return &entries[key * SJ_HASH_SPREAD >> (64 - ENTRY_BITS)];
}

static inline uint32_t add_new(struct symjet_interner *interner, uint32_t row, uint32_t tag)
{
	struct new_rows *added = &interner->added;
	added->rows.at[added->count] = row;
	added->tags.at[added->count] = tag;
	return interner->interned.first_new + (uint32_t)added->count++;
}

// Gives each row its number, or else its tag and SECOND_LOOK. Neither a branch nor the address of
// a store depends on what it finds, so the cache misses of many rows overlap.
static inline void look_up_stack(struct symjet_interner *interner,
				 const struct symjet_sample *sample,
				 const struct sj_stamped *process)
{
	const uint64_t *const addrs = interner->batch.addrs;
	const uint32_t *const column = interner->batch.flags, all_flags = interner->batch.flag;
	const uint32_t user = process->stamp << FLAG_BITS,
		       kernel = process->kernel_stamp << FLAG_BITS;
	struct entry *const entries = interner->entries;
	uint32_t *const numbers = interner->numbers.at;
	for (size_t row = sample->first, end = row + sample->depth; row < end; row++) {
		uint32_t flags = (column ? column[row] : all_flags) % (1 << FLAG_BITS),
			 tag = (flags & SYMJET_ADDR_KERNEL ? kernel : user) | flags;
		const struct entry *entry = entry_of(entries, addrs[row], tag);
		uint64_t fault = (entry->addr ^ addrs[row]) | (entry->tag ^ tag) |
				 (entry->number & SECOND_LOOK);
		uint32_t mask = -(uint32_t)(fault != 0);
		numbers[row] = (entry->number & ~mask) | ((tag | SECOND_LOOK) & mask);
	}
}

// An earlier row of this batch may have added the entry.
static inline uint32_t look_again(struct symjet_interner *interner, struct tagged_row row)
{
	const uint64_t addr = interner->batch.addrs[row.row];
	struct entry *entry = entry_of(interner->entries, addr, row.tag);
	if (entry->addr != addr || entry->tag != row.tag)
		*entry = (struct entry){addr, row.tag, add_new(interner, row.row, row.tag)};
	return entry->number == NEVER_SHARED ? add_new(interner, row.row, row.tag)
					     : entry->number & ~SECOND_LOOK;
}

static inline void finish_rows(struct symjet_interner *interner, uint32_t first, uint32_t end)
{
	uint32_t *const numbers = interner->numbers.at;
	for (uint32_t row = first; row < end; row++)
		if (SJ_UNLIKELY(numbers[row] & SECOND_LOOK)) {
			numbers[row] = look_again(
				interner, (struct tagged_row){row, numbers[row] & ~SECOND_LOOK});
			interner->looked_again.at[interner->looked_again.count++] = row;
		}
}

// Samples mostly follow each other, and one loop over all their rows is faster.
static void finish_stacks(struct symjet_interner *interner)
{
	const struct symjet_samples *samples = interner->samples;
	uint32_t first = 0, end = 0;
	for (size_t i = 0; i < samples->count; end += samples->at[i++].depth)
		if (samples->at[i].first != end) {
			finish_rows(interner, first, end);
			first = end = samples->at[i].first;
		}
	finish_rows(interner, first, end);
}

static enum symjet_result number_stacks(struct symjet_interner *interner, size_t first, size_t end)
{
	SJ_AUTO(sj_lookup_end) struct sj_lookup lookup = {.engine = interner->engine};
	sj_lookup_begin(&lookup);
	for (size_t i = first; i < end; i++) {
		const struct symjet_sample *sample = &interner->samples->at[i];
		if (!sample->depth)
			continue;
		struct sj_query query = sj_batch_row(&interner->batch, sample->first);
		SJ_TRY(sj_stamps_update(&interner->stamps, &lookup, query.pid, query.time));
		look_up_stack(interner, sample, sj_stamped_process(&interner->stamps, query.pid));
	}
	return SYMJET_OK;
}

// Gives the frames and chains from number `first` on.
static enum symjet_result resolve(struct symjet_interner *interner,
				  const struct symjet_batch *batch, size_t first, uint8_t *spans)
{
	struct symjet_frame *frames = interner->frames.at + first;
	return interner->has_lines ? sj_resolve_lines(interner->engine, batch, frames,
						      interner->chains.at + first, spans)
				   : sj_resolve(interner->engine, batch, frames, spans);
}

static enum symjet_result resolve_new_rows(struct symjet_interner *interner)
{
	struct new_rows *added = &interner->added;
	struct symjet_batch batch = interner->batch;
	size_t first = added->resolved;
	batch.count = added->count - first;
	for (size_t i = 0; i < batch.count; i++) {
		struct sj_query query = sj_batch_row(&interner->batch, added->rows.at[first + i]);
		added->addrs.at[i] = query.addr;
		added->times.at[i] = query.time;
		added->pids.at[i] = query.pid;
		added->flags.at[i] = query.flags;
	}
	batch.addrs = added->addrs.at;
	batch.times = added->times.at;
	batch.pids = added->pids.at;
	batch.flags = added->flags.at;
	added->resolved = added->count;
	return resolve(interner, &batch, interner->interned.first_new + first,
		       added->spans.at + first);
}

// A missing file may turn up at a later time: see struct sj_turn_up.
static bool has_turned_up(struct symjet_engine *engine, uint32_t id)
{
	sj_rcu_read_lock();
	const struct sj_dso *dso = sj_registry_peek(&engine->registry, id);
	const struct sj_headers *headers = dso ? dso->object->headers : NULL;
	bool has = headers && headers->turn_up.before;
	sj_rcu_read_unlock();
	return has;
}

static bool is_unsettled(const struct symjet_interner *interner, size_t number)
{
	const struct symjet_frame *frame = &interner->frames.at[number];
	enum symjet_status status = symjet_frame_status(frame);
	bool lacks_file = status >= SYMJET_NO_FILE && status <= SYMJET_BAD_FILE;
	return status == SYMJET_PENDING ||
	       (interner->has_lines && interner->chains.at[number].pending) ||
	       (lacks_file && has_turned_up(interner->engine, frame->dso));
}

// Marks the entries of new misses, and keeps later rows from sharing numbers whose answers depend
// on the row's time. True if there are any such numbers.
static bool mark_new_entries(struct symjet_interner *interner)
{
	struct new_rows *added = &interner->added;
	bool has_any = false;
	for (size_t i = 0; i < added->count; i++) {
		uint32_t number = interner->interned.first_new + (uint32_t)i;
		if (is_unsettled(interner, number))
			added->spans.at[i] = SJ_FOR_THE_MOMENT;
		struct entry *entry =
			entry_of(interner->entries, added->addrs.at[i], added->tags.at[i]);
		if (added->spans.at[i] == SJ_FOR_THE_MOMENT && entry->number == number)
			entry->number = NEVER_SHARED;
		else if (symjet_frame_status(&interner->frames.at[number]) &&
			 entry->number == number)
			entry->number |= SECOND_LOOK;
		if (added->spans.at[i] == SJ_WHILE_MAPS_STAND)
			continue;
		struct sj_stamped *process =
			sj_stamped_process(&interner->stamps, added->pids.at[i]);
		process->rests_on_jit |= process->jit != 0;
		has_any |= added->spans.at[i] == SJ_FOR_THE_MOMENT;
	}
	return has_any;
}

// Rows of this batch may have shared a number before its answer was known to depend on the time.
// Each of them gets a number of its own.
static void number_apart(struct symjet_interner *interner)
{
	const struct new_rows *added = &interner->added;
	SJ_EACH (row, &interner->looked_again) {
		uint32_t *number = &interner->numbers.at[*row],
			 index = *number - interner->interned.first_new;
		if (index < added->resolved && added->spans.at[index] == SJ_FOR_THE_MOMENT &&
		    added->rows.at[index] != *row)
			*number = add_new(interner, *row, 0);
	}
}

static enum symjet_result intern_stacks(struct symjet_interner *interner)
{
	const size_t count = interner->samples->count, size = sizeof(struct entry) << ENTRY_BITS;
	SJ_TRY_ALLOC(interner->entries || (interner->entries = sj_zeroed_lines(size)));
	if (!sj_stamps_begin(&interner->stamps, count))
		memset(interner->entries, 0, size);
	for (size_t first = 0; first < count; first += SAMPLES_PER_SECTION)
		SJ_TRY(number_stacks(interner, first, SJ_MIN(first + SAMPLES_PER_SECTION, count)));
	finish_stacks(interner);
	SJ_TRY(resolve_new_rows(interner));
	if (!mark_new_entries(interner))
		return SYMJET_OK;
	number_apart(interner);
	return resolve_new_rows(interner);
}

// Addresses without stacks repeat too seldom to gain from interning, and addresses within a DSO
// have no stamp.
static enum symjet_result number_every_row(struct symjet_interner *interner)
{
	for (uint32_t row = 0; row < interner->batch.count; row++)
		interner->numbers.at[row] = interner->added.rows.at[row] =
			interner->looked_again.at[row] = row;
	interner->added.count = interner->looked_again.count = interner->batch.count;
	return resolve(interner, &interner->batch, 0, NULL);
}

static size_t list_missed(struct symjet_interner *interner)
{
	size_t count = 0;
	SJ_EACH (row, &interner->looked_again)
		if (symjet_frame_status(&interner->frames.at[interner->numbers.at[*row]]))
			interner->missed.at[count++] = *row;
	return count;
}

enum symjet_result symjet_intern(struct symjet_interner *interner,
				 const struct symjet_samples *samples, uint32_t options,
				 const struct symjet_interned **interned)
{
	if (options & ~(uint32_t)KNOWN_OPTIONS)
		return sj_fail(SYMJET_INVALID, "an unknown option for interning");
	interner->samples = samples;
	SJ_TRY(sj_batch_copy(&interner->batch, &samples->batch));
	SJ_TRY(check_samples(interner));
	bool has_stacks = samples->at && interner->batch.space == SYMJET_SPACE_RUNTIME;
	struct symjet_interned *out = &interner->interned;
	if (may_go_on(interner, options) && has_stacks) {
		out->first_new += out->new_count;
	} else {
		out->first_new = 0;
		sj_stamps_renew(&interner->stamps);
	}
	interner->is_sound = false;
	SJ_TRY_ALLOC(make_room(interner, interner->batch.count));
	SJ_TRY(has_stacks ? intern_stacks(interner) : number_every_row(interner));
	interner->is_sound = true;
	*out = (struct symjet_interned){
		.numbers = interner->numbers.at,
		.frames = interner->frames.at,
		.chains = interner->has_lines ? interner->chains.at : NULL,
		.first_new = out->first_new,
		.new_count = (uint32_t)interner->added.count,
		.new_rows = interner->added.rows.at,
		.missed = interner->missed.at,
		.missed_count = (options & SYMJET_INTERN_MISSES) ? list_missed(interner) : 0,
	};
	*interned = out;
	return SYMJET_OK;
}
