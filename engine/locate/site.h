// Where one machine's files are to be had. Immutable.
#pragma once

#include "engine/locate/look.h"
#include "engine/locate/search_paths.h"

struct sj_vdso_image {
	const char *path;
	struct sj_elf_header header;
};

struct sj_site {
	struct sj_search_paths paths;
	enum symjet_machine machine;
	SJ_VEC(struct sj_vdso_image) vdsos;
	struct sj_looks *looks;
	struct sj_arena strings;
};

// Borrows `stores` and `looks`. Needs deinit even if it fails.
enum symjet_result sj_site_init(struct sj_site *site, const struct symjet_options *options,
				const struct sj_stores *stores, struct sj_looks *looks);
void sj_site_deinit(struct sj_site *site);
