#include "io/linux/modules.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/hash.h"
#include "base/limits.h"
#include "io/file.h"
#include "io/reader.h"

enum {
	NAME_MAX_BYTES = 256,
	MAX_DEPTH = 16
};

void sj_modules_deinit(struct sj_modules *modules)
{
	free(modules->list.at);
	sj_arena_deinit(&modules->strings);
}

static bool drop_extension(struct sj_text *name)
{
	return sj_text_drop(name, ".ko") || sj_text_drop(name, ".ko.gz") ||
	       sj_text_drop(name, ".ko.xz") || sj_text_drop(name, ".ko.zst");
}

bool sj_is_module_file(const char *path)
{
	struct sj_text name = sj_text_of(path);
	return drop_extension(&name);
}

static const char *bracketed(struct sj_text name, char out[NAME_MAX_BYTES])
{
	sj_text_take(&name, "[");
	sj_text_drop(&name, "]");
	drop_extension(&name);
	char *at = out;
	*at++ = '[';
	for (; name.at < name.end && at < out + NAME_MAX_BYTES - 2; name.at++)
		*at++ = *name.at == '-' ? (char)'_' : *name.at;
	memcpy(at, "]", 2);
	return out;
}

static const char *keep(struct sj_modules *modules, const char *string)
{
	return sj_arena_copy(&modules->strings, string, strlen(string));
}

static enum symjet_result add(struct sj_modules *modules, struct sj_text name,
			      struct sj_module module)
{
	char buffer[NAME_MAX_BYTES];
	if (modules->list.count == SJ_MAX_MAPS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu module sections", SJ_MAX_MAPS);
	SJ_TRY_ALLOC(module.section && (module.name = keep(modules, bracketed(name, buffer))) &&
		     sj_vec_push(&modules->list, module));
	return SYMJET_OK;
}

enum symjet_result sj_modules_add(struct sj_modules *modules, const char *name, uint64_t start,
				  uint64_t size, const struct symjet_build_id *id)
{
	struct sj_module module = {
		.start = start, .size = size, .section = ".text", .build_id = *id};
	SJ_TRY_ALLOC(*name != '/' || (module.path = keep(modules, name)));
	return add(modules, sj_text_of(sj_base_name(name)), module);
}

static enum symjet_result hidden(void)
{
	return sj_fail(SYMJET_INVALID,
		       "the address is zero: kptr_restrict hides it; read it as root");
}

// NAME SIZE REFERENCES USERS STATE ADDRESS [TAINTS]
static enum symjet_result parse_module(void *modules, struct sj_text line)
{
	struct sj_module module = {.section = ".text"};
	struct sj_text name = sj_text_word(&line);
	if (!sj_text_decimal(&line, &module.size) || !sj_text_blanks(&line))
		return SYMJET_BAD_DATA;
	for (int i = 0; i < 3; i++)
		sj_text_word(&line);
	if (!sj_text_hex(&line, &module.start) || (line.at < line.end && !sj_text_blanks(&line)))
		return SYMJET_BAD_DATA;
	return module.start ? add(modules, name, module) : hidden();
}

// .../NAME/sections/SECTION:ADDRESS
static enum symjet_result parse_section(void *context, struct sj_text line)
{
	struct sj_modules *modules = context;
	struct sj_module module = {0};
	const char *middle =
		memmem(line.at, sj_text_length(line), "/sections/", strlen("/sections/"));
	const char *colon = memrchr(line.at, ':', sj_text_length(line));
	if (!middle || !colon || colon < middle)
		return SYMJET_BAD_DATA;
	const char *slash = memrchr(line.at, '/', (size_t)(middle - line.at));
	struct sj_text name = {slash ? slash + 1 : line.at, middle},
		       section = {middle + strlen("/sections/"), colon},
		       addr = {colon + 1, line.end};
	sj_text_blanks(&addr);
	if (!sj_text_hex(&addr, &module.start) || addr.at < addr.end)
		return SYMJET_BAD_DATA;
	if (!module.start)
		return hidden();
	while (sj_text_take(&section, "/"))
		continue;
	// The kernel still lists these after it has freed them for other modules to use.
	struct sj_text freed = section;
	if (sj_text_take(&freed, ".init") || sj_text_take(&freed, ".symtab") ||
	    sj_text_take(&freed, ".strtab"))
		return SYMJET_OK;
	module.section = sj_arena_copy(&modules->strings, section.at, sj_text_length(section));
	return add(modules, name, module);
}

enum symjet_result sj_modules_read(const char *path, struct sj_modules *modules)
{
	return sj_read_rows(NULL, path,
			    "NAME SIZE REFERENCES USERS STATE ADDRESS, as in /proc/modules",
			    parse_module, modules);
}

enum symjet_result sj_module_sections_read(const char *path, struct sj_modules *modules)
{
	return sj_read_rows(NULL, path, "/sys/module/NAME/sections/SECTION:ADDRESS", parse_section,
			    modules);
}

struct walk {
	const char *root;
	struct sj_modules *modules;
	struct sj_map by_name; // a name's hash to its index in `paths` plus one
	SJ_VEC(const char *) paths;
};

static void walk_deinit(struct walk *walk)
{
	sj_map_deinit(&walk->by_name);
	free(walk->paths.at);
}

static void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

// `*directory` stays NULL if it cannot be listed.
static enum symjet_result open_directory(const char *root, const char *path, DIR **directory)
{
	int fd;
	enum symjet_result result = sj_open_in(root, path, O_RDONLY | O_DIRECTORY, &fd);
	if (result != SYMJET_OK)
		return sj_is_passing(result) ? result : SYMJET_OK;
	if ((*directory = fdopendir(fd)))
		return SYMJET_OK;
	close(fd);
	return sj_no_memory();
}

// As for depmod, a module under updates/ overrides the kernel's own. Between any
// other two there is no telling.
static enum symjet_result note_file(struct walk *walk, const char *path)
{
	char name[NAME_MAX_BYTES];
	uint64_t hash = sj_hash_string(bracketed(sj_text_of(sj_base_name(path)), name)),
		 number = sj_map_get(&walk->by_name, hash);
	const char *copy = keep(walk->modules, path);
	SJ_TRY_ALLOC(copy);
	if (!number) {
		SJ_TRY_ALLOC(sj_vec_push(&walk->paths, copy) &&
			     sj_map_set(&walk->by_name, hash, walk->paths.count));
		return SYMJET_OK;
	}
	const char **known = &walk->paths.at[number - 1];
	bool overrides = strstr(path, "/updates/"), overridden = strstr(*known, "/updates/");
	if (overrides != overridden)
		*known = overrides ? copy : *known;
	else if (strncmp(path, *known, (size_t)(sj_base_name(path) - path)) != 0)
		*known = "";
	return SYMJET_OK;
}

static enum symjet_result walk_tree(struct walk *walk, const char *path, int depth)
{
	SJ_AUTO(close_directory) DIR *directory = NULL;
	SJ_AUTO_FREE char *inner = malloc(SJ_PATH_MAX);
	SJ_TRY_ALLOC(inner);
	SJ_TRY(open_directory(walk->root, path, &directory));
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (*entry->d_name == '.' || !*sj_path(inner, "%s/%s", path, entry->d_name))
			continue;
		if (sj_is_module_file(inner))
			SJ_TRY(note_file(walk, inner));
		else if (depth < MAX_DEPTH &&
			 (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
			SJ_TRY(walk_tree(walk, inner, depth + 1));
	}
	return SYMJET_OK;
}

// "" if there is none, or several.
static enum symjet_result only_release(const char *root, char path[SJ_PATH_MAX])
{
	SJ_AUTO(close_directory) DIR *directory = NULL;
	SJ_TRY(open_directory(root, "/lib/modules", &directory));
	size_t count = 0;
	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (*entry->d_name != '.' && entry->d_type != DT_REG && !count++)
			sj_path(path, "/lib/modules/%s", entry->d_name);
	if (count != 1)
		*path = '\0';
	return SYMJET_OK;
}

enum symjet_result sj_modules_find_files(struct sj_modules *modules, const char *root,
					 const char *release)
{
	bool needed = false;
	SJ_EACH (module, &modules->list)
		needed |= !module->path;
	if (!needed)
		return SYMJET_OK;
	char top[SJ_PATH_MAX];
	if (release && *release)
		sj_path(top, "/lib/modules/%s", release);
	else
		SJ_TRY(only_release(root, top));
	SJ_AUTO(walk_deinit) struct walk walk = {.root = root, .modules = modules};
	SJ_TRY(walk_tree(&walk, top, 0));
	SJ_EACH (module, &modules->list) {
		uint64_t number = sj_map_get(&walk.by_name, sj_hash_string(module->name));
		if (!module->path && number && *walk.paths.at[number - 1])
			module->path = walk.paths.at[number - 1];
	}
	return SYMJET_OK;
}
