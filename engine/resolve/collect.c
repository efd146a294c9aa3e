// Copying the files behind a DSO, or behind all the code of a process.
#include "engine/cache/objects.h"
#include "engine/resolve/listing.h"
#include "engine/resolve/names.h"
#include "io/file.h"

enum symjet_result symjet_collect_names(struct symjet_names *names,
					const struct symjet_collection *to)
{
	struct sj_object *object = sj_names_object(names);
	struct sj_collector collector;
	SJ_TRY(sj_collector_init(&collector, to, false));
	return object->type->collect(object, &collector);
}

enum symjet_result symjet_collect_process(struct symjet_engine *engine, uint32_t pid,
					  const struct symjet_collection *to)
{
	struct sj_collector collector;
	SJ_AUTO_FREE sj_dso_ids ids = {0};
	SJ_TRY(sj_collector_init(&collector, to, true));
	SJ_TRY(sj_list_dsos(engine, pid, 0, true, &ids));
	SJ_EACH (id, &ids) {
		SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
		if (sj_registry_acquire(&engine->registry, *id, &object) == SYMJET_OK)
			SJ_TRY(object->type->collect(object, &collector));
	}
	char maps[SJ_PATH_MAX];
	sj_path(maps, "/proc/%u/maps", pid);
	return sj_is_live(engine, pid)
		       ? sj_collect_secret(&collector, NULL, maps, maps, SJ_CLASH_REPLACE)
		       : SYMJET_OK;
}
