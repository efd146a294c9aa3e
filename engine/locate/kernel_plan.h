// A plain description of a kernel: the tables to make, and the ranges that they lie at.
#pragma once

#include "engine/locate/kernel_evidence.h"
#include "engine/locate/kernel_files.h"
#include "engine/locate/search_paths.h"

enum sj_kernel_source {
	SJ_FROM_KALLSYMS, // `symbols`, with no file behind them
	SJ_FROM_VMLINUX,  // `symbols`, of `elf`
	SJ_FROM_MODULE,   // `section` of the file with `path` or `build_id`, once it is needed
	SJ_FROM_NOWHERE,  // no symbols, because of `problem`
};

struct sj_kernel_table {
	enum sj_kernel_source source;
	enum symjet_dso_kind kind;
	const char *name, *section;
	const struct sj_symbol *symbols;
	size_t symbol_count;
	struct sj_elf *elf;
	// These two lead to its lines too, whatever the source.
	const char *path; // NULL if no file is known
	struct symjet_build_id build_id;
	const char *problem;
};

struct sj_kernel_range {
	uint64_t start, last;  // runtime addresses
	uint64_t objdump_addr; // of `start`
	size_t table;          // its index
};

// A file that the kernel's symbols were read from, and where `collect` is to put a copy.
struct sj_kernel_origin {
	const char *path, *stored_as; // NULL if there is none
};

struct sj_kernel_plan {
	SJ_VEC(struct sj_kernel_table) tables;
	SJ_VEC(struct sj_kernel_range) ranges; // later ones lie over earlier ones
	struct sj_kernel_origin origins[3];    // kallsyms, vmlinux and notes
	bool is_host; // this machine is shown to run the recorded build, so its vDSO serves too
	bool trusts_paths; // a file here is the one that was loaded, even without a build-id
	char release[SJ_RELEASE_MAX];

	struct sj_symbol *listed; // the symbols of kallsyms, by owner
	struct sj_arena strings;
};

// Fills a zeroed plan, which needs deinit either way, and points into `files` and `evidence`.
// With a recording's `evidence`, which may be NULL, files that the caller did not name are
// searched for. Fails if the files contradict each other, or the recording the caller.
enum symjet_result sj_kernel_plan_init(struct sj_kernel_plan *plan,
				       const struct sj_search_paths *paths,
				       const struct sj_kernel_evidence *evidence,
				       struct sj_kernel_files *files);
void sj_kernel_plan_deinit(struct sj_kernel_plan *plan);
