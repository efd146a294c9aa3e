#include "engine/cache/sparse_object.h"

#include <fcntl.h>

#include "engine/sync/threads.h"

// The build's index is gone. Rows in its unread groups will miss, and its objects search for their
// files again.
static void note_loss(struct sj_build *build)
{
	SJ_LOCKED(&build->cache->lock);
	if (build->is_lost)
		return;
	sj_build_lose(build);
	SJ_EACH_LINK (link, &build->bindings)
		sj_load_renew(
			&SJ_CONTAINER(link, struct sj_binding, siblings)->object->symbols_load);
	build->cache->renewals++;
}

// `*fd` is -1 if the index is gone, and the latest message then says so.
static enum symjet_result open_index(struct sj_object *object, struct sj_build *build, int *fd)
{
	struct sj_kept_files *kept = &build->cache->kept_files;
	const struct sj_stored *stored = build->sparse->stored;
	if ((*fd = sj_kept_files_get(kept, build)) >= 0)
		return SYMJET_OK;
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	SJ_TRY(object->type->find_files(object, &found));
	struct sj_elf *index = sj_found_index(&found);
	if (index && index->stored->digest == stored->digest) {
		*fd = index->fd;
		index->fd = -1;
		sj_kept_files_put(kept, build, *fd);
		return SYMJET_OK;
	}
	note_loss(build);
	sj_set_error("%s: gone or changed since it was first read", stored->name);
	return SYMJET_OK;
}

// If `groups` is NULL, reads the first `count` groups.
static enum symjet_result read_groups(struct sj_build *build, int fd, const uint32_t *groups,
				      size_t count)
{
	enum symjet_result result = SYMJET_OK;
	size_t bytes = 0;
	for (uint32_t i = 0; i < count && !result; i++)
		result = sj_sparse_read(build->sparse, fd, groups ? groups[i] : i, &bytes);
	sj_build_add_bytes(build, bytes);
	// Mark a damaged index as lost, so that a rescan reads it afresh: it may have been mended.
	if (build->sparse->problem) {
		SJ_LOCKED(&build->cache->lock);
		sj_build_lose(build);
	}
	return result;
}

enum symjet_result sj_object_read_groups(struct sj_object *object, struct sj_build *build,
					 const uint32_t *groups, size_t count)
{
	SJ_AUTO_CLOSE int fd = -1;
	SJ_TRY(open_index(object, build, &fd));
	return read_groups(build, fd, groups, count);
}

// A damaged index is read group by group instead, so that each address keeps the answer that it had
// before.
static enum symjet_result read_whole(struct sj_object *object, struct sj_build *build,
				     struct sj_table *table)
{
	SJ_AUTO_CLOSE int fd = -1;
	SJ_TRY(open_index(object, build, &fd));
	enum symjet_result result =
		fd < 0 ? SYMJET_NOT_FOUND : sj_sparse_read_whole(build->sparse, fd, table);
	if (result == SYMJET_OK)
		return SYMJET_OK;
	sj_table_deinit(table);
	return sj_is_passing(result) ? result
				     : read_groups(build, fd, NULL, build->sparse->group_count);
}

// Reads all of a sparse build. If another thread is doing so, this waits only if `waits` is set.
static enum symjet_result complete(struct sj_object *object, struct sj_build *build, bool waits)
{
	struct symjet_cache *cache = build->cache;
	SJ_LOCKED(&cache->lock);
	while (waits && build->is_being_completed)
		sj_errands_wait(&cache->load_ended, &cache->lock);
	if (build->is_being_completed || sj_build_extent(build) != SJ_SOME_GROUPS)
		return SYMJET_OK;
	build->is_being_completed = true;
	pthread_mutex_unlock(&cache->lock);
	struct sj_table table = {0};
	enum symjet_result result = read_whole(object, build, &table);
	pthread_mutex_lock(&cache->lock);
	build->is_being_completed = false;
	pthread_cond_broadcast(&cache->load_ended);
	SJ_TRY(result);
	sj_build_complete(build, &table);
	sj_bindings_connect(build);
	return SYMJET_OK;
}

enum symjet_result sj_object_note_demand(struct sj_object *object, struct sj_build *build,
					 uint64_t rows)
{
	uint64_t demand = atomic_fetch_add(&build->demand, rows) + rows;
	return demand >= build->sparse->group_count ? complete(object, build, false) : SYMJET_OK;
}

enum symjet_result sj_object_read_all(struct sj_object *object)
{
	const struct sj_binding *binding = object->binding;
	return binding && sj_build_extent(binding->build) == SJ_SOME_GROUPS
		       ? complete(object, binding->build, true)
		       : SYMJET_OK;
}

enum symjet_result sj_object_read_symbol(struct sj_object *object, struct sj_build *build,
					 uint32_t number, bool demangle,
					 struct symjet_symbol *symbol)
{
	uint32_t needed;
	if (sj_build_extent(build) == SJ_SOME_GROUPS &&
	    sj_sparse_symbol(build->sparse, number, symbol, &needed) == SYMJET_PENDING)
		SJ_TRY(sj_object_read_groups(object, build, &needed, 1));
	return sj_build_symbol(build, number, demangle, symbol);
}
