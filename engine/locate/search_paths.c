#include "engine/locate/search_paths.h"

#include <fcntl.h>
#include <string.h>

#include "base/build_id.h"
#include "base/text.h"
#include "io/file.h"

void sj_stores_deinit(struct sj_stores *stores)
{
	sj_downloads_destroy(&stores->downloads);
	sj_dossiers_destroy(&stores->dossiers);
	free(stores->debug_dirs.at);
	sj_arena_deinit(&stores->strings);
}

static enum symjet_result keep(struct sj_stores *stores, const char *path, const char **copy)
{
	SJ_TRY_ALLOC(*copy = sj_arena_copy(&stores->strings, path, strlen(path)));
	return SYMJET_OK;
}

static enum symjet_result keep_directory(struct sj_stores *stores, const char *path,
					 const char **copy)
{
	SJ_AUTO_CLOSE int fd = -1;
	SJ_TRY(sj_open_in(NULL, path, O_PATH | O_DIRECTORY, &fd));
	return keep(stores, path, copy);
}

enum symjet_result sj_stores_init(struct sj_stores *stores,
				  const struct symjet_cache_options *options, uint32_t retry_ms)
{
	*stores = (struct sj_stores){.is_default_cache = !options->buildid_dir,
				     .supply = options->supply,
				     .supply_context = options->supply_context};
	char path[SJ_PATH_MAX];
	const char *home = secure_getenv("HOME"), *copy;
	if (options->buildid_dir)
		SJ_TRY(keep_directory(stores, options->buildid_dir, &stores->perf_cache));
	else if (home)
		SJ_TRY(keep(stores, sj_path(path, "%s/.debug", home), &stores->perf_cache));
	for (const char *const *dir = options->debug_dirs; dir && *dir; dir++) {
		SJ_TRY(keep_directory(stores, *dir, &copy));
		SJ_TRY_ALLOC(sj_vec_push(&stores->debug_dirs, copy));
	}
	SJ_TRY(sj_dossiers_create(options->supply != NULL, &stores->dossiers));
	return options->debuginfod
		       ? sj_downloads_create(options->debuginfod, retry_ms, &stores->downloads)
		       : SYMJET_OK;
}

// Old recordings pad ids to 20 bytes, and files are stored under the real one:
// 16 bytes for MD5 and UUIDs, 8 for lld's default.
struct symjet_build_id sj_build_id_unpadded(const struct symjet_build_id *id)
{
	static const uint8_t zeros[12];
	struct symjet_build_id unpadded = *id;
	if (id->length == 20 && !memcmp(id->bytes + 16, zeros, 4))
		unpadded.length = memcmp(id->bytes + 8, zeros, 12) ? 16 : 8;
	return unpadded;
}

static bool is_regular(const char *root, const char *path)
{
	struct stat status;
	return sj_stat_in(root, path, &status) == SYMJET_OK && S_ISREG(status.st_mode);
}

const char *sj_build_id_path(char *path, const char *tree, const struct symjet_build_id *id,
			     const char *suffix)
{
	char hex[SJ_BUILD_ID_HEX];
	struct symjet_build_id plain = sj_id_plain(id);
	symjet_build_id_format(&plain, hex);
	return sj_path(path, "%s/.build-id/%.2s/%s%s", tree, hex, hex + 2, suffix);
}

// perf's cache has a directory for each build. In its old layout, that was the one file.
static void place_in_cache(const char *root, const char *cache, const struct symjet_build_id *id,
			   const char *cached, char *path)
{
	char entry[SJ_PATH_MAX];
	sj_build_id_path(entry, cache, id, "");
	if (!*entry || (strcmp(cached, "debug") != 0 && is_regular(root, entry)))
		sj_path(path, "%s", entry);
	else
		sj_path(path, "%s/%s", entry, cached);
}

bool sj_build_id_place(const struct sj_search_paths *paths, const struct symjet_build_id *id,
		       const char *suffix, const char *cached, size_t index, const char **root,
		       char *path)
{
	const struct sj_stores *stores = paths->stores;
	bool is_cache_in_symfs = paths->symfs && stores->is_default_cache;
	const char *cache = is_cache_in_symfs ? "/.debug" : stores->perf_cache;
	// Each debug directory, the root of symfs, /usr/lib/debug, and the cache.
	size_t dirs = stores->debug_dirs.count, places = dirs + !!paths->symfs + 1 + !!cache;
	struct symjet_build_id spelled = *id;
	if (index >= places) {
		index -= places;
		spelled = sj_build_id_unpadded(id);
		if (index >= places || spelled.length == id->length)
			return false;
	}
	if (!spelled.length)
		return false;
	if (cache && index == places - 1) {
		*root = is_cache_in_symfs ? paths->symfs : NULL;
		place_in_cache(*root, cache, &spelled, cached, path);
	} else {
		*root = index < dirs ? NULL : paths->symfs;
		const char *tree = index < dirs                    ? stores->debug_dirs.at[index]
				   : index == dirs && paths->symfs ? ""
								   : "/usr/lib/debug";
		sj_build_id_path(path, tree, &spelled, suffix);
	}
	return true;
}

bool sj_vmlinux_place(const char *release, size_t index, char *path)
{
	static const char *const around[][2] = {
		{"/usr/lib/debug/boot/vmlinux-", ""},
		{"/usr/lib/debug/lib/modules/", "/vmlinux"},
		{"/boot/vmlinux-", ""},
		{"/lib/modules/", "/build/vmlinux"},
	};
	if (index < SJ_COUNT(around))
		sj_path(path, "%s%s%s", around[index][0], release, around[index][1]);
	return index < SJ_COUNT(around);
}

const char *sj_path_under(const char *root, const char *path)
{
	return root && sj_starts_with(path, root) && path[strlen(root)] == '/' ? path + strlen(root)
									       : NULL;
}
