#include "cli/pprof/placing.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/build_id.h"
#include "base/limits.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define UPPER_HALF ((uint64_t)1 << 63)
#define SECOND UINT64_C(1000000000)
#define YEAR_2000 (946684800 * SECOND)

// Above any real pid, so that no process's JIT files are taken for a mapping's.
#define FIRST_PID ((uint32_t)1 << 30)

void placing_deinit(struct placing *placing)
{
	free(placing->placements);
	free(placing->kernels.at);
	free(placing->modules.at);
	sj_strings_deinit(&placing->paths);
}

// A range that is empty or covers everything, at start and offset 0, says that addresses are
// objdump addresses.
static bool has_fake_range(const struct pprof_mapping *mapping)
{
	return !mapping->start && !mapping->offset &&
	       (!mapping->limit || mapping->limit == UINT64_MAX);
}

// A name that no file can have, being too long or holding a NUL, becomes the empty path.
static enum symjet_result copy_path(struct placing *placing, struct sj_text name, const char **path)
{
	size_t length = sj_text_length(name);
	const struct sj_string *copy =
		sj_strings_intern(&placing->paths, name.at,
				  length >= PATH_MAX || memchr(name.at, '\0', length) ? 0 : length);
	SJ_TRY_ALLOC(copy);
	*path = copy->text;
	return SYMJET_OK;
}

// Some agents write Go's build id, which is text, in hex once more.
static bool parse_id(struct sj_text text, struct symjet_build_id *id)
{
	char decoded[SJ_BUILD_ID_HEX];
	size_t length = sj_text_length(text);
	if (symjet_build_id_parse(text.at, length, id))
		return true;
	if (length % 2 || length / 2 > sizeof decoded)
		return false;
	for (size_t i = 0; i < length / 2; i++) {
		struct symjet_build_id byte;
		if (!symjet_build_id_parse(text.at + 2 * i, 2, &byte))
			return false;
		decoded[i] = (char)byte.bytes[0];
	}
	return memchr(decoded, '/', length / 2) && symjet_build_id_parse(decoded, length / 2, id);
}

static enum symjet_result describe(struct placing *placing, size_t number)
{
	static const struct pprof_mapping none = {0};
	const struct pprof_mapping *mapping =
		number ? &placing->profile->mappings.at[number - 1] : &none;
	struct placement *placement = &placing->placements[number];
	bool is_fake = has_fake_range(mapping);
	placement->pid = FIRST_PID + (uint32_t)number;
	placement->map = (struct symjet_event){.kind = SYMJET_EVENT_MAP,
					       .pid = placement->pid,
					       .start = mapping->start,
					       .length = is_fake ? UINT64_MAX
								 : mapping->limit - mapping->start,
					       .pgoff = mapping->offset,
					       .build_id = &placement->id,
					       .inode = mapping->inode,
					       .flags = is_fake ? SYMJET_MAP_OBJDUMP : 0};
	SJ_TRY(copy_path(placing, number ? mapping->file : sj_text_of(""), &placement->map.path));
	size_t id_length = sj_text_length(mapping->build_id);
	if (!number)
		placement->obstacle = NO_MAPPING;
	else if (!is_fake && mapping->limit <= mapping->start)
		placement->obstacle = OUTSIDE_MAPPING;
	else if (id_length && !parse_id(mapping->build_id, &placement->id))
		placement->obstacle = FOREIGN_ID;
	else if (!id_length && !*placement->map.path)
		placement->obstacle = NAMELESS_MAPPING;
	return SYMJET_OK;
}

static bool is_module(const struct symjet_event *map)
{
	static const char *const endings[] = {".ko", ".ko.gz", ".ko.xz", ".ko.zst"};
	for (size_t i = 0; i < SJ_COUNT(endings); i++)
		if (sj_ends_with(map->path, endings[i]))
			return !(map->flags & SYMJET_MAP_OBJDUMP);
	return map->start >= UPPER_HALF && *map->path == '[' &&
	       !sj_starts_with(map->path, KERNEL_NAME) && strcmp(map->path, "[vsyscall]") != 0 &&
	       strcmp(map->path, "[bpf]") != 0;
}

// vmlinux or vmlinux-6.1.0, but not a program such as vmlinux-to-elf.
static bool is_kernel_file(const char *name)
{
	struct sj_text rest = sj_text_of(name);
	uint64_t version;
	return sj_text_take(&rest, "vmlinux") &&
	       (!sj_text_length(rest) || sj_text_take(&rest, ".") ||
		(sj_text_take(&rest, "-") && sj_text_decimal(&rest, &version)));
}

// A mapping named after the kernel's file is the kernel too: its offset is no file offset.
static bool is_kernel(const struct symjet_event *map)
{
	const char *slash = strrchr(map->path, '/');
	if (*map->path == '[' || map->flags & SYMJET_MAP_OBJDUMP)
		return sj_starts_with(map->path, KERNEL_NAME);
	if (map->start >= UPPER_HALF)
		return slash || !*map->path || sj_starts_with(map->path, "vmlinux");
	return is_kernel_file(slash ? slash + 1 : map->path);
}

static bool is_same_kernel(const struct symjet_event *a, const struct symjet_event *b)
{
	return a->start == b->start && a->length == b->length && a->pgoff == b->pgoff &&
	       !strcmp(a->path, b->path) && sj_build_ids_equal(a->build_id, b->build_id);
}

// A kernel's name may end in a symbol, as in [kernel.kallsyms]_text. The mapping's offset is that
// symbol's address, if it lies in the mapping. Otherwise the symbol was at the mapping's start.
static enum symjet_result place_kernel(struct placing *placing, struct placement *placement)
{
	struct symjet_event kernel = placement->map;
	if (*kernel.path != '[')
		kernel.path = KERNEL_NAME;
	if (kernel.pgoff < UPPER_HALF || kernel.pgoff - kernel.start >= kernel.length)
		kernel.pgoff = kernel.start;
	placement->pid = SYMJET_KERNEL_PID;
	while (placement->round < placing->kernels.count &&
	       !is_same_kernel(&placing->kernels.at[placement->round], &kernel))
		placement->round++;
	if (placement->round == SJ_MAX_PROFILE_KERNELS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %d kernels", SJ_MAX_PROFILE_KERNELS);
	if (placement->round == placing->kernels.count)
		SJ_TRY_ALLOC(sj_vec_push(&placing->kernels, kernel));
	return SYMJET_OK;
}

// If the profile has several kernels, nothing tells which one a module was in. The module is then
// mapped like any file, which can name only its .text.
static enum symjet_result place_module(struct placing *placing, struct placement *placement)
{
	if (placement->map.pgoff || !placement->map.start) {
		placement->obstacle = UNPLACED_MODULE;
	} else if (placing->kernels.count > 1) {
		placement->map.flags |= SYMJET_MAP_OBJDUMP;
	} else {
		placement->pid = SYMJET_KERNEL_PID;
		SJ_TRY_ALLOC(sj_vec_push(&placing->modules, placement->map));
	}
	return SYMJET_OK;
}

static enum symjet_result place_kernels_and_modules(struct placing *placing)
{
	struct placement *first = placing->placements,
			 *end = first + placing->profile->mappings.count + 1;
	for (struct placement *at = first; at < end; at++)
		if (!at->obstacle && !is_module(&at->map) && is_kernel(&at->map))
			SJ_TRY(place_kernel(placing, at));
	for (struct placement *at = first; at < end; at++)
		if (!at->obstacle && is_module(&at->map))
			SJ_TRY(place_module(placing, at));
	placing->rounds = SJ_MAX((unsigned)placing->kernels.count, 1);
	return SYMJET_OK;
}

// The program's placement: that of the first mapping. In a profile without mappings, it is the
// placement that all locations share.
static const struct placement *program_of(const struct placing *placing)
{
	return placing->placements + !!placing->profile->mappings.count;
}

// Whether the mapping is of the file that --elf names. If the mapping has a GNU build-id, that
// decides. Otherwise --elf is taken to be the profile's program.
static bool is_of_elf(const struct placing *placing, const struct placement *placement,
		      const struct symjet_build_id *elf_id)
{
	const struct placement *program = program_of(placing);
	if (is_kernel(&placement->map) || is_module(&placement->map) ||
	    placement->obstacle == OUTSIDE_MAPPING)
		return false;
	if (placement->id.length)
		return sj_id_kind(&placement->id) == SJ_GNU_ID
			       ? sj_build_id_matches(&placement->id, elf_id)
			       : sj_build_ids_equal(&placement->id, &program->id);
	return placement == program ||
	       (*program->map.path && placement->map.path == program->map.path);
}

static enum symjet_result place_elf(struct placing *placing, uint32_t dso)
{
	struct symjet_dso_info info = {.size = sizeof info};
	SJ_TRY(symjet_dso_info(placing->engine, dso, &info));
	const struct symjet_build_id *program_id = &program_of(placing)->id;
	uint32_t checked = dso; // the DSO, checked against the program's Go build id if any
	if (sj_id_kind(program_id) == SJ_GO_ID)
		SJ_TRY(symjet_dso_open(placing->engine, placing->options->elf, program_id,
				       &checked));
	bool is_used = false;
	for (size_t i = 0; i <= placing->profile->mappings.count; i++) {
		struct placement *placement = &placing->placements[i];
		if (is_of_elf(placing, placement, &info.build_id)) {
			placement->map.dso = sj_id_kind(&placement->id) == SJ_GO_ID ? checked : dso;
			placement->obstacle = NO_OBSTACLE;
			is_used = true;
		}
	}
	return is_used ? SYMJET_OK
		       : sj_fail(SYMJET_BAD_DATA,
				 "no mapping of a program or library has the build-id of %s",
				 placing->options->elf);
}

// Without a build-id, a date is the only sign that a file has been rebuilt. `cp -p` and tar set
// its mtime back, but not its ctime. Some profilers count time from boot, or in whole seconds.
static bool is_changed_since(const struct pprof *profile, const char *path)
{
	struct stat status;
	if (profile->time < YEAR_2000 || profile->time > INT64_MAX ||
	    profile->duration > INT64_MAX - SECOND || stat(path, &status))
		return false;
	uint64_t end = profile->time + profile->duration + (profile->time % SECOND ? 0 : SECOND);
	return (uint64_t)status.st_ctim.tv_sec * SECOND + (uint64_t)status.st_ctim.tv_nsec > end;
}

static enum symjet_result add_processes(struct placing *placing, const bool *is_wanted)
{
	SJ_AUTO_VEC(struct symjet_event) maps = {0};
	for (size_t i = 0; i <= placing->profile->mappings.count; i++) {
		const struct placement *placement = &placing->placements[i];
		struct symjet_event map = placement->map;
		if (!is_wanted[i] || placement->obstacle || placement->pid == SYMJET_KERNEL_PID)
			continue;
		if (!map.dso && !placement->id.length && !placing->options->symfs &&
		    is_changed_since(placing->profile, map.path))
			map.flags |= SYMJET_MAP_REPLACED;
		SJ_TRY_ALLOC(sj_vec_push(&maps, map));
	}
	return symjet_update(placing->engine, maps.at, maps.count);
}

enum symjet_result placing_init(struct placing *placing, struct symjet_engine *engine,
				const struct options *options, const struct pprof *profile,
				uint32_t elf, const bool *is_wanted)
{
	*placing = (struct placing){.engine = engine, .options = options, .profile = profile};
	SJ_TRY_ALLOC(placing->placements =
			     calloc(profile->mappings.count + 1, sizeof *placing->placements));
	for (size_t i = 0; i <= profile->mappings.count; i++)
		SJ_TRY(describe(placing, i));
	SJ_TRY(place_kernels_and_modules(placing));
	if (elf)
		SJ_TRY(place_elf(placing, elf));
	return add_processes(placing, is_wanted);
}

enum symjet_result placing_add_kernel(struct placing *placing, unsigned round)
{
	// `modules` is empty unless this is the only round, so it can take the kernel's map too.
	if (placing->kernels.count)
		SJ_TRY_ALLOC(sj_vec_push(&placing->modules, placing->kernels.at[round]));
	struct symjet_kernel kernel = placing->options->kernel;
	kernel.maps = placing->modules.at;
	kernel.map_count = placing->modules.count;
	placing->modules.count = 0;
	enum symjet_result result = symjet_add_kernel(placing->engine, &kernel);
	if (result != SYMJET_BAD_DATA || placing->rounds == 1)
		return result;
	for (size_t i = 0; i <= placing->profile->mappings.count; i++) {
		struct placement *placement = &placing->placements[i];
		if (placement->pid == SYMJET_KERNEL_PID && placement->round == round)
			placement->obstacle = OTHER_KERNEL;
	}
	return SYMJET_OK;
}

enum obstacle placing_obstacle(const struct placing *placing, const struct pprof_location *location)
{
	const struct placement *placement = &placing->placements[location->mapping];
	if (placement->obstacle)
		return placement->obstacle;
	// An address of 0 is one that was left out.
	return location->addr && location->addr - placement->map.start < placement->map.length
		       ? NO_OBSTACLE
		       : OUTSIDE_MAPPING;
}
