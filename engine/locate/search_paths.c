// The directories that hold files by build-id.
#include <fcntl.h>
#include <string.h>

#include "base/build_id.h"
#include "engine/locate/finder.h"
#include "io/file.h"

void sj_search_paths_deinit(struct sj_search_paths *paths)
{
	free(paths->debug_dirs.at);
	free(paths->vdsos.at);
	sj_arena_deinit(&paths->strings);
}

static enum symjet_result keep(struct sj_search_paths *paths, const char *path, const char **copy)
{
	SJ_TRY_ALLOC(*copy = sj_arena_copy(&paths->strings, path, strlen(path)));
	return SYMJET_OK;
}

static enum symjet_result keep_directory(struct sj_search_paths *paths, const char *root,
					 const char *path, const char **copy)
{
	SJ_AUTO_CLOSE int fd = -1;
	SJ_TRY(sj_open_in(root, root ? "/" : path, O_PATH | O_DIRECTORY, &fd));
	return keep(paths, path, copy);
}

enum symjet_result sj_search_paths_init(struct sj_search_paths *paths,
					const struct symjet_options *options)
{
	*paths = (struct sj_search_paths){.supply = options->supply,
					  .supply_context = options->supply_context};
	if (options->symfs)
		SJ_TRY(keep_directory(paths, options->symfs, options->symfs, &paths->symfs));

	char path[SJ_PATH_MAX];
	const char *home = secure_getenv("HOME"), *copy;
	if (options->buildid_dir) {
		SJ_TRY(keep_directory(paths, NULL, options->buildid_dir, &paths->cache));
	} else if (paths->symfs || home) {
		paths->cache_root = paths->symfs;
		SJ_TRY(keep(paths, sj_path(path, "%s/.debug", paths->symfs ? "" : home),
			    &paths->cache));
	}
	for (const char *const *dir = options->debug_dirs; dir && *dir; dir++) {
		SJ_TRY(keep_directory(paths, NULL, *dir, &copy));
		SJ_TRY_ALLOC(sj_vec_push(&paths->debug_dirs, copy));
	}
	for (const char *const *vdso = options->vdsos; vdso && *vdso; vdso++) {
		SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
		SJ_TRY(sj_elf_open(NULL, *vdso, &elf));
		SJ_TRY(keep(paths, *vdso, &copy));
		SJ_TRY_ALLOC(sj_vec_push(&paths->vdsos, copy));
	}
	return SYMJET_OK;
}

// Old recordings pad ids to 20 bytes, and files are stored under the real one:
// 16 bytes for MD5 and UUIDs, 8 for lld's default.
static uint32_t unpadded_length(const struct symjet_build_id *id)
{
	static const uint8_t zeros[12];
	if (id->length != 20 || memcmp(id->bytes + 16, zeros, 4) != 0)
		return id->length;
	return memcmp(id->bytes + 8, zeros, 12) ? 16 : 8;
}

bool sj_build_id_place(const struct sj_search_paths *paths, const struct symjet_build_id *id,
		       const char *suffix, const char *cached, size_t index, const char **root,
		       char *path)
{
	// Each debug directory, the root of symfs, /usr/lib/debug, and the cache.
	size_t dirs = paths->debug_dirs.count, places = dirs + !!paths->symfs + 1 + !!paths->cache;
	struct symjet_build_id spelled = *id;
	if (index >= places) {
		index -= places;
		spelled.length = unpadded_length(id);
		if (index >= places || spelled.length == id->length)
			return false;
	}
	if (!spelled.length)
		return false;
	char hex[SJ_BUILD_ID_HEX];
	symjet_build_id_format(&spelled, hex);
	if (paths->cache && index == places - 1) {
		*root = paths->cache_root;
		sj_path(path, "%s/.build-id/%.2s/%s/%s", paths->cache, hex, hex + 2, cached);
	} else {
		*root = index < dirs ? NULL : paths->symfs;
		const char *tree = index < dirs                    ? paths->debug_dirs.at[index]
				   : index == dirs && paths->symfs ? ""
								   : "/usr/lib/debug";
		sj_path(path, "%s/.build-id/%.2s/%s%s", tree, hex, hex + 2, suffix);
	}
	return true;
}
