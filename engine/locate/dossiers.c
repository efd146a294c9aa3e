#include "engine/locate/dossiers.h"

#include <fcntl.h>

#include "base/build_id.h"
#include "engine/sync/threads.h"
#include "io/file.h"

enum {
	KEY_BYTES = 20
};

// A file that the caller has handed over. It has an open `fd`, or else a `path`, or else is absent.
struct handed {
	struct sj_dossier *dossier;
	int fd;
	bool was_read;
	char *path;
	uint64_t stamp;      // of the file at `path`
	struct sj_link used; // in `open_files`, unless it is closed or must stay open
};

struct sj_dossier {
	struct symjet_build_id key;
	struct handed files[SJ_SORTS];
	sj_segments layout;
	struct sj_list watches;
	struct sj_link siblings;
};

struct sj_dossiers {
	// Immutable.
	bool has_supply;
	size_t most_open_files;

	pthread_mutex_t lock;
	struct sj_set by_key;
	struct sj_list all;
	struct sj_list open_files; // the longest unused first
};

// perf cuts and pads GNU build-ids to one length. What is found by the key is still checked.
static struct symjet_build_id key_of(const struct symjet_build_id *id)
{
	if (!id->length || sj_id_kind(id) != SJ_GNU_ID)
		return *id;
	struct symjet_build_id key = {.length = KEY_BYTES};
	memcpy(key.bytes, id->bytes, SJ_MIN(id->length, KEY_BYTES));
	return key;
}

static uint64_t hash_of(const struct symjet_build_id *key)
{
	return sj_hash_bytes(0, key->bytes, key->length);
}

static bool has_key(const void *dossier, const void *key)
{
	return sj_build_ids_equal(&((const struct sj_dossier *)dossier)->key, key);
}

static struct sj_dossier *find(const struct sj_dossiers *dossiers, const struct symjet_build_id *id)
{
	struct symjet_build_id key = key_of(id);
	return sj_set_find(&dossiers->by_key, hash_of(&key), has_key, &key);
}

// NULL if memory runs out.
static struct sj_dossier *find_or_make(struct sj_dossiers *dossiers,
				       const struct symjet_build_id *id)
{
	struct sj_dossier *known = find(dossiers, id);
	if (known)
		return known;
	struct symjet_build_id key = key_of(id);
	SJ_AUTO_FREE struct sj_dossier *made = calloc(1, sizeof *made);
	if (!made || !sj_set_add(&dossiers->by_key, hash_of(&key), made))
		return NULL;
	made->key = key;
	for (size_t i = 0; i < SJ_SORTS; i++)
		made->files[i] = (struct handed){.dossier = made, .fd = -1};
	sj_list_append(&dossiers->all, &made->siblings);
	return SJ_TAKE(made);
}

static void drop_if_empty(struct sj_dossiers *dossiers, struct sj_dossier *dossier)
{
	if (dossier->watches.count || dossier->layout.count)
		return;
	for (size_t i = 0; i < SJ_SORTS; i++)
		if (dossier->files[i].fd >= 0 || dossier->files[i].path)
			return;
	sj_set_remove(&dossiers->by_key, hash_of(&dossier->key), dossier);
	sj_list_remove(&dossiers->all, &dossier->siblings);
	free(dossier);
}

static void drop_file(struct sj_dossiers *dossiers, struct handed *file)
{
	if (sj_is_listed(&file->used))
		sj_list_remove(&dossiers->open_files, &file->used);
	sj_close_at(&file->fd);
	free(SJ_TAKE(file->path));
	file->was_read = false;
}

static void drop_given(struct sj_dossiers *dossiers, struct sj_dossier *dossier)
{
	for (size_t i = 0; i < SJ_SORTS; i++)
		drop_file(dossiers, &dossier->files[i]);
	free(dossier->layout.at);
	dossier->layout = (sj_segments){0};
	drop_if_empty(dossiers, dossier);
}

enum symjet_result sj_dossiers_create(bool has_supply, struct sj_dossiers **dossiers)
{
	SJ_TRY_ALLOC(*dossiers = malloc(sizeof **dossiers));
	**dossiers = (struct sj_dossiers){.has_supply = has_supply,
					  .most_open_files = sj_files_to_keep(),
					  .lock = PTHREAD_MUTEX_INITIALIZER};
	return SYMJET_OK;
}

// No watcher is left by then.
void sj_dossiers_destroy(struct sj_dossiers **pointer)
{
	struct sj_dossiers *dossiers = SJ_TAKE(*pointer);
	if (!dossiers)
		return;
	for (size_t left = dossiers->all.count; left && dossiers->all.first; left--)
		drop_given(dossiers,
			   SJ_CONTAINER(dossiers->all.first, struct sj_dossier, siblings));
	sj_set_deinit(&dossiers->by_key);
	free(dossiers);
}

// Finds the path by which the file can be opened again. That is left until the file is to be
// closed, since a download is often renamed or unlinked just after it was handed over.
static bool find_path(struct handed *file)
{
	char link[SJ_PATH_MAX], path[SJ_PATH_MAX] = "";
	struct stat own, named;
	if (readlink(sj_path(link, "/proc/self/fd/%d", file->fd), path, sizeof path - 1) <= 0 ||
	    fstat(file->fd, &own) || stat(path, &named) || own.st_ino != named.st_ino ||
	    own.st_dev != named.st_dev)
		return false;
	file->stamp = sj_file_stamp(&own);
	return (file->path = strdup(path));
}

static void note_use(struct sj_dossiers *dossiers, struct handed *file)
{
	struct sj_list *open_files = &dossiers->open_files;
	if (sj_is_listed(&file->used))
		sj_list_remove(open_files, &file->used);
	sj_list_append(open_files, &file->used);
	if (open_files->count <= dossiers->most_open_files)
		return;
	struct handed *oldest = SJ_CONTAINER(open_files->first, struct handed, used);
	sj_list_remove(open_files, &oldest->used);
	if (find_path(oldest) || (oldest->was_read && dossiers->has_supply)) {
		sj_close_at(&oldest->fd);
		drop_if_empty(dossiers, oldest->dossier);
	}
}

enum symjet_result sj_dossiers_add_file(struct sj_dossiers *dossiers,
					const struct symjet_build_id *id, const struct sj_elf *elf)
{
	SJ_AUTO_CLOSE int fd = fcntl(elf->fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return sj_fail_errno(errno, elf->name);
	SJ_LOCKED(&dossiers->lock);
	struct sj_dossier *dossier = find_or_make(dossiers, id);
	SJ_TRY_ALLOC(dossier);
	struct handed *file = &dossier->files[elf->stored     ? SJ_SORT_INDEX
					      : elf->is_debug ? SJ_SORT_DEBUG
							      : SJ_SORT_MAIN];
	drop_file(dossiers, file);
	file->fd = fd;
	fd = -1;
	note_use(dossiers, file);
	return SYMJET_OK;
}

// Gives a descriptor, or else the path and its stamp.
static enum symjet_result look_up(struct sj_dossiers *dossiers, const struct symjet_build_id *id,
				  enum sj_sort sort, bool is_for_loading, struct handed *copy)
{
	SJ_LOCKED(&dossiers->lock);
	struct sj_dossier *dossier = find(dossiers, id);
	if (!dossier)
		return SYMJET_NOT_FOUND;
	struct handed *file = &dossier->files[sort];
	if (file->fd < 0 && !file->path)
		return SYMJET_NOT_FOUND;
	if (file->path) {
		sj_path(copy->path, "%s", file->path);
		copy->stamp = file->stamp;
		return SYMJET_OK;
	}
	if ((copy->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return sj_fail_errno(errno, SJ_HANDED_NAME);
	file->was_read |= is_for_loading;
	note_use(dossiers, file);
	return SYMJET_OK;
}

enum symjet_result sj_dossiers_open(struct sj_dossiers *dossiers, const struct symjet_build_id *id,
				    enum sj_sort sort, bool is_for_loading, struct sj_elf **elf)
{
	char path[SJ_PATH_MAX];
	struct handed copy = {.fd = -1, .path = path};
	SJ_TRY(look_up(dossiers, id, sort, is_for_loading, &copy));
	if (copy.fd < 0) {
		struct stat status;
		SJ_TRY(sj_open_regular(NULL, path, &copy.fd, &status));
		// The caller may have vouched for the file, but not for one that has replaced it.
		if (sj_file_stamp(&status) != copy.stamp) {
			close(copy.fd);
			return SYMJET_NOT_FOUND;
		}
	}
	return sj_elf_from_fd(SJ_HANDED_NAME, copy.fd, elf);
}

enum symjet_result sj_dossiers_add_layout(struct sj_dossiers *dossiers,
					  const struct symjet_build_id *id,
					  const struct symjet_segment *segments, size_t count,
					  bool *is_news)
{
	size_t bytes = count * sizeof *segments;
	SJ_AUTO_FREE struct symjet_segment *copy = malloc(bytes);
	SJ_TRY_ALLOC(copy);
	memcpy(copy, segments, bytes);
	SJ_LOCKED(&dossiers->lock);
	struct sj_dossier *dossier = find_or_make(dossiers, id);
	SJ_TRY_ALLOC(dossier);
	*is_news = dossier->layout.count != count || memcmp(dossier->layout.at, copy, bytes) != 0;
	free(dossier->layout.at);
	dossier->layout = (sj_segments){SJ_TAKE(copy), count, count};
	return SYMJET_OK;
}

enum symjet_result sj_dossiers_layout(struct sj_dossiers *dossiers,
				      const struct symjet_build_id *id, sj_segments *segments)
{
	SJ_LOCKED(&dossiers->lock);
	const struct sj_dossier *dossier = find(dossiers, id);
	for (size_t i = 0; dossier && i < dossier->layout.count; i++)
		SJ_TRY_ALLOC(sj_vec_push(segments, dossier->layout.at[i]));
	return SYMJET_OK;
}

void sj_dossiers_forget(struct sj_dossiers *dossiers, const struct symjet_build_id *id)
{
	SJ_LOCKED(&dossiers->lock);
	struct sj_dossier *dossier = find(dossiers, id);
	if (dossier)
		drop_given(dossiers, dossier);
}

static void end_watch(struct sj_dossiers *dossiers, struct sj_watch *watch)
{
	struct sj_dossier *dossier = SJ_TAKE(watch->dossier);
	if (!dossier)
		return;
	sj_list_remove(&dossier->watches, &watch->siblings);
	drop_if_empty(dossiers, dossier);
}

enum symjet_result sj_dossiers_watch(struct sj_dossiers *dossiers, struct sj_watcher *watcher,
				     enum sj_interest interest, const struct symjet_build_id *id)
{
	SJ_LOCKED(&dossiers->lock);
	struct sj_watch *watch = &watcher->watches[interest];
	struct sj_dossier *dossier = find_or_make(dossiers, id);
	SJ_TRY_ALLOC(dossier);
	if (watch->dossier == dossier)
		return SYMJET_OK;
	end_watch(dossiers, watch);
	*watch = (struct sj_watch){.dossier = dossier, .watcher = watcher};
	sj_list_append(&dossier->watches, &watch->siblings);
	return SYMJET_OK;
}

void sj_dossiers_unwatch(struct sj_dossiers *dossiers, struct sj_watcher *watcher)
{
	SJ_LOCKED(&dossiers->lock);
	for (size_t i = 0; i < SJ_INTERESTS; i++)
		end_watch(dossiers, &watcher->watches[i]);
}

void sj_dossiers_tell(struct sj_dossiers *dossiers, const struct symjet_build_id *id,
		      void (*tell)(struct sj_watcher *watcher))
{
	SJ_LOCKED(&dossiers->lock);
	const struct sj_dossier *dossier = find(dossiers, id);
	if (dossier)
		SJ_EACH_LINK (link, &dossier->watches)
			tell(SJ_CONTAINER(link, struct sj_watch, siblings)->watcher);
}
