#include "engine/resolve/listing.h"

#include <string.h>

#include "base/build_id.h"
#include "engine/cache/file_object.h"
#include "engine/cache/objects.h"
#include "engine/resolve/lookup.h"
#include "io/file.h"

static bool list_once(uint32_t id, struct sj_map *seen, sj_dso_ids *ids)
{
	return sj_map_get(seen, id) || (sj_vec_push(ids, id) && sj_map_set(seen, id, 1));
}

static bool list_maps(const struct sj_version *version, bool only_code, struct sj_map *seen,
		      sj_dso_ids *ids)
{
	const struct sj_node *maps = version ? version->maps : NULL;
	for (struct sj_entry at = sj_tree_ceiling(maps, 0); version && at.value;
	     at = sj_tree_after(maps, at.key)) {
		const struct sj_range *range = at.value;
		if (only_code && range->flags & SJ_RANGE_DATA)
			continue;
		if ((sj_range_port(range) && !list_once(range->id, seen, ids)) ||
		    (range->flags & SJ_RANGE_JIT && !list_once(version->jit->id, seen, ids)))
			return false;
	}
	return true;
}

enum symjet_result sj_list_dsos(struct symjet_engine *engine, uint32_t pid, uint64_t time,
				bool only_code, sj_dso_ids *ids)
{
	SJ_AUTO(sj_map_deinit) struct sj_map seen = {0};
	SJ_AUTO(sj_lookup_end) struct sj_lookup lookup = {.engine = engine};
	sj_lookup_begin(&lookup);
	time = sj_query_time(time);
	SJ_TRY_ALLOC(list_maps(sj_version_at(sj_lookup_process(&lookup, pid), time), only_code,
			       &seen, ids) &&
		     list_maps(sj_version_at(lookup.kernel, time), only_code, &seen, ids));
	return SYMJET_OK;
}

bool sj_is_live(struct symjet_engine *engine, uint32_t pid)
{
	SJ_AUTO(sj_lookup_end) struct sj_lookup lookup = {.engine = engine};
	sj_lookup_begin(&lookup);
	const struct sj_version *version =
		sj_version_at(sj_lookup_process(&lookup, pid), UINT64_MAX);
	return version && version->is_live && !version->exited;
}

// Ways in which a path can mean an object, weakest first. They leave room for IS_TEXT to break
// ties.
enum {
	IS_TEXT = 1, // of a module's sections, .text is the one meant
	SAME_BASE_NAME = 2,
	SAME_BUILD_ID = 4,
	SAME_NAME = 6
};

// How surely `path`, whose file has the build-id `id`, means this object. 0 if not at all.
static enum symjet_result likeness(struct sj_object *object, const char *path,
				   const struct symjet_build_id *id, int *score)
{
	*score = 0;
	if (!strcmp(object->name, path)) {
		*score = SAME_NAME;
	} else if (id->length) {
		SJ_TRY(sj_object_load_headers(object));
		const struct sj_headers *headers = object->headers;
		if (headers && sj_build_id_matches(id, &headers->layout.header.build_id))
			*score = SAME_BUILD_ID;
	} else if (!strcmp(sj_base_name(object->name), path)) {
		*score = SAME_BASE_NAME;
	}
	const struct sj_claim *claim = sj_object_claim(object);
	if (*score && (!claim || !strcmp(claim->section, ".text")))
		*score += IS_TEXT;
	return SYMJET_OK;
}

enum symjet_result symjet_dso_find(struct symjet_engine *engine, uint32_t pid, uint64_t time,
				   const char *path, uint32_t *found)
{
	SJ_AUTO_FREE sj_dso_ids ids = {0};
	SJ_TRY(sj_list_dsos(engine, pid, time, false, &ids));

	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	enum symjet_result opened = sj_elf_open(NULL, path, &elf);
	if (sj_is_passing(opened))
		return opened;
	int best = 0, score;
	SJ_EACH (id, &ids) {
		SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
		if (sj_registry_acquire(&engine->registry, *id, &object))
			continue;
		SJ_TRY(likeness(object, path,
				elf ? &elf->header.build_id : &(struct symjet_build_id){0},
				&score));
		if (score > best) {
			best = score;
			*found = *id;
		}
	}
	return best ? SYMJET_OK : sj_fail(SYMJET_NOT_FOUND, "%s: not among the maps", path);
}
