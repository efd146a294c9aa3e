#include "engine/locate/module_files.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/strings.h"
#include "io/file.h"

enum {
	MAX_DEPTH = 16
};

// The best file so far for one module.
struct choice {
	const char *path; // NULL if there is none
	bool is_update, is_ambiguous;
};

struct walk {
	const char *root;
	struct sj_arena *strings;
	struct sj_strings names; // of the modules that need a file
	struct choice *choices;  // by the number of the name
};

static void walk_deinit(struct walk *walk)
{
	sj_strings_deinit(&walk->names);
	free(walk->choices);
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

static struct choice *choice_for(const struct walk *walk, const char *module)
{
	const struct sj_string *name = sj_strings_find(&walk->names, module, strlen(module));
	return name ? &walk->choices[name->number] : NULL;
}

static bool share_directory(const char *a, const char *b)
{
	size_t length = (size_t)(sj_base_name(a) - a);
	return sj_base_name(b) == b + length && !memcmp(a, b, length);
}

// As for depmod, a module under updates/ overrides the kernel's own. Two files in one
// directory are one module, packed in two ways. Between any other two there is no telling.
static enum symjet_result note_file(struct walk *walk, const char *path)
{
	char name[SJ_MODULE_NAME_MAX];
	struct choice *choice =
		choice_for(walk, sj_module_name(sj_text_of(sj_base_name(path)), name));
	bool is_update = strstr(path, "/updates/");
	if (!choice || (choice->is_update && !is_update))
		return SYMJET_OK;
	if (choice->path && choice->is_update == is_update) {
		choice->is_ambiguous |= !share_directory(path, choice->path);
		if (strcmp(path, choice->path) > 0)
			return SYMJET_OK;
	} else {
		*choice = (struct choice){.is_update = is_update};
	}
	SJ_TRY_ALLOC(choice->path = sj_arena_copy(walk->strings, path, strlen(path)));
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

// Finds the one release's folder in /lib/modules. Gives "" if there is none, or several.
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

enum symjet_result sj_modules_find_files(sj_module_list *modules, const char *root,
					 const char *release, struct sj_arena *strings)
{
	SJ_AUTO(walk_deinit) struct walk walk = {.root = root, .strings = strings};
	SJ_EACH (module, modules)
		SJ_TRY_ALLOC(module->path ||
			     sj_strings_intern(&walk.names, module->name, strlen(module->name)));
	if (!walk.names.list.count)
		return SYMJET_OK;
	SJ_TRY_ALLOC(walk.choices = calloc(walk.names.list.count, sizeof *walk.choices));
	char top[SJ_PATH_MAX];
	if (*release)
		sj_path(top, "/lib/modules/%s", release);
	else
		SJ_TRY(only_release(root, top));
	SJ_TRY(walk_tree(&walk, top, 0));
	SJ_EACH (module, modules) {
		const struct choice *choice = choice_for(&walk, module->name);
		if (!module->path && !choice->is_ambiguous)
			module->path = choice->path;
	}
	return SYMJET_OK;
}
