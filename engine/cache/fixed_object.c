#include "engine/cache/fixed_object.h"

#include <stdio.h>

#include "base/text.h"
#include "engine/cache/binding.h"
#include "engine/cache/call_sites.h"
#include "engine/cache/objects.h"
#include "engine/locate/kernel_lines.h"
#include "engine/sync/threads.h"
#include "io/elf/build_symbols.h"
#include "io/file.h"

struct sj_origins {
	atomic_uint refs;
	const char *symfs, *release;
	bool trusts_paths;
	struct sj_kernel_origin files[3];
	struct sj_arena strings;
	pthread_mutex_t lock; // guards `collected_to`, and is held while files are copied
	char collected_to[SJ_PATH_MAX];
};

struct fixed_object {
	struct sj_object object;
	struct sj_origins *origins;
	struct sj_kernel_part part;
	const char *problem;
	char text[];
};

static bool keep(struct sj_origins *origins, const char *text, const char **copy)
{
	return !text || (*copy = sj_arena_copy(&origins->strings, text, strlen(text)));
}

enum symjet_result sj_origins_create(const struct sj_kernel_plan *plan, const char *symfs,
				     struct sj_origins **out)
{
	SJ_AUTO(sj_origins_release) struct sj_origins *origins = calloc(1, sizeof *origins);
	SJ_TRY_ALLOC(origins);
	atomic_init(&origins->refs, 1);
	pthread_mutex_init(&origins->lock, NULL);
	SJ_TRY_ALLOC(keep(origins, symfs, &origins->symfs) &&
		     keep(origins, plan->release, &origins->release));
	origins->trusts_paths = plan->trusts_paths;
	for (size_t i = 0; i < SJ_COUNT(origins->files); i++)
		SJ_TRY_ALLOC(
			keep(origins, plan->origins[i].path, &origins->files[i].path) &&
			keep(origins, plan->origins[i].stored_as, &origins->files[i].stored_as));
	*out = SJ_TAKE(origins);
	return SYMJET_OK;
}

void sj_origins_release(struct sj_origins **pointer)
{
	struct sj_origins *origins = SJ_TAKE(*pointer);
	if (!origins || --origins->refs)
		return;
	sj_arena_deinit(&origins->strings);
	free(origins);
}

static enum symjet_result collect_origins(struct sj_origins *origins,
					  const struct sj_collector *collector)
{
	const char *directory = collector->to.directory;
	SJ_LOCKED(&origins->lock);
	bool were_copied = !strcmp(origins->collected_to, directory);
	for (size_t i = 0; i < SJ_COUNT(origins->files); i++) {
		const struct sj_kernel_origin *file = &origins->files[i];
		struct stat status;
		if (!file->path ||
		    (were_copied && !sj_stat_in(directory, file->stored_as, &status)))
			continue;
		bool has_build_id = sj_starts_with(file->stored_as, "/.build-id/");
		SJ_TRY(sj_collect_secret(collector, origins->symfs, file->path, file->stored_as,
					 has_build_id ? SJ_CLASH_REPLACE : SJ_CLASH_EXTEND));
	}
	sj_path(origins->collected_to, "%s", directory);
	return SYMJET_OK;
}

static struct fixed_object *fixed_of(const struct sj_object *object)
{
	return SJ_CONTAINER(object, struct fixed_object, object);
}

static enum symjet_result find_lines(struct sj_object *object, const struct sj_table *symbols,
				     struct sj_line_files *files)
{
	const struct fixed_object *fixed = fixed_of(object);
	return fixed->origins && object->kind != SYMJET_DSO_BPF
		       ? sj_find_kernel_lines(&fixed->part, &object->cache->stores, symbols, files)
		       : SYMJET_OK;
}

static enum symjet_result open_instructions(struct sj_object *object,
					    struct sj_instructions *instructions)
{
	SJ_AUTO(sj_line_files_deinit) struct sj_line_files files = {0};
	SJ_TRY(sj_find_vmlinux_again(&fixed_of(object)->part, &object->cache->stores, &files));
	return sj_open_found_instructions(&files.found, ".text", instructions);
}

static enum symjet_result collect(struct sj_object *object, const struct sj_collector *collector)
{
	struct fixed_object *fixed = fixed_of(object);
	const struct sj_binding *binding = object->binding;
	if (!binding) {
		sj_collect_nothing(collector, object->name, SYMJET_NO_FILE, fixed->problem);
		return SYMJET_OK;
	}
	if (fixed->origins)
		SJ_TRY(collect_origins(fixed->origins, collector));
	if (fixed->part.stamp && !*fixed->part.path)
		SJ_TRY(sj_collect_supplied_vmlinux(&fixed->part, &object->cache->stores,
						   collector));
	if (collector->to.names_only)
		return SYMJET_OK;
	SJ_AUTO(sj_line_files_deinit) struct sj_line_files files = {0};
	SJ_TRY(find_lines(object, &binding->build->table, &files));
	return sj_collect_lines(collector, &files);
}

static void describe(struct sj_object *object, struct symjet_dso_info *info)
{
	snprintf(info->problem, sizeof info->problem, "%s", fixed_of(object)->problem);
}

static void destroy(struct sj_object *object)
{
	sj_origins_release(&fixed_of(object)->origins);
	free(fixed_of(object));
}

static const struct sj_object_type fixed_type = {.open_instructions = open_instructions,
						 .find_lines = find_lines,
						 .describe = describe,
						 .collect = collect,
						 .destroy = destroy};

static enum symjet_result add_table(struct sj_object *object, const struct sj_kernel_table *table)
{
	struct sj_headers *headers = calloc(1, sizeof *headers);
	SJ_TRY_ALLOC(headers);
	object->headers = headers;
	headers->layout = sj_identity_layout;
	if (table->elf)
		SJ_TRY(sj_layout_init(&headers->layout, table->elf, table->section));
	// Machines that run one vmlinux share its table.
	bool may_share = table->elf && object->cache->is_shared;
	struct sj_build_key key = {.section = SJ_KERNEL_NAME};
	if (may_share) {
		SJ_TRY(sj_elf_digest(table->elf, &key.main));
		key.id = table->elf->header.build_id;
	}
	struct sj_build *build;
	SJ_TRY(sj_build_of_symbols(object->cache, may_share ? &key : NULL, table->symbols,
				   table->symbol_count, &build));
	SJ_LOCKED(&object->cache->lock);
	enum symjet_result result = sj_bind(object, build, headers, SYMJET_FIRST_SYMBOL, false);
	if (result != SYMJET_OK) {
		sj_build_unpin(build);
		sj_build_release(build);
	}
	return result;
}

enum symjet_result sj_fixed_object_create(struct symjet_cache *cache,
					  const struct sj_kernel_table *table,
					  struct sj_origins *origins, struct sj_object **out)
{
	bool is_missing = table->source == SJ_FROM_NOWHERE;
	const char *problem = is_missing ? table->problem : "";
	const char *path = table->path ? table->path : "";
	struct fixed_object *fixed =
		calloc(1, sizeof *fixed + strlen(table->name) + strlen(path) + strlen(problem) + 3);
	SJ_TRY_ALLOC(fixed);
	char *own_path = stpcpy(fixed->text, table->name) + 1, *rest = stpcpy(own_path, path) + 1;
	fixed->problem = memcpy(rest, problem, strlen(problem) + 1);
	if ((fixed->origins = origins)) {
		origins->refs++;
		fixed->part = (struct sj_kernel_part){.kind = table->kind,
						      .name = fixed->text,
						      .symfs = origins->symfs ? origins->symfs : "",
						      .release = origins->release,
						      .watcher = &fixed->object.watcher,
						      .path = own_path,
						      .build_id = table->build_id,
						      .stamp = table->elf ? table->elf->stamp : 0,
						      .trusts_paths = origins->trusts_paths};
	}
	SJ_AUTO(sj_object_release) struct sj_object *object = &fixed->object;
	sj_object_init(object, &fixed_type, cache, table->kind, fixed->text);
	if (!is_missing)
		SJ_TRY(add_table(object, table));
	enum symjet_status failure = is_missing ? SYMJET_NO_FILE : SYMJET_RESOLVED;
	sj_load_end(&object->headers_load, failure, UINT64_MAX);
	sj_load_end(&object->symbols_load, failure, UINT64_MAX);
	*out = SJ_TAKE(object);
	return SYMJET_OK;
}
