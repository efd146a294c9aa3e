// Where kernel modules were loaded.
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"

// What says where a module is. The first two give its load address.
enum sj_module_source {
	SJ_MODULE_RECORDED, // a recording's MMAP
	SJ_MODULE_LISTED,   // /proc/modules
	SJ_MODULE_SECTION,  // /sys/module/NAME/sections
};

// One section of one module. A module's load address is that of its .text.
struct sj_module {
	enum sj_module_source source;
	uint64_t start;
	uint64_t size;    // the whole module's, which only bounds the section; 0 if unknown
	const char *name; // "[name]", with _ for -
	const char *section;
	const char *path; // NULL if unknown
	struct symjet_build_id build_id;
};

typedef SJ_VEC(struct sj_module) sj_module_list;

struct sj_modules {
	sj_module_list list;
	struct sj_arena strings;
};

void sj_modules_deinit(struct sj_modules *modules);

// Adds a recorded module. `name` is its name, "[name]" or the path of its file.
enum symjet_result sj_modules_add(struct sj_modules *modules, const char *name, uint64_t start,
				  uint64_t size, const struct symjet_build_id *id);

// Append from /proc/modules, and from `grep -r . /sys/module/*/sections/`.
enum symjet_result sj_modules_read(const char *path, struct sj_modules *modules);
enum symjet_result sj_module_sections_read(const char *path, struct sj_modules *modules);

// Spells a module's name, "[name]" or file name as struct sj_module does.
#define SJ_MODULE_NAME_MAX 256
const char *sj_module_name(struct sj_text name, char out[SJ_MODULE_NAME_MAX]);

// Whether a file is named as a module is: .ko, perhaps compressed.
bool sj_is_module_file(const char *path);
