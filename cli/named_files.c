#include "cli/named_files.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>

// A file is loaded at a page's start, so these bits of an address are the same at run time.
#define PAGE_BITS 0xfff

struct named_file {
	uint32_t dso;
	struct symbol_starts symbols;
};

void named_files_deinit(struct named_files *files)
{
	SJ_EACH (file, &files->files)
		symbol_starts_deinit(&file->symbols);
	free(files->files.at);
	sj_strings_deinit(&files->keys);
	free(files->key.at);
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

// Finds `path` under `root`. An absolute link there is followed inside `root`, and not to this
// host's file of that name. False if there is no file.
static bool find_in_tree(const char *root, const char *path, char found[PATH_MAX])
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
	SJ_AUTO_CLOSE int tree = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	SJ_AUTO_CLOSE int fd = (int)syscall(SYS_openat2, tree, path, &how, sizeof how);
	char link[32];
	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	return fd >= 0 && realpath(link, found);
}

static enum symjet_result open_file(const struct named_files *files, const char *path,
				    struct sj_text hex, uint32_t *dso)
{
	const struct options *options = files->options;
	struct symjet_build_id id;
	bool has_id = hex.at && symjet_build_id_parse(hex.at, sj_text_length(hex), &id);
	char found[PATH_MAX];
	*dso = 0;
	if (options->elf && !strcmp(base_name(options->elf), base_name(path)))
		path = options->elf;
	else if (options->symfs)
		path = find_in_tree(options->symfs, path, found) ? found : NULL;
	return path || has_id ? symjet_dso_open(files->engine, path, has_id ? &id : NULL, dso)
			      : SYMJET_OK;
}

static enum symjet_result find_file(struct named_files *files, const struct address_line *line,
				    struct named_file **file)
{
	sj_bytes *key = &files->key;
	key->count = 0;
	SJ_TRY_ALLOC(sj_bytes_append(key, line->file.at, sj_text_length(line->file)) &&
		     sj_vec_push(key, '\0') &&
		     sj_bytes_append(key, line->build_id.at, sj_text_length(line->build_id)));
	const struct sj_string *known = sj_strings_find(&files->keys, key->at, key->count);
	if (!known) {
		uint32_t dso;
		SJ_TRY(open_file(files, key->at, line->build_id, &dso));
		SJ_TRY_ALLOC(sj_vec_reserve(&files->files, 1) &&
			     (known = sj_strings_intern(&files->keys, key->at, key->count)));
		files->files.at[files->files.count++] = (struct named_file){.dso = dso};
	}
	*file = &files->files.at[known->number];
	return SYMJET_OK;
}

static enum symjet_result place(struct named_files *files, struct address_line *line, uint32_t *dso)
{
	struct named_file *file;
	SJ_TRY(find_file(files, line, &file));
	if (!(*dso = file->dso))
		line->fault = "its file is not under --symfs";
	if (!*dso || line->symbol.at == line->symbol.end)
		return SYMJET_OK;
	// Versions of a symbol share its name, and the address tells them apart.
	struct wanted_symbol wanted = {line->symbol.at, sj_text_length(line->symbol), PAGE_BITS,
				       line->runtime_addr - line->addr};
	struct symjet_dso_info info = {.size = sizeof info};
	uint64_t start;
	SJ_TRY(symbol_starts_find(&file->symbols, files->engine, *dso, wanted, &start));
	if (start != SYMJET_NO_OFFSET) {
		line->addr += start;
		return SYMJET_OK;
	}
	// If the file is missing, the row will say so.
	SJ_TRY(symjet_dso_info(files->engine, *dso, &info));
	if (!info.status)
		line->fault = "its file has no such symbol there, and must be another build";
	return SYMJET_OK;
}

enum symjet_result named_files_place(struct named_files *files, struct address_line *line,
				     uint32_t *dso)
{
	pthread_mutex_lock(&files->lock);
	enum symjet_result result = place(files, line, dso);
	pthread_mutex_unlock(&files->lock);
	return result;
}
