#include "engine/replay/rows.h"

#include "engine/replay/plain_stacks.h"

void sj_rows_deinit(struct sj_rows *rows)
{
	sj_stacks_deinit(&rows->stacks);
	sj_jit_dating_deinit(&rows->dating);
	free(rows->times.at);
	free(rows->pids.at);
}

// Gives each of a sample's rows its process and its time. The last bunch writes past the sample's
// rows.
static inline enum symjet_result spread(struct sj_rows *rows, const struct symjet_sample *sample,
					uint64_t time)
{
	const size_t first = sample->first, depth = sample->depth, room = first + depth + SJ_BUNCH;
	SJ_TRY_ALLOC(sj_vec_reserve(&rows->times, room) && sj_vec_reserve(&rows->pids, room));
	const uint32_t pid = sample->pid;
	uint32_t *pids = rows->pids.at + first;
	uint64_t *times = rows->times.at + first;
	for (size_t done = 0; done < depth; done += SJ_BUNCH)
		for (size_t i = 0; i < SJ_BUNCH; i++) {
			pids[done + i] = pid;
			times[done + i] = time;
		}
	return SYMJET_OK;
}

static enum symjet_result add_stacks(struct sj_rows *rows, struct sj_replay_chunk *chunk)
{
	struct sj_stacks *stacks = &rows->stacks;
	const size_t count = chunk->raw.count;
	stacks->addrs.count = stacks->flags.count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&stacks->addrs, chunk->rows) &&
		     sj_vec_reserve(&stacks->flags, chunk->rows));
	SJ_TRY_ALLOC(sj_vec_reserve(&rows->times, chunk->rows) &&
		     sj_vec_reserve(&rows->pids, chunk->rows));
	memset(chunk->stack_ends, 0, sizeof chunk->stack_ends);
	for (size_t i = 0; i < count; i++) {
		struct symjet_sample *sample = &chunk->samples.at[i];
		const char *later = chunk->raw.at[SJ_MIN(i + 4, count - 1)].record;
		for (size_t line = 0; line < 4; line++)
			__builtin_prefetch(later + 64 * line);
		if (!sj_stacks_add_plain(stacks, &chunk->raw.at[i], sample))
			SJ_TRY(sj_stacks_add(stacks, chunk, i));
		SJ_TRY(spread(rows, sample, chunk->raw.at[i].time));
		chunk->stack_ends[sample->stack_end]++;
	}
	return SYMJET_OK;
}

static enum symjet_result make_stacks(struct sj_rows *rows, struct sj_replay_chunk *chunk)
{
	SJ_TRY(sj_jit_dating_add(&rows->dating, chunk));
	enum symjet_result result = add_stacks(rows, chunk);
	SJ_TRY(sj_stacks_end(&rows->stacks));
	return result;
}

enum symjet_result sj_rows_make_ahead(struct sj_rows *rows, struct sj_replay_chunk *chunk)
{
	const struct sj_stacks *stacks = &rows->stacks;
	SJ_TRY(make_stacks(rows, chunk));
	size_t count = stacks->addrs.count;
	SJ_TRY_ALLOC(sj_vec_reserve(&chunk->addrs, count) && sj_vec_reserve(&chunk->flags, count));
	memcpy(chunk->addrs.at, stacks->addrs.at, count * sizeof *stacks->addrs.at);
	memcpy(chunk->flags.at, stacks->flags.at, count * sizeof *stacks->flags.at);
	chunk->addrs.count = count;
	return SYMJET_OK;
}

enum symjet_result sj_rows_fill(struct sj_rows *rows, struct sj_replay_chunk *chunk,
				struct symjet_samples *samples)
{
	const bool is_made = chunk->addrs.count;
	if (!is_made)
		SJ_TRY(make_stacks(rows, chunk));
	size_t count = is_made ? chunk->addrs.count : rows->stacks.addrs.count;
	for (size_t i = 0; is_made && i < chunk->raw.count; i++)
		SJ_TRY(spread(rows, &chunk->samples.at[i], chunk->raw.at[i].time));
	*samples = (struct symjet_samples){
		.count = chunk->raw.count,
		.at = chunk->samples.at,
		.batch = {.size = sizeof samples->batch,
			  .count = count,
			  .addrs = is_made ? chunk->addrs.at : rows->stacks.addrs.at,
			  .pids = rows->pids.at,
			  .flags = is_made ? chunk->flags.at : rows->stacks.flags.at,
			  .times = rows->times.at},
	};
	return SYMJET_OK;
}
