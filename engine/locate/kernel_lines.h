// The DWARF of a part of the kernel whose symbols are at hand. If kallsyms gave those, its file
// has yet to be found, and its sections placed where the symbols are.
#pragma once

#include "engine/locate/collection.h"
#include "index/table.h"

// No string is NULL.
struct sj_kernel_part {
	enum symjet_dso_kind kind;
	const char *name, *symfs, *release;
	struct sj_watcher *watcher;
	const char *path; // of its file, if that is known
	struct symjet_build_id build_id;
	uint64_t stamp;    // of the vmlinux that gave the symbols; 0 if kallsyms did
	bool trusts_paths; // a module's file here is the one that was loaded
};

// Finds the code of the vmlinux that gave a part its symbols, as `files->found.main`.
enum symjet_result sj_find_vmlinux_again(const struct sj_kernel_part *part,
					 const struct sj_stores *stores,
					 struct sj_line_files *files);

// For a part whose vmlinux has no path.
enum symjet_result sj_collect_supplied_vmlinux(const struct sj_kernel_part *part,
					       const struct sj_stores *stores,
					       const struct sj_collector *collector);

// As sj_find_line_files().
enum symjet_result sj_find_kernel_lines(const struct sj_kernel_part *part,
					const struct sj_stores *stores,
					const struct sj_table *symbols,
					struct sj_line_files *files);
