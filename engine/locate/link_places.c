#include "engine/locate/link_places.h"

#include <fcntl.h>

#include "base/text.h"
#include "engine/locate/evidence.h"
#include "io/file.h"

struct place {
	const char *root, *path;
};

struct link_places {
	struct sj_dwarf_places places;
	struct sj_search_paths paths;
	struct symjet_build_id id;
	const struct sj_elf *alt;
	// Links are relative to these: the file with the DWARF, as found and as it really is, and
	// the one that was mapped.
	struct place files[3];
	SJ_VEC(const char *) roots; // for absolute paths; NULL is this machine's
	struct sj_arena strings;
};

// Counts down to the place that is asked for.
struct choice {
	size_t left;
	const char *root;
	char path[SJ_PATH_MAX];
};

// Whether the place that was just written to `path` is the one asked for. If not, counts it.
static bool is_chosen(struct choice *choice, const char *root, const char *path)
{
	choice->root = root;
	return *path && !choice->left--;
}

static const char *suffix_of(const struct sj_dwarf_link *link)
{
	return link->kind == SJ_LINK_ALT ? ".debug" : link->kind == SJ_LINK_DWO ? ".dwo" : ".dwp";
}

// A .dwo's own id may not cover its lines, so two builds can have different files with one id.
static struct symjet_build_id id_in_stores(const struct symjet_build_id *main,
					   const struct sj_dwarf_link *link)
{
	struct symjet_build_id id = link->kind == SJ_LINK_DWP ? *main : link->id;
	for (size_t i = 0; link->kind == SJ_LINK_DWO && i < SJ_MIN(main->length, 8); i++)
		id.bytes[id.length++] = main->bytes[i];
	return id;
}

static bool choose_in_stores(const struct link_places *all, const struct sj_dwarf_link *link,
			     struct choice *choice)
{
	struct symjet_build_id id = id_in_stores(&all->id, link);
	return sj_build_id_place(&all->paths, &id, suffix_of(link), suffix_of(link) + 1,
				 choice->left, &choice->root, choice->path);
}

static bool choose_package(const struct link_places *all, struct choice *choice)
{
	for (size_t i = 0; i < SJ_COUNT(all->files); i++)
		if (*all->files[i].path &&
		    is_chosen(choice, all->files[i].root,
			      sj_path(choice->path, "%s.dwp", all->files[i].path)))
			return true;
	return false;
}

static bool choose_as_named(const struct link_places *all, const char *named, struct choice *choice)
{
	for (size_t i = 0; *named == '/' && i < all->roots.count; i++)
		if (is_chosen(choice, all->roots.at[i], sj_path(choice->path, "%s", named)))
			return true;
	const char *in_tree = sj_path_under("/usr/lib/debug", named);
	SJ_EACH (tree, &all->paths.stores->debug_dirs)
		if (is_chosen(choice, *tree,
			      sj_path(choice->path, "%s", in_tree ? in_tree : named)))
			return true;
	return false;
}

static bool choose_beside_files(const struct link_places *all, const char *name,
				struct choice *choice)
{
	for (size_t i = 0; *name != '/' && i < SJ_COUNT(all->files); i++) {
		const char *file = all->files[i].path;
		if (*file && is_chosen(choice, all->files[i].root,
				       sj_path(choice->path, "%.*s%s",
					       (int)(sj_base_name(file) - file), file, name)))
			return true;
	}
	return false;
}

// A build directory may have moved, or its files may have been gathered beside the program.
static bool choose_by_path(const struct link_places *all, const struct sj_dwarf_link *link,
			   struct choice *choice)
{
	char whole[SJ_PATH_MAX];
	const char *path = link->path;
	bool has_directory = *link->directory && *path != '/';
	sj_path(whole, "%s%s%s", has_directory ? link->directory : "", has_directory ? "/" : "",
		path);
	return choose_as_named(all, whole, choice) ||
	       (has_directory && choose_beside_files(all, whole, choice)) ||
	       choose_beside_files(all, path, choice) ||
	       (strchr(path, '/') && choose_beside_files(all, sj_base_name(path), choice));
}

static enum symjet_result open_place(const struct sj_dwarf_places *places,
				     const struct sj_dwarf_link *link, size_t index,
				     struct sj_elf **elf)
{
	const struct link_places *all = SJ_CONTAINER(places, struct link_places, places);
	struct choice choice = {.left = index};
	enum symjet_result result;
	if (link->kind == SJ_LINK_ALT && all->alt && !choice.left--) {
		int fd = fcntl(all->alt->fd, F_DUPFD_CLOEXEC, 0);
		result = fd < 0 ? sj_fail_errno(errno, all->alt->name)
				: sj_elf_from_fd(all->alt->name, fd, elf);
	} else if ((link->kind == SJ_LINK_DWP ? choose_package(all, &choice)
					      : choose_by_path(all, link, &choice)) ||
		   choose_in_stores(all, link, &choice)) {
		result = sj_elf_open(choice.root, choice.path, elf);
	} else {
		return SYMJET_NOT_FOUND;
	}
	return sj_is_passing(result) ? result : SYMJET_OK;
}

static void destroy(struct sj_dwarf_places *places)
{
	struct link_places *all = SJ_CONTAINER(places, struct link_places, places);
	free(all->roots.at);
	sj_arena_deinit(&all->strings);
	free(all);
}

static bool keep(struct link_places *all, const char *text, const char **copy)
{
	return (*copy = sj_arena_copy(&all->strings, text, strlen(text)));
}

static bool fill(struct link_places *all, const struct sj_wanted *wanted, const struct sj_elf *elf)
{
	const struct sj_claim *claim = wanted->claim;
	char path[SJ_PATH_MAX];
	if (*claim->symfs && !keep(all, claim->symfs, &all->paths.symfs))
		return false;
	const char *symfs = all->paths.symfs, *inside = sj_path_under(symfs, elf->name), *process;
	all->files[0].root = inside ? symfs : NULL;
	all->files[2].root = sj_claim_root(claim) ? symfs : NULL;
	if (!keep(all, inside ? inside : elf->name, &all->files[0].path) ||
	    !keep(all,
		  !inside && realpath(elf->name, path) && strcmp(path, elf->name) != 0 ? path : "",
		  &all->files[1].path))
		return false;
	sj_path_undeleted(claim->path, path);
	if (!keep(all, strcmp(path, all->files[0].path) ? path : "", &all->files[2].path) ||
	    (symfs && !sj_vec_push(&all->roots, symfs)) ||
	    (!inside && !sj_vec_push(&all->roots, NULL)))
		return false;
	uint32_t pid = wanted->hints.live_maps[0].pid;
	return !pid || (keep(all, sj_process_root(path, pid), &process) &&
			sj_vec_push(&all->roots, process));
}

enum symjet_result sj_link_places_create(const struct sj_wanted *wanted, const struct sj_elf *elf,
					 const struct sj_elf *alt, struct sj_dwarf_places **places)
{
	struct link_places *all = malloc(sizeof *all);
	SJ_TRY_ALLOC(all);
	*all = (struct link_places){.places = {open_place, destroy},
				    .paths.stores = wanted->stores,
				    .id = elf->header.build_id,
				    .alt = alt};
	if (!fill(all, wanted, elf)) {
		destroy(&all->places);
		return sj_no_memory();
	}
	*places = &all->places;
	return SYMJET_OK;
}

const char *sj_link_stored_as(const struct sj_claim *claim, const struct sj_elf *elf,
			      const struct sj_dwarf_link *link, char *path)
{
	struct symjet_build_id id = id_in_stores(&elf->header.build_id, link);
	return id.length ? sj_build_id_path(path, "", &id, suffix_of(link))
			 : sj_path(path, "%s.dwp", claim->path);
}
