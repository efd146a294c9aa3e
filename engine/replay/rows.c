#include "engine/replay/rows.h"

void sj_rows_deinit(struct sj_rows *rows)
{
	sj_stacks_deinit(&rows->stacks);
	free(rows->times.at);
	free(rows->pids.at);
}

static enum symjet_result add_stacks(struct sj_stacks *stacks, struct sj_replay_chunk *chunk)
{
	const size_t count = chunk->raw.count;
	stacks->addrs.count = stacks->flags.count = 0;
	SJ_TRY_ALLOC(sj_vec_reserve(&stacks->addrs, chunk->rows) &&
		     sj_vec_reserve(&stacks->flags, chunk->rows));
	memset(chunk->stack_ends, 0, sizeof chunk->stack_ends);
	for (size_t i = 0; i < count; i++) {
		struct symjet_sample *sample = &chunk->samples.at[i];
		const char *later = chunk->raw.at[SJ_MIN(i + 4, count - 1)].record;
		for (size_t line = 0; line < 4; line++)
			__builtin_prefetch(later + 64 * line);
		SJ_TRY(sj_stacks_add(stacks, chunk, i));
		chunk->stack_ends[sample->stack_end]++;
	}
	return SYMJET_OK;
}

static enum symjet_result make_stacks(struct sj_stacks *stacks, struct sj_replay_chunk *chunk)
{
	enum symjet_result result = add_stacks(stacks, chunk);
	SJ_TRY(sj_stacks_end(stacks));
	return result;
}

enum symjet_result sj_rows_make_ahead(struct sj_rows *rows, struct sj_replay_chunk *chunk)
{
	const struct sj_stacks *stacks = &rows->stacks;
	SJ_TRY(make_stacks(&rows->stacks, chunk));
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
		SJ_TRY(make_stacks(&rows->stacks, chunk));
	size_t count = is_made ? chunk->addrs.count : rows->stacks.addrs.count;
	SJ_TRY_ALLOC(sj_vec_reserve(&rows->times, count) && sj_vec_reserve(&rows->pids, count));
	for (size_t i = 0; i < chunk->raw.count; i++) {
		const struct symjet_sample *sample = &chunk->samples.at[i];
		const uint32_t pid = sample->pid, depth = sample->depth;
		const uint64_t time = chunk->raw.at[i].time;
		uint32_t *pids = rows->pids.at + sample->first;
		uint64_t *times = rows->times.at + sample->first;
		for (size_t row = 0; row < depth; row++) {
			pids[row] = pid;
			times[row] = time;
		}
	}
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
