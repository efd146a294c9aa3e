// Where kernel modules were loaded, and where their files are.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

// One section of one module. A module's load address is that of its .text.
struct sj_module {
	uint64_t start;
	uint64_t size;    // the whole module's, which only bounds the section; 0 if unknown
	const char *name; // "[name]", with _ for -
	const char *section;
	const char *path; // NULL if unknown
	struct symjet_build_id build_id;
};

struct sj_modules {
	SJ_VEC(struct sj_module) list;
	struct sj_arena strings;
};

void sj_modules_deinit(struct sj_modules *modules);

// Adds a module's .text. `name` is its name, "[name]" or the path of its file.
enum symjet_result sj_modules_add(struct sj_modules *modules, const char *name, uint64_t start,
				  uint64_t size, const struct symjet_build_id *id);

// Append from /proc/modules, and from `grep -r . /sys/module/*/sections/`.
enum symjet_result sj_modules_read(const char *path, struct sj_modules *modules);
enum symjet_result sj_module_sections_read(const char *path, struct sj_modules *modules);

// Fills in unknown paths from /lib/modules/RELEASE under `root`, which may be
// NULL. Without `release`, there must be only one.
enum symjet_result sj_modules_find_files(struct sj_modules *modules, const char *root,
					 const char *release);

// Whether a file is named as a module is: .ko, perhaps compressed.
bool sj_is_module_file(const char *path);
