// The DSOs of files that the caller names, rather than maps.
#include "engine/locate/identify.h"
#include "engine/machine/machine.h"
#include "io/file.h"

enum symjet_result symjet_dso_open(struct symjet_engine *engine, const char *path,
				   const struct symjet_build_id *id, uint32_t *dso)
{
	if (id ? id->length > SYMJET_BUILD_ID_MAX || (!path && !id->length) : !path)
		return sj_fail(SYMJET_INVALID,
			       "a DSO needs a path, or a build-id of at most %d bytes",
			       SYMJET_BUILD_ID_MAX);
	char text[SJ_PATH_MAX];
	struct sj_claim claim;
	SJ_TRY(sj_identify_named(&engine->site, path, id, text, &claim));
	return sj_registry_open_file(&engine->registry, &claim, dso);
}

void symjet_dso_close(struct symjet_engine *engine, uint32_t dso)
{
	sj_registry_close(&engine->registry, dso);
	sj_rcu_reclaim(&engine->writers.reclaimer, SJ_RECLAIM_IF_IDLE);
	sj_rcu_reclaim(&engine->cache->reclaimer, SJ_RECLAIM_IF_IDLE);
}
