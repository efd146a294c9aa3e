// The calls of supplying.h.
#include <fcntl.h>

#include "engine/cache/file_object.h"
#include "engine/cache/objects.h"
#include "engine/locate/alias.h"
#include "engine/sync/threads.h"
#include "io/dwarf/links.h"

static void rescan(struct sj_watcher *watcher)
{
	sj_object_rescan_locked(SJ_CONTAINER(watcher, struct sj_object, watcher));
}

static void note_layout(struct sj_watcher *watcher)
{
	sj_object_note_layout(SJ_CONTAINER(watcher, struct sj_object, watcher));
}

static void tell(struct symjet_cache *cache, const struct symjet_build_id *id,
		 void (*news)(struct sj_watcher *watcher))
{
	SJ_LOCKED(&cache->lock);
	sj_dossiers_tell(cache->stores.dossiers, id, news);
}

static bool is_id(const struct symjet_build_id *id)
{
	return id && id->length <= SYMJET_BUILD_ID_MAX;
}

static enum symjet_result need_id(const struct symjet_build_id *id)
{
	return is_id(id) && id->length ? SYMJET_OK
				       : sj_fail(SYMJET_INVALID, "an id must have 1 to %d bytes",
						 SYMJET_BUILD_ID_MAX);
}

static enum symjet_result check_build(const struct symjet_build_id *id, struct sj_elf *elf)
{
	enum sj_verdict verdict = SJ_SAME_BUILD;
	bool fits = true;
	if (sj_id_kind(id) != SJ_GNU_ID)
		SJ_TRY(sj_judge_by_alias(id, elf, true, &verdict));
	else if (!sj_build_id_matches(id, &elf->header.build_id))
		SJ_TRY(sj_is_alt_file(elf, id, &fits));
	char text[SJ_BUILD_ID_HEX];
	return fits && verdict == SJ_SAME_BUILD
		       ? SYMJET_OK
		       : sj_fail(SYMJET_BAD_DATA, "%s: does not have the id %s", elf->name,
				 symjet_build_id_format(id, text));
}

enum symjet_result symjet_cache_add_file(struct symjet_cache *cache,
					 const struct symjet_build_id *id, int fd)
{
	SJ_TRY(need_id(id));
	int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (own < 0)
		return errno == EBADF ? sj_fail(SYMJET_INVALID, "%d is no open descriptor", fd)
				      : sj_fail_errno(errno, SJ_HANDED_NAME);
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	SJ_TRY(sj_elf_from_fd(SJ_HANDED_NAME, own, &elf));
	SJ_TRY(check_build(id, elf));
	SJ_TRY(sj_dossiers_add_file(cache->stores.dossiers, id, elf));
	tell(cache, id, rescan);
	return SYMJET_OK;
}

enum symjet_result symjet_cache_add_layout(struct symjet_cache *cache,
					   const struct symjet_build_id *id,
					   const struct symjet_segment *segments, size_t count)
{
	struct sj_dossiers *dossiers = cache->stores.dossiers;
	SJ_TRY(need_id(id));
	SJ_TRY(sj_segments_validate(segments, count));
	for (enum sj_sort sort = 0; sort < SJ_SORTS; sort++) {
		SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
		enum symjet_result result = sj_dossiers_open(dossiers, id, sort, false, &elf);
		if (sj_is_passing(result))
			return result;
		if (elf && elf->is_debug)
			SJ_TRY(sj_segments_compare(segments, count, elf));
	}
	// A `supply` may give the same layout each time, which must not make it be asked again.
	bool is_news;
	SJ_TRY(sj_dossiers_add_layout(dossiers, id, segments, count, &is_news));
	if (is_news)
		tell(cache, id, note_layout);
	return SYMJET_OK;
}

void symjet_cache_rescan(struct symjet_cache *cache, const struct symjet_build_id *id)
{
	if (is_id(id))
		tell(cache, id, rescan);
}

void symjet_cache_forget(struct symjet_cache *cache, const struct symjet_build_id *id)
{
	if (is_id(id))
		sj_dossiers_forget(cache->stores.dossiers, id);
}
