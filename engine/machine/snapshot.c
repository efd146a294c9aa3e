// A whole address space at once, from /proc/PID/maps or a copy of it.
#include "engine/machine/update.h"
#include "io/file.h"
#include "io/jit/files.h"
#include "io/linux/host.h"
#include "io/linux/proc_maps.h"

// `common` has the pid, time, flags and uid, and `update` all but its events.
static enum symjet_result publish(struct symjet_engine *engine, const struct sj_proc_maps *maps,
				  struct symjet_event common, struct sj_update update)
{
	size_t count = 0;
	SJ_AUTO_FREE struct symjet_event *events = calloc(maps->mappings.count + 1, sizeof *events);
	SJ_AUTO_FREE struct sj_event_detail *details =
		calloc(maps->mappings.count + 1, sizeof *details);
	SJ_TRY_ALLOC(events && details);
	common.kind = SYMJET_EVENT_EXEC;
	events[count++] = common;
	common.kind = SYMJET_EVENT_MAP;
	// The vDSO goes last, since the other maps tell its class.
	for (int vdso = 0; vdso <= 1; vdso++)
		SJ_EACH (mapping, &maps->mappings) {
			if (vdso != !strcmp(mapping->path, "[vdso]"))
				continue;
			details[count].device = mapping->device;
			struct symjet_event *event = &events[count++];
			*event = common;
			event->start = mapping->start;
			event->length = mapping->end - mapping->start;
			event->pgoff = mapping->pgoff;
			event->path = mapping->path;
			event->inode = mapping->inode;
			event->flags |= mapping->executable ? 0 : SYMJET_MAP_DATA;
		}
	update.events = events;
	update.details = details;
	update.count = count;
	return sj_update(engine, &update);
}

static bool has_inodes(const struct sj_proc_maps *maps)
{
	SJ_EACH (mapping, &maps->mappings)
		if (mapping->inode)
			return true;
	return false;
}

enum symjet_result symjet_add_maps(struct symjet_engine *engine, uint32_t pid, uint64_t time,
				   const char *path)
{
	SJ_AUTO(sj_proc_maps_deinit) struct sj_proc_maps maps = {0};
	SJ_TRY(sj_proc_maps_read(path, &maps));
	if (!maps.mappings.count)
		return sj_fail(SYMJET_BAD_DATA, "%s: holds no maps", path);
	SJ_TRY(sj_proc_maps_trim(&maps, engine->site.paths.symfs));
	struct stat status;
	struct sj_source source = {.machine = engine->site.machine};
	// Maps without inodes were written by hand, for files on this machine, at an unknown date.
	if (has_inodes(&maps))
		source.calendar.end = stat(path, &status) ? 0 : sj_written_at(&status);
	else if (source.machine == SYMJET_UNKNOWN_MACHINE)
		source.machine = SYMJET_THIS_MACHINE;
	return publish(engine, &maps, (struct symjet_event){.pid = pid, .time = time},
		       (struct sj_update){.source = &source, .learns_machine = true});
}

// Takes the parent's jitdump out of a child's maps. Leaves `heritage->addr` 0 unless the child is
// shown to have inherited memory from its present parent.
static enum symjet_result find_heritage(struct sj_proc_maps *maps, uint32_t inner_pid,
					struct sj_heritage *heritage)
{
	if (!heritage->parent)
		return SYMJET_OK;
	size_t kept = 0;
	SJ_EACH (mapping, &maps->mappings) {
		uint32_t pid;
		if (sj_is_jitdump_path(mapping->path, &pid) && pid != inner_pid) {
			heritage->dump = mapping->path;
			heritage->dump_inode = mapping->inode;
			continue;
		}
		maps->mappings.at[kept++] = *mapping;
	}
	maps->mappings.count = kept;
	// The program lies lowest, and the parent has had it since before the fork.
	uint64_t addr = kept ? maps->mappings.at[0].start : 0;
	enum symjet_result result = sj_process_maps_addr(heritage->parent, addr);
	heritage->addr = result == SYMJET_OK || heritage->dump ? addr : 0;
	return sj_is_passing(result) ? result : SYMJET_OK;
}

enum symjet_result symjet_add_process(struct symjet_engine *engine, uint32_t pid, uint64_t time)
{
	char path[SJ_PATH_MAX];
	struct sj_process_status status;
	struct sj_process_start start;
	struct sj_source source = {.machine = SYMJET_THIS_MACHINE};
	struct sj_update update = {.source = &source};
	SJ_AUTO(sj_proc_maps_deinit) struct sj_proc_maps maps = {0};
	SJ_TRY(sj_process_status(pid, &status));
	SJ_TRY(sj_process_start(pid, &start));
	update.start_ticks = start.ticks;
	SJ_TRY(sj_process_live_thread(pid, &update.thread));
	SJ_TRY(sj_proc_maps_read(sj_path(path, "/proc/%u/maps", update.thread), &maps));
	// The maps of a process that exits just stop, so see that it outlived the reading.
	SJ_TRY(sj_process_has_maps(update.thread));
	struct sj_heritage heritage = {.parent = start.forked_from};
	SJ_TRY(find_heritage(&maps, status.inner_pid, &heritage));
	update.heritage = heritage.addr ? &heritage : NULL;
	return publish(engine, &maps,
		       (struct symjet_event){.pid = pid,
					     .time = time,
					     .flags = SYMJET_MAP_LIVE | SYMJET_MAP_HOST_KERNEL,
					     .uid = status.uid},
		       update);
}
