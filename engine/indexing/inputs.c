#include "engine/indexing/inputs.h"

#include <dirent.h>
#include <stdio.h>

#include "engine/locate/alias.h"
#include "io/elf/elf.h"
#include "io/file.h"
#include "io/linux/modules.h"

typedef SJ_VEC(struct sj_input) folders;

void sj_inputs_deinit(struct sj_inputs *inputs)
{
	free(inputs->list.at);
	sj_arena_deinit(&inputs->strings);
}

static enum symjet_result add(struct sj_inputs *inputs, struct sj_input input)
{
	SJ_TRY_ALLOC(input.path = sj_arena_copy(&inputs->strings, input.path, strlen(input.path)));
	if (input.problem)
		SJ_TRY_ALLOC(input.problem = sj_arena_copy(&inputs->strings, input.problem,
							   strlen(input.problem)));
	SJ_TRY_ALLOC(sj_vec_push(&inputs->list, input));
	return SYMJET_OK;
}

// Leaves `*elf` NULL for a file in a folder that is neither ELF nor a module. Most files there are
// of other kinds, and a compressed one is not worth inflating.
static enum symjet_result open_file(const struct sj_input *input, struct sj_elf **elf)
{
	SJ_AUTO_CLOSE int fd = -1;
	struct stat status;
	char magic[SELFMAG] = {0};
	SJ_TRY(sj_open_regular(NULL, input->path, &fd, &status));
	SJ_TRY(sj_read_at(fd, input->path, 0, magic, SJ_MIN(sizeof magic, (size_t)status.st_size)));
	if (!input->is_named && memcmp(magic, ELFMAG, SELFMAG) != 0 &&
	    !sj_is_module_file(input->path))
		return SYMJET_OK;
	int taken = fd;
	fd = -1;
	return sj_elf_from_fd(input->path, taken, elf);
}

static enum symjet_result add_file(struct sj_inputs *inputs, struct sj_input input,
				   const struct symjet_build_id *id)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	enum symjet_result result = open_file(&input, &elf);
	if (sj_is_passing(result) || (!result && !elf))
		return result;
	struct symjet_build_id go_id = {0};
	if (!result && !elf->stored && sj_is_passing(result = sj_go_id_of(elf, &go_id)))
		return result;
	if (!id && go_id.length && !elf->header.build_id.length)
		id = &go_id;
	if (!result && id && sj_id_kind(id) == SJ_GO_ID && !sj_build_ids_equal(id, &go_id))
		result = sj_fail(SYMJET_BAD_DATA, "%s: does not have that Go build id", input.path);
	else if (!result && elf->stored)
		result = sj_fail(SYMJET_BAD_DATA, "%s: is an index already", input.path);
	else if (!result && !id && !elf->header.build_id.length)
		result = sj_fail(SYMJET_BAD_DATA, "%s: has no build-id to be found by", input.path);
	if (result != SYMJET_OK) {
		input.problem = symjet_last_error();
		return add(inputs, input);
	}
	input.id = id ? *id : elf->header.build_id;
	input.gnu_id = elf->header.build_id;
	input.is_debug = elf->is_debug;
	input.merit = 2U * elf->has_dwarf + elf->has_symtab;
	return add(inputs, input);
}

// With `errno` as the reason.
static enum symjet_result add_unreadable(struct sj_inputs *inputs, struct sj_input input)
{
	enum symjet_result result = sj_fail_errno(errno, input.path);
	input.problem = symjet_last_error();
	return sj_is_passing(result) ? result : add(inputs, input);
}

static void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

// A link to a file is followed, as in a .build-id tree. A link to a folder is not, since it could
// lead in a circle.
static enum symjet_result add_entry(struct sj_inputs *inputs, const char *path, folders *later)
{
	struct stat status;
	if (!lstat(path, &status) && S_ISDIR(status.st_mode)) {
		SJ_TRY_ALLOC(path = sj_arena_copy(&inputs->strings, path, strlen(path)));
		SJ_TRY_ALLOC(sj_vec_push(later, (struct sj_input){.path = path}));
		return SYMJET_OK;
	}
	return !stat(path, &status) && S_ISREG(status.st_mode)
		       ? add_file(inputs, (struct sj_input){.path = path}, NULL)
		       : SYMJET_OK;
}

static enum symjet_result add_folder(struct sj_inputs *inputs, struct sj_input input,
				     folders *later)
{
	SJ_AUTO(close_folder) DIR *folder = opendir(input.path);
	const char *slash = input.path[strlen(input.path) - 1] == '/' ? "" : "/";
	for (const struct dirent *entry; folder && (errno = 0, entry = readdir(folder));) {
		char path[SJ_PATH_MAX + sizeof entry->d_name + 1];
		snprintf(path, sizeof path, "%s%s%s", input.path, slash, entry->d_name);
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			SJ_TRY(add_entry(inputs, path, later));
	}
	return errno ? add_unreadable(inputs, input) : SYMJET_OK;
}

// fts_open() is not used, because it crashes when memory runs out.
static enum symjet_result add_tree(struct sj_inputs *inputs, const char *path,
				   const struct symjet_build_id *id)
{
	struct sj_input input = {.path = path, .is_named = true};
	struct stat status;
	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		return add_file(inputs, input, id);
	if (id)
		return sj_fail(SYMJET_INVALID, "%s: an id is for one file, not for a folder", path);
	SJ_AUTO_FREE folders later = {0};
	SJ_TRY(add_folder(inputs, input, &later));
	while (later.count)
		SJ_TRY(add_folder(inputs, later.at[--later.count], &later));
	return SYMJET_OK;
}

// Sorts files by build. The result does not depend on the order in which they were named or listed.
static int by_build(const void *left, const void *right)
{
	const struct sj_input *a = left, *b = right;
	int order = SJ_ORDER(a->id.length, b->id.length);
	order = order ? order : memcmp(a->id.bytes, b->id.bytes, a->id.length);
	order = order ? order : SJ_ORDER(a->is_debug, b->is_debug);
	order = order ? order : SJ_ORDER(b->merit, a->merit);
	return order ? order : strcmp(a->path, b->path);
}

static enum symjet_result check_one_build(const struct sj_inputs *inputs)
{
	const struct sj_input *first = NULL;
	SJ_EACH (input, &inputs->list) {
		if (!input->gnu_id.length)
			continue;
		first = first ? first : input;
		if (!sj_build_ids_equal(&first->gnu_id, &input->gnu_id))
			return sj_fail(SYMJET_INVALID,
				       "%s and %s are of two builds, and cannot share an id",
				       first->path, input->path);
	}
	return SYMJET_OK;
}

enum symjet_result sj_inputs_init(struct sj_inputs *inputs, const struct symjet_indexing *indexing)
{
	for (const char *const *path = indexing->paths; *path; path++)
		SJ_TRY(add_tree(inputs, *path, indexing->id));
	sj_vec_sort(&inputs->list, by_build);
	return indexing->id ? check_one_build(inputs) : SYMJET_OK;
}

struct sj_input_build sj_inputs_next(const struct sj_inputs *inputs, size_t *next)
{
	struct sj_input_build build = {.main = &inputs->list.at[(*next)++]};
	for (; !build.main->problem && *next < inputs->list.count &&
	       sj_build_ids_equal(&inputs->list.at[*next].id, &build.main->id);
	     ++*next)
		if (!build.other || inputs->list.at[*next].merit > build.other->merit)
			build.other = &inputs->list.at[*next];
	return build;
}
