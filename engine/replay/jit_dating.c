#include "engine/replay/jit_dating.h"

#include "engine/sync/threads.h"

void sj_jit_dating_deinit(struct sj_jit_dating *dating)
{
	free(dating->sampled.at);
	sj_jit_samples_deinit(&dating->found);
}

static enum symjet_result find_samples(struct sj_jit_dating *dating,
				       const struct sj_replay_chunk *chunk)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&dating->sampled, chunk->raw.count));
	size_t count = 0;
	for (size_t i = 0; i < chunk->raw.count; i++) {
		const struct sj_raw_sample *raw = &chunk->raw.at[i];
		const struct sj_perf_record record = sj_perf_record_at(raw->record, dating->swap);
		dating->sampled.at[count] =
			(struct sj_sampled){sj_perf_word_at(record.body, raw->type->ip_at),
					    raw->time, chunk->samples.at[i].pid};
		count += (record.misc & SJ_PERF_MODE) == SJ_PERF_MODE_USER && !raw->is_misplaced;
	}
	return sj_jit_samples_find(&dating->found, dating->engine, dating->sampled.at, count);
}

enum symjet_result sj_jit_dating_add(struct sj_jit_dating *dating,
				     const struct sj_replay_chunk *chunk)
{
	if (!chunk->jit_turn)
		return SYMJET_OK;
	enum symjet_result result = find_samples(dating, chunk);
	struct sj_jit_turns *turns = dating->turns;
	SJ_LOCKED(&turns->lock);
	while (turns->passed + 1 != chunk->jit_turn)
		pthread_cond_wait(&turns->changed, &turns->lock);
	if (result == SYMJET_OK)
		result = sj_jit_samples_note(&dating->found);
	turns->passed++;
	pthread_cond_broadcast(&turns->changed);
	return result;
}
