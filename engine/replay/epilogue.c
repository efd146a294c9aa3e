#include "engine/replay/epilogue.h"

#include "base/limits.h"

void sj_epilogue_deinit(struct sj_epilogue *epilogue)
{
	free(epilogue->records.at);
	free(epilogue->covers.at);
	sj_map_deinit(&epilogue->began);
	sj_map_deinit(&epilogue->renamed);
	sj_strings_deinit(&epilogue->cover_keys);
}

static bool has_range(const struct sj_perf_change *change)
{
	return change->length && (sj_perf_is_user_map(change) || change->type == SJ_PERF_KSYMBOL);
}

static struct sj_cover range_of(const struct sj_perf_change *change)
{
	return (struct sj_cover){.pid = change->type == SJ_PERF_KSYMBOL ? SYMJET_KERNEL_PID
									: change->pid,
				 .start = change->start,
				 .last = change->start + (change->length - 1)};
}

static enum symjet_result note_cover(struct sj_epilogue *epilogue, struct sj_cover cover,
				     uint64_t time)
{
	const struct sj_string *key =
		sj_strings_intern(&epilogue->cover_keys, &cover, sizeof cover);
	SJ_TRY_ALLOC(key && (key->number < epilogue->covers.count ||
			     sj_vec_push(&epilogue->covers, cover)));
	struct sj_cover *known = &epilogue->covers.at[key->number];
	known->time = SJ_MAX(known->time, time);
	return SYMJET_OK;
}

enum symjet_result sj_epilogue_note_timed(struct sj_epilogue *epilogue,
					  const struct sj_perf_change *change, uint64_t time)
{
	if (has_range(change))
		return note_cover(epilogue, range_of(change), time);
	// A process that is there after its exit is another, whose fork was lost.
	bool ends = change->type == SJ_PERF_EXIT && change->tid == change->pid,
	     execs = change->type == SJ_PERF_COMM && change->variant;
	if (change->type == SJ_PERF_COMM || ends)
		SJ_TRY_ALLOC(sj_map_set(&epilogue->renamed, change->tid, 1));
	uint32_t tid = execs ? change->pid : change->tid;
	if ((change->type == SJ_PERF_FORK || execs || ends) &&
	    time > sj_map_get(&epilogue->began, tid))
		SJ_TRY_ALLOC(sj_map_set(&epilogue->began, tid, time));
	return SYMJET_OK;
}

// A made-up FORK adds nothing to the COMM that follows it.
enum symjet_result sj_epilogue_add(struct sj_epilogue *epilogue,
				   const struct sj_perf_change *change)
{
	if (has_range(change) || change->type == SJ_PERF_COMM)
		SJ_TRY_ALLOC(sj_vec_push(&epilogue->records, *change));
	return SYMJET_OK;
}

static int compare_covers(const void *a, const void *b)
{
	const struct sj_cover *left = a, *right = b;
	return left->pid != right->pid ? SJ_ORDER(left->pid, right->pid)
				       : SJ_ORDER(left->start, right->start);
}

// Leaves the covers of each process's last life, sorted and disjoint.
static void merge_covers(struct sj_epilogue *epilogue)
{
	sj_vec_sort(&epilogue->covers, compare_covers);
	size_t kept = 0;
	SJ_EACH (cover, &epilogue->covers) {
		struct sj_cover *before = kept ? &epilogue->covers.at[kept - 1] : NULL;
		if (cover->pid != SYMJET_KERNEL_PID &&
		    cover->time < sj_map_get(&epilogue->began, cover->pid))
			continue;
		if (before && before->pid == cover->pid && before->last >= cover->start)
			before->last = SJ_MAX(before->last, cover->last);
		else
			epilogue->covers.at[kept++] = *cover;
	}
	epilogue->covers.count = kept;
}

// The lowest cover that overlaps `range`; else NULL.
static const struct sj_cover *first_overlap(const struct sj_epilogue *epilogue,
					    struct sj_cover range)
{
	size_t low = 0, high = epilogue->covers.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct sj_cover *cover = &epilogue->covers.at[middle];
		if (cover->pid < range.pid ||
		    (cover->pid == range.pid && cover->last < range.start))
			low = middle + 1;
		else
			high = middle;
	}
	const struct sj_cover *found =
		low < epilogue->covers.count ? &epilogue->covers.at[low] : NULL;
	return found && found->pid == range.pid && found->start <= range.last ? found : NULL;
}

static enum symjet_result add_dated(sj_dated_changes *changes, uint64_t time,
				    const struct sj_perf_change *change)
{
	if (changes->count == SJ_MAX_MAPS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu maps of running processes",
			       SJ_MAX_MAPS);
	struct sj_dated_change dated = {time, changes->count, *change};
	SJ_TRY_ALLOC(sj_vec_push(changes, dated));
	return SYMJET_OK;
}

static enum symjet_result add_uncovered(const struct sj_epilogue *epilogue,
					const struct sj_perf_change *map, uint64_t time,
					sj_dated_changes *changes)
{
	for (struct sj_cover rest = range_of(map);;) {
		const struct sj_cover *cover = first_overlap(epilogue, rest);
		if (!cover || cover->start > rest.start) {
			struct sj_perf_change piece = *map;
			piece.start = rest.start;
			piece.pgoff += rest.start - map->start;
			piece.length = (cover ? cover->start - 1 : rest.last) - rest.start + 1;
			SJ_TRY(add_dated(changes, time, &piece));
		}
		if (!cover || cover->last >= rest.last)
			return SYMJET_OK;
		rest.start = cover->last + 1;
	}
}

static int compare_dates(const void *a, const void *b)
{
	const struct sj_dated_change *left = a, *right = b;
	return left->time != right->time ? SJ_ORDER(left->time, right->time)
					 : SJ_ORDER(left->position, right->position);
}

enum symjet_result sj_epilogue_date(struct sj_epilogue *epilogue, sj_dated_changes *changes)
{
	merge_covers(epilogue);
	SJ_EACH (record, &epilogue->records) {
		uint64_t process_began = sj_map_get(&epilogue->began, record->pid),
			 thread_began = sj_map_get(&epilogue->began, record->tid);
		if (record->type == SJ_PERF_MMAP)
			SJ_TRY(add_uncovered(epilogue, record, process_began, changes));
		else if (record->type == SJ_PERF_KSYMBOL &&
			 !first_overlap(epilogue, range_of(record)))
			SJ_TRY(add_dated(changes, 0, record));
		else if (record->type == SJ_PERF_COMM &&
			 !sj_map_get(&epilogue->renamed, record->tid))
			SJ_TRY(add_dated(changes, SJ_MAX(process_began, thread_began), record));
	}
	sj_vec_sort(changes, compare_dates);
	return SYMJET_OK;
}
