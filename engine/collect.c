// Copies a DSO's files to where the finder will look when the directory is its symfs.
#include <elf.h>
#include <fcntl.h>

#include "base/build_id.h"
#include "base/text.h"
#include "engine/jit.h"
#include "engine/listing.h"
#include "engine/registry.h"
#include "engine/replaced.h"
#include "engine/sync/threads.h"
#include "io/file.h"
#include "io/store.h"

struct collector {
	struct symjet_collection to;
	bool by_path; // the maps will come without build-ids
	char path[SJ_PATH_MAX];
};

static void report(const struct collector *collector, const char *path, enum symjet_status status,
		   const char *finding)
{
	if (collector->to.report)
		collector->to.report(collector->to.context,
				     &(struct symjet_place){path, status, finding});
}

// A copy is no more readable than its source.
static enum symjet_result put(struct collector *collector, const char *path,
			      struct sj_content content, enum sj_on_clash on_clash)
{
	struct stat status = {.st_mode = 0666};
	if (content.fd >= 0 && fstat(content.fd, &status))
		return sj_fail_errno(errno, path);
	content.mode = (content.mode & status.st_mode) | 0600;
	SJ_TRY(sj_store_put(collector->to.directory, path, content, on_clash));
	report(collector, path, SYMJET_RESOLVED, "copied");
	return SYMJET_OK;
}

static enum symjet_result put_elf(struct collector *collector, const struct sj_elf *elf,
				  const char *path, enum sj_on_clash on_clash)
{
	return put(collector, path, (struct sj_content){elf->fd, &elf->image, 0666, elf->stamp},
		   on_clash);
}

static const char *by_build_id(struct collector *collector, const struct symjet_build_id *id,
			       const char *suffix)
{
	char hex[SJ_BUILD_ID_HEX];
	symjet_build_id_format(id, hex);
	return sj_path(collector->path, "/.build-id/%.2s/%s%s", hex, hex + 2, suffix);
}

static enum symjet_result put_by_path(struct collector *collector, const struct sj_wanted *wanted,
				      const struct sj_found *found)
{
	if (wanted->identity.kind == SYMJET_DSO_VDSO)
		return put_elf(collector, found->main,
			       found->main->header.elf_class == ELFCLASS32 ? "/vdso32.so"
									   : "/vdso64.so",
			       SJ_CLASH_EXTEND);
	for (size_t i = 0; i < wanted->sighting_count; i++)
		if (wanted->sightings[i].path)
			SJ_TRY(put_elf(collector, found->main, wanted->sightings[i].path,
				       SJ_CLASH_EXTEND));
	return SYMJET_OK;
}

static enum symjet_result put_by_debuglink(struct collector *collector,
					   const struct sj_wanted *wanted,
					   const struct sj_elf *debug)
{
	for (size_t i = 0; i < wanted->sighting_count; i++) {
		const char *path = wanted->sightings[i].path;
		if (path)
			SJ_TRY(put_elf(collector, debug,
				       sj_path(collector->path, "%.*s.debug/%s",
					       (int)(sj_base_name(path) - path), path,
					       sj_base_name(debug->name)),
				       SJ_CLASH_EXTEND));
	}
	return SYMJET_OK;
}

static enum symjet_result mark_missing(struct collector *collector,
				       const struct sj_identity *identity)
{
	if (!identity->inode || identity->build_id.length)
		return SYMJET_OK;
	struct sj_mapped_file file = {.path = identity->name,
				      .inode = identity->inode,
				      .generation = identity->generation};
	sj_bytes name = {.at = (char *)identity->name, .count = strlen(identity->name)};
	return sj_store_put(collector->to.directory, sj_missing_mark(&file, collector->path),
			    (struct sj_content){.fd = -1, .bytes = &name, .mode = 0666},
			    SJ_CLASH_KEEP);
}

static enum symjet_result collect_elf(struct collector *collector, struct sj_dso *dso)
{
	SJ_AUTO(sj_arena_deinit) struct sj_arena strings = {0};
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	struct sj_wanted wanted;
	SJ_TRY(sj_loader_wanted(dso->engine, dso, &strings, &wanted));
	SJ_TRY(sj_find_files(&dso->engine->paths, &wanted, &found));
	const struct sj_elf *main = found.main, *debug = found.debug;
	if (!main && !debug) {
		report(collector, dso->identity.name, found.status, found.problem);
		return mark_missing(collector, &dso->identity);
	}
	// Under the id as it will be asked for: perf cuts long ones.
	const struct symjet_build_id *id = &(main ? main : debug)->header.build_id;
	if (dso->identity.build_id.length && dso->identity.build_id.length < id->length)
		id = &dso->identity.build_id;
	// A stripped copy may be there already, and must not keep a full one out.
	if (main && main->header.build_id.length)
		SJ_TRY(put_elf(collector, main, by_build_id(collector, id, ""),
			       main->has_symtab ? SJ_CLASH_REPLACE : SJ_CLASH_KEEP));
	if (debug && debug->header.build_id.length)
		SJ_TRY(put_elf(
			collector, debug,
			by_build_id(collector, id->length ? id : &debug->header.build_id, ".debug"),
			SJ_CLASH_KEEP));
	if (main && debug && !(main->header.build_id.length && debug->header.build_id.length))
		SJ_TRY(put_by_debuglink(collector, &wanted, debug));
	bool is_known_by_path = collector->by_path || !dso->identity.build_id.length;
	return main && is_known_by_path &&
			       !(dso->identity.is_explicit && main->header.build_id.length)
		       ? put_by_path(collector, &wanted, &found)
		       : SYMJET_OK;
}

static enum symjet_result collect_jit(struct collector *collector, struct sj_dso *dso)
{
	SJ_TRY(sj_jit_refresh(dso->jit));
	for (size_t which = 0; which < SJ_JIT_FILES; which++) {
		SJ_AUTO_CLOSE int fd = -1;
		sj_jit_lock(dso->jit);
		enum symjet_result result = sj_jit_open(dso->jit, which, &fd, collector->path);
		sj_jit_unlock(dso->jit);
		if (result == SYMJET_OK)
			SJ_TRY(put(collector, collector->path,
				   (struct sj_content){.fd = fd, .mode = 0666}, SJ_CLASH_EXTEND));
		else if (sj_is_passing(result))
			return result;
		else if (result != SYMJET_NOT_FOUND)
			report(collector, collector->path, SYMJET_NO_FILE, symjet_last_error());
	}
	return SYMJET_OK;
}

// Addresses of a running kernel or process undo its randomisation, so they stay private.
static enum symjet_result put_private(struct collector *collector, const char *root,
				      const char *source, const char *path,
				      enum sj_on_clash on_clash)
{
	SJ_AUTO_CLOSE int fd = -1;
	struct stat status;
	bool is_inside = root && sj_starts_with(source, root) && source[strlen(root)] == '/';
	SJ_TRY(sj_open_regular(is_inside ? root : NULL, is_inside ? source + strlen(root) : source,
			       &fd, &status));
	return put(collector, path, (struct sj_content){fd, NULL, 0600, sj_file_stamp(&status)},
		   on_clash);
}

static bool is_stored(const struct collector *collector, const char *path)
{
	SJ_AUTO_CLOSE int fd = -1;
	return sj_open_in(collector->to.directory, path, O_PATH, &fd) == SYMJET_OK;
}

// Many DSOs come from the same files, which are copied for the first.
static enum symjet_result collect_kernel(struct collector *collector, struct symjet_engine *engine)
{
	for (size_t i = 0; i < SJ_COUNT(engine->kernel_files); i++) {
		char source[SJ_PATH_MAX];
		struct sj_kernel_file *file = &engine->kernel_files[i];
		uint64_t to = sj_hash_string(collector->to.directory);
		pthread_mutex_lock(&engine->writers);
		bool was_copied = file->collected_to == to;
		sj_path(source, "%s", file->source ? file->source : "");
		sj_path(collector->path, "%s", file->source ? file->stored_as : "");
		pthread_mutex_unlock(&engine->writers);
		if (*source && !(was_copied && is_stored(collector, collector->path)))
			SJ_TRY(put_private(collector, engine->paths.symfs, source, collector->path,
					   sj_starts_with(collector->path, "/.build-id/")
						   ? SJ_CLASH_REPLACE
						   : SJ_CLASH_EXTEND));
		SJ_LOCKED(&engine->writers);
		file->collected_to = to;
	}
	return SYMJET_OK;
}

static enum symjet_result collect(struct collector *collector, struct sj_dso *dso)
{
	if (dso->jit)
		return collect_jit(collector, dso);
	if (!dso->is_fixed)
		return collect_elf(collector, dso);
	if (dso->identity.kind == SYMJET_DSO_KERNEL && !dso->loaded)
		report(collector, dso->identity.name, SYMJET_NO_FILE, dso->problem);
	return dso->loaded ? collect_kernel(collector, dso->engine) : SYMJET_OK;
}

static enum symjet_result collector_init(struct collector *collector,
					 const struct symjet_collection *to, bool by_path)
{
	collector->by_path = by_path;
	SJ_TRY(sj_copy_in(&collector->to, sizeof collector->to, to));
	return collector->to.directory ? SYMJET_OK
				       : sj_fail(SYMJET_INVALID, "a collection needs a directory");
}

enum symjet_result symjet_collect_names(struct symjet_names *names,
					const struct symjet_collection *to)
{
	struct collector collector;
	SJ_TRY(collector_init(&collector, to, false));
	return collect(&collector, sj_names_dso(names));
}

enum symjet_result symjet_collect_process(struct symjet_engine *engine, uint32_t pid,
					  const struct symjet_collection *to)
{
	struct collector collector;
	SJ_AUTO_FREE sj_dso_ids ids = {0};
	SJ_TRY(collector_init(&collector, to, true));
	SJ_TRY(sj_list_dsos(engine, pid, 0, true, &ids));
	SJ_EACH (id, &ids) {
		SJ_AUTO(sj_dso_release) struct sj_dso *dso = NULL;
		if (sj_registry_acquire(engine, *id, &dso))
			continue;
		SJ_TRY(collect(&collector, dso));
	}
	char maps[SJ_PATH_MAX];
	sj_path(maps, "/proc/%u/maps", pid);
	return sj_is_live(engine, pid) ? put_private(&collector, NULL, maps, maps, SJ_CLASH_REPLACE)
				       : SYMJET_OK;
}
