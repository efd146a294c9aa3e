#include "base/limits.h"
#include "engine/replay/recording.h"
#include "profile/profile.h"

typedef SJ_VEC(struct symjet_counter *) counter_list;

static void counters_deinit(counter_list *counters)
{
	SJ_EACH (counter, counters)
		symjet_counter_destroy(*counter);
	free(counters->at);
}

static enum symjet_result count(void *context, const struct symjet_samples *samples, unsigned slot,
				unsigned worker)
{
	(void)slot;
	return symjet_counter_add(((counter_list *)context)->at[worker], samples, NULL);
}

enum symjet_result symjet_profile_add_recording(struct symjet_profile *profile,
						struct symjet_recording *recording,
						uint32_t threads)
{
	threads = threads ? threads : symjet_default_threads();
	if (threads > SJ_MAX_THREADS)
		return sj_fail(SYMJET_INVALID, "at most %d threads can count", SJ_MAX_THREADS);
	SJ_AUTO(counters_deinit) counter_list counters = {0};
	SJ_TRY_ALLOC(sj_vec_reserve(&counters, threads));
	for (; counters.count < threads; counters.count++)
		SJ_TRY(symjet_counter_create(profile, sj_recording_engine(recording), recording,
					     &counters.at[counters.count]));
	return symjet_recording_replay(
		recording,
		&(struct symjet_replay){sizeof(struct symjet_replay), &counters, count,
					.threads = threads,
					.preload = profile->details & SYMJET_DETAIL_DSOS});
}
