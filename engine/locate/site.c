#include "engine/locate/site.h"

#include <fcntl.h>

#include "io/file.h"

void sj_site_deinit(struct sj_site *site)
{
	free(site->vdsos.at);
	sj_arena_deinit(&site->strings);
}

static const char *keep(struct sj_site *site, const char *path)
{
	return sj_arena_copy(&site->strings, path, strlen(path));
}

enum symjet_result sj_site_init(struct sj_site *site, const struct symjet_options *options,
				const struct sj_stores *stores, struct sj_looks *looks)
{
	*site = (struct sj_site){
		.paths.stores = stores, .machine = options->machine, .looks = looks};
	if (options->symfs) {
		SJ_AUTO_CLOSE int fd = -1;
		SJ_TRY(sj_open_in(options->symfs, "/", O_PATH | O_DIRECTORY, &fd));
		SJ_TRY_ALLOC(site->paths.symfs = keep(site, options->symfs));
	}
	for (const char *const *path = options->vdsos; path && *path; path++) {
		SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
		SJ_TRY(sj_elf_open(NULL, *path, &elf));
		struct sj_vdso_image image = {keep(site, *path), elf->header};
		SJ_TRY_ALLOC(image.path && sj_vec_push(&site->vdsos, image));
	}
	return SYMJET_OK;
}
