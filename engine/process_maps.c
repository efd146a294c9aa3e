// A whole address space at once, from /proc/PID/maps.
#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/replaced.h"
#include "io/elf/elf.h"
#include "io/file.h"
#include "io/linux/host.h"
#include "io/linux/proc_maps.h"

struct snapshot {
	struct sj_proc_maps maps;
	struct sj_replacements replacements; // only for a copy
	SJ_VEC(struct symjet_event) events;
	struct symjet_build_id *ids; // one for each mapping
	struct sj_map id_by_file;    // to an index there plus one
};

static void snapshot_deinit(struct snapshot *snapshot)
{
	sj_proc_maps_deinit(&snapshot->maps);
	sj_replacements_deinit(&snapshot->replacements);
	free(snapshot->events.at);
	free(snapshot->ids);
	sj_map_deinit(&snapshot->id_by_file);
}

static uint64_t file_key(const struct sj_mapping *mapping)
{
	return sj_hash_bytes(mapping->inode, mapping->path, strlen(mapping->path));
}

// The file is surely there now, and may not be by the time that a sample needs it.
static enum symjet_result read_build_id(uint32_t pid, const struct sj_mapping *mapping,
					struct symjet_build_id *id)
{
	char path[SJ_PATH_MAX];
	struct stat status;
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	enum symjet_result result =
		sj_elf_open(NULL,
			    sj_path(path, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
				    mapping->start, mapping->end),
			    &elf);
	if (result != SYMJET_OK && !sj_is_passing(result) &&
	    !sj_ends_with(mapping->path, " (deleted)"))
		result = sj_elf_open(sj_path(path, "/proc/%u/root", pid), mapping->path, &elf);
	if (elf && !fstat(elf->fd, &status) && status.st_ino == mapping->inode)
		*id = elf->header.build_id;
	return sj_is_passing(result) ? result : SYMJET_OK;
}

static enum symjet_result read_build_ids(struct snapshot *snapshot, uint32_t pid)
{
	SJ_TRY_ALLOC(snapshot->ids =
			     calloc(snapshot->maps.mappings.count + 1, sizeof *snapshot->ids));
	for (size_t i = 0; i < snapshot->maps.mappings.count; i++) {
		const struct sj_mapping *mapping = &snapshot->maps.mappings.at[i];
		if (!mapping->executable || !mapping->inode ||
		    sj_map_get(&snapshot->id_by_file, file_key(mapping)))
			continue;
		SJ_TRY(read_build_id(pid, mapping, &snapshot->ids[i]));
		SJ_TRY_ALLOC(sj_map_set(&snapshot->id_by_file, file_key(mapping), i + 1));
	}
	return SYMJET_OK;
}

// `common` has the pid, time, flags and uid.
static enum symjet_result publish(struct symjet_engine *engine, struct snapshot *snapshot,
				  struct symjet_event common)
{
	SJ_TRY_ALLOC(sj_vec_reserve(&snapshot->events, snapshot->maps.mappings.count + 1));
	common.kind = SYMJET_EVENT_EXEC;
	snapshot->events.at[snapshot->events.count++] = common;
	// The vDSO goes last, since the other maps tell its class.
	for (int vdso = 0; vdso <= 1; vdso++)
		SJ_EACH (mapping, &snapshot->maps.mappings) {
			if (vdso != !strcmp(mapping->path, "[vdso]"))
				continue;
			uint64_t id = sj_map_get(&snapshot->id_by_file, file_key(mapping));
			struct symjet_event *event = &snapshot->events.at[snapshot->events.count++];
			*event = common;
			event->kind = SYMJET_EVENT_MAP;
			event->start = mapping->start;
			event->length = mapping->end - mapping->start;
			event->pgoff = mapping->pgoff;
			event->path = mapping->path;
			event->inode = mapping->inode;
			event->build_id = id ? &snapshot->ids[id - 1] : NULL;
			bool replaced = false;
			if (snapshot->replacements.paths)
				SJ_TRY(sj_is_replaced(
					&snapshot->replacements,
					&(struct sj_mapped_file){.path = mapping->path,
								 .inode = mapping->inode},
					&replaced));
			event->flags |= (mapping->executable ? 0 : SYMJET_MAP_DATA) |
					(replaced ? SYMJET_MAP_REPLACED : 0);
		}
	return symjet_update(engine, snapshot->events.at, snapshot->events.count);
}

enum symjet_result symjet_add_maps(struct symjet_engine *engine, uint32_t pid, uint64_t time,
				   const char *path)
{
	SJ_AUTO(snapshot_deinit) struct snapshot snapshot = {0};
	SJ_TRY(sj_proc_maps_read(path, &snapshot.maps));
	if (!snapshot.maps.mappings.count)
		return sj_fail(SYMJET_BAD_DATA, "%s: holds no maps", path);
	struct stat status;
	snapshot.replacements.paths = &engine->paths;
	snapshot.replacements.written = stat(path, &status) ? 0 : sj_written_at(&status);
	return publish(engine, &snapshot, (struct symjet_event){.pid = pid, .time = time});
}

enum symjet_result symjet_add_process(struct symjet_engine *engine, uint32_t pid, uint64_t time)
{
	char path[SJ_PATH_MAX];
	struct sj_process_status status;
	SJ_AUTO(snapshot_deinit) struct snapshot snapshot = {0};
	SJ_TRY(sj_process_status(pid, &status));
	uint32_t tid;
	SJ_TRY(sj_process_live_thread(pid, &tid));
	SJ_TRY(sj_proc_maps_read(sj_path(path, "/proc/%u/maps", tid), &snapshot.maps));
	// The maps of a process that exits just stop, so see that it outlived the reading.
	SJ_TRY(sj_process_has_maps(tid));
	SJ_TRY(read_build_ids(&snapshot, tid));
	return publish(engine, &snapshot,
		       (struct symjet_event){.pid = pid,
					     .time = time,
					     .flags = SYMJET_MAP_LIVE | SYMJET_MAP_HOST_KERNEL,
					     .uid = status.uid});
}
