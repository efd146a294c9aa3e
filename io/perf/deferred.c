#include "io/perf/deferred.h"

#include "base/limits.h"
#include "io/perf/records.h"
#include "io/perf/sample.h"

struct stay {
	size_t references;
	uint64_t cookie;
	uint32_t tid;
	struct sj_perf_annex annex; // of no kind while the frames may yet come
	char *frames;
};

struct sj_perf_waiter {
	struct sj_perf_entry entry;
	struct stay *stay; // a reference, or NULL
	size_t bytes;
};

static void release(struct stay *stay)
{
	if (!stay || --stay->references)
		return;
	free(stay->frames);
	free(stay);
}

void sj_perf_deferral_deinit(struct sj_perf_deferral *deferral)
{
	for (size_t i = deferral->taken; i < deferral->queue.count; i++)
		release(deferral->queue.at[i].stay);
	for (size_t i = 0; i < deferral->stays.map.capacity; i++)
		release(deferral->stays.map.entries[i].item);
	free(deferral->queue.at);
	sj_set_deinit(&deferral->stays);
}

static bool is_of_thread(const void *stay, const void *tid)
{
	return ((const struct stay *)stay)->tid == *(const uint32_t *)tid;
}

static void end_stay(struct sj_perf_deferral *deferral, uint32_t tid, enum sj_perf_annex_kind why)
{
	struct stay *stay = sj_set_find(&deferral->stays, tid, is_of_thread, &tid);
	if (!stay)
		return;
	stay->annex.kind = stay->annex.kind ? stay->annex.kind : (uint16_t)why;
	sj_set_remove(&deferral->stays, tid, stay);
	release(stay);
}

// A stay outlasts its frames, since a thread may be sampled once more on its way out.
static enum symjet_result find_stay(struct sj_perf_deferral *deferral, uint32_t tid,
				    uint64_t cookie, struct stay **out)
{
	*out = sj_set_find(&deferral->stays, tid, is_of_thread, &tid);
	if (*out && (*out)->cookie == cookie)
		return SYMJET_OK;
	end_stay(deferral, tid, SJ_PERF_FRAMES_NEVER_CAME);
	SJ_AUTO_FREE struct stay *stay = malloc(sizeof *stay);
	SJ_TRY_ALLOC(stay && sj_set_add(&deferral->stays, tid, stay));
	*stay = (struct stay){.references = 1, .cookie = cookie, .tid = tid};
	*out = SJ_TAKE(stay);
	return SYMJET_OK;
}

static enum symjet_result add_frames(struct sj_perf_deferral *deferral,
				     struct sj_perf_record record)
{
	struct stay *stay;
	uint32_t tid = sj_perf_trailer_tid(deferral->meta, record);
	SJ_TRY(find_stay(deferral, tid, sj_take_u64(&record.body), &stay));
	uint64_t count = sj_take_u64(&record.body), size = SJ_MIN(count, UINT16_MAX) * sizeof count;
	const char *frames = sj_take(&record.body, size);
	if (stay->annex.kind || record.body.overrun)
		return SYMJET_OK;
	SJ_TRY_ALLOC(stay->frames = malloc(size + 1));
	memcpy(stay->frames, frames, size);
	stay->annex = (struct sj_perf_annex){.size = (uint32_t)size, .kind = SJ_PERF_FRAMES};
	deferral->queue.at[deferral->queue.count - 1].bytes += size;
	deferral->bytes += size;
	return SYMJET_OK;
}

static enum symjet_result add_sample(struct sj_perf_deferral *deferral,
				     struct sj_perf_waiter *waiter, struct sj_cursor body)
{
	const struct sj_perf_event_type *type =
		deferral->meta->event_types.at[waiter->entry.event_type];
	struct sj_cursor chain = sj_perf_chain(type, body);
	int words = (int)(sj_cursor_left(&chain) / sizeof(uint64_t));
	if (!type->defers || words < 2 ||
	    sj_perf_word_at(chain, words - 2) != SJ_PERF_CONTEXT_DEFERRED)
		return SYMJET_OK;
	struct stay *stay;
	SJ_TRY(find_stay(deferral, waiter->entry.tid, sj_perf_word_at(chain, words - 1), &stay));
	stay->references++;
	waiter->stay = stay;
	return SYMJET_OK;
}

// After an exec, the frames that come are the new program's.
static void add_change(struct sj_perf_deferral *deferral, struct sj_perf_record record)
{
	struct sj_perf_change change;
	sj_perf_change_parse(record, &change);
	if (change.type == SJ_PERF_EXIT)
		end_stay(deferral, change.tid, SJ_PERF_FRAMES_NEVER_CAME);
	else if (change.type == SJ_PERF_COMM && change.variant)
		end_stay(deferral, change.tid, SJ_PERF_FRAMES_LOST_TO_EXEC);
}

// A record of frames waits in the queue too, so that its bytes count until its samples have gone.
enum symjet_result sj_perf_deferral_add(struct sj_perf_deferral *deferral,
					const struct sj_perf_entry *entry)
{
	if (deferral->taken > deferral->queue.count / 2) {
		deferral->queue.count -= deferral->taken;
		memmove(deferral->queue.at, deferral->queue.at + deferral->taken,
			deferral->queue.count * sizeof *deferral->queue.at);
		deferral->taken = 0;
	}
	struct sj_perf_record record = sj_perf_record_at(entry->record, deferral->meta->swap);
	struct sj_perf_waiter waiter = {*entry, NULL,
					2 * sizeof waiter + sizeof(struct stay) + record.size};
	if (entry->is_kept && sj_perf_annex_of(entry->record).kind == SJ_PERF_STACK)
		waiter.bytes += sj_perf_annex_of(entry->record).size;
	SJ_TRY_ALLOC(sj_vec_push(&deferral->queue, waiter));
	deferral->bytes += waiter.bytes;
	deferral->latest = SJ_MAX(deferral->latest, entry->time);
	if (entry->rows)
		return add_sample(deferral, &deferral->queue.at[deferral->queue.count - 1],
				  record.body);
	if (record.type == SJ_PERF_DEFERRED)
		return add_frames(deferral, record);
	add_change(deferral, record);
	return SYMJET_OK;
}

static bool may_wait(const struct sj_perf_deferral *deferral, const struct sj_perf_waiter *oldest)
{
	return deferral->bytes <= SJ_MAX_DEFERRED_BYTES &&
	       deferral->latest - oldest->entry.time <=
		       SJ_MAX_DEFERRED_SECONDS * (uint64_t)1000000000;
}

static enum symjet_result annex_frames(struct sj_perf_deferral *deferral,
				       struct sj_perf_waiter *waiter)
{
	struct sj_perf_entry *entry = &waiter->entry;
	struct sj_perf_annex annex = waiter->stay->annex;
	annex.kind = annex.kind ? annex.kind : SJ_PERF_FRAMES_NEVER_CAME;
	const char *copy;
	SJ_TRY(sj_perf_keep(deferral->copies, deferral->blocks, entry->record, deferral->meta->swap,
			    annex, waiter->stay->frames, &copy));
	sj_perf_hold(copy);
	sj_perf_let_go(deferral->blocks, entry->record);
	entry->record = copy;
	entry->is_kept = true;
	entry->rows += (uint16_t)(annex.size / sizeof(uint64_t));
	release(SJ_TAKE(waiter->stay));
	return SYMJET_OK;
}

enum symjet_result sj_perf_deferral_take(struct sj_perf_deferral *deferral, bool is_over,
					 const struct sj_perf_entry **entry)
{
	for (*entry = NULL; !*entry && deferral->taken < deferral->queue.count; deferral->taken++) {
		struct sj_perf_waiter *oldest = &deferral->queue.at[deferral->taken];
		if (oldest->stay && !oldest->stay->annex.kind && !is_over &&
		    may_wait(deferral, oldest))
			break;
		if (oldest->stay)
			SJ_TRY(annex_frames(deferral, oldest));
		deferral->bytes -= oldest->bytes;
		if (sj_perf_record_at(oldest->entry.record, deferral->meta->swap).type ==
		    SJ_PERF_DEFERRED)
			sj_perf_let_go(deferral->blocks, oldest->entry.record);
		else
			*entry = &oldest->entry;
	}
	return SYMJET_OK;
}
