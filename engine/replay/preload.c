#include "engine/replay/preload.h"

#include <sys/stat.h>

#include "engine/cache/file_object.h"
#include "engine/cache/objects.h"
#include "engine/replay/provenance.h"
#include "engine/sync/threads.h"
#include "io/linux/clocks.h"
#include "io/linux/modules.h"

// perf lists the files that samples hit. A longer list is of all files, by --buildid-all.
enum {
	MOST_LISTED = 128
};

void sj_preloaded_deinit(struct sj_preloaded *preloaded)
{
	SJ_EACH (object, &preloaded->objects)
		sj_object_release(object);
	free(preloaded->objects.at);
	if (preloaded->has_clock_reader)
		pthread_join(preloaded->clock_reader, NULL);
}

// Makes the claim that a map of the file now at this path would get. Most maps will be such maps.
static enum symjet_result preload(struct symjet_engine *engine,
				  const struct sj_perf_build_id *listed,
				  struct sj_preloaded *preloaded)
{
	struct stat status;
	if (stat(listed->path, &status))
		return SYMJET_OK;
	struct sj_sighting seen = {.path = listed->path,
				   .flags = SYMJET_MAP_LIVE,
				   .build_id = &listed->id,
				   .inode = status.st_ino};
	struct sj_evidence evidence;
	SJ_TRY(sj_weigh_evidence(&engine->site, &(struct sj_source){0}, &seen, &evidence));
	if (evidence.claim.standing != SJ_PROVEN)
		return SYMJET_OK;
	SJ_TRY_ALLOC(sj_vec_reserve(&preloaded->objects, 1));
	struct sj_object **object = &preloaded->objects.at[preloaded->objects.count];
	SJ_TRY(sj_file_object_open(engine->cache, &evidence.claim, object));
	preloaded->objects.count++;
	return sj_object_request(*object, false);
}

enum symjet_result sj_preload_listed(struct symjet_engine *engine, const struct sj_perf_meta *meta,
				     struct sj_preloaded *preloaded)
{
	if (meta->build_ids.count > MOST_LISTED ||
	    !(sj_recording_map_flags(&engine->site, meta) & SYMJET_MAP_LIVE))
		return SYMJET_OK;
	SJ_EACH (listed, &meta->build_ids)
		if (*listed->path == '/' && listed->id.length && !listed->repeated &&
		    !sj_is_module_file(listed->path))
			SJ_TRY(preload(engine, listed, preloaded));
	return SYMJET_OK;
}

// sj_perf_clock_lead() remembers its answer for later callers.
static void *read_clock(void *context)
{
	int64_t lead;
	sj_perf_clock_lead(&lead);
	return context;
}

void sj_preload_clock(const struct sj_site *site, struct sj_survey *survey,
		      struct sj_preloaded *preloaded)
{
	if (survey->reader->meta.kernel_id.length &&
	    sj_recording_source(site, survey, 0).calendar.can_measure)
		preloaded->has_clock_reader =
			!sj_thread_start(&preloaded->clock_reader, read_clock, NULL, false);
}
