// From the caller's events to steps: what each mapped path stands for.
#include <elf.h>

#include "base/text.h"
#include "engine/jit.h"
#include "engine/registry.h"
#include "engine/sync/threads.h"
#include "io/jit/files.h"

enum {
	KNOWN_FLAGS = 2 * SYMJET_MAP_REPLACED - 1
};

static bool is_anonymous(const char *path, uint32_t flags)
{
	static const char *const prefixes[] = {"//anon",  "/dev/zero", "/anon_hugepage",
					       "/memfd:", "[anon:",    "[anon_shmem:",
					       "/SYSV"};
	for (size_t i = 0; i < SJ_COUNT(prefixes); i++)
		if (sj_starts_with(path, prefixes[i]))
			return true;
	return !*path || (!(flags & SYMJET_MAP_DATA) &&
			  (sj_starts_with(path, "[heap") || sj_starts_with(path, "[stack")));
}

// A 32-bit process has a vDSO of its own, and the other would give it plausible names.
static enum symjet_result classify_vdso(struct sj_change *change, const struct symjet_event *event,
					struct sj_identity *identity)
{
	identity->kind = SYMJET_DSO_VDSO;
	identity->inode = identity->generation = 0;
	identity->version = event->flags & SYMJET_MAP_HOST_KERNEL;
	identity->elf_class = ELFCLASS64;
	if (event->start > UINT32_MAX)
		return SYMJET_OK;
	const struct sj_node *maps = sj_change_maps(change, event->pid);
	if (!sj_tree_after(maps, UINT32_MAX).value)
		identity->elf_class = ELFCLASS32;
	// The executable is the lowest file, or else the loader is, which is of its class.
	for (struct sj_entry at = sj_tree_ceiling(maps, 0); at.value;
	     at = sj_tree_after(maps, at.key)) {
		const struct sj_range *range = at.value;
		if (range->flags & (SJ_RANGE_JIT | SJ_RANGE_DATA) ||
		    sj_range_dso(range)->identity.kind != SYMJET_DSO_FILE)
			continue;
		SJ_TRY(sj_loader_read_headers(change->engine, sj_range_dso(range)));
		const struct sj_facts *facts = sj_range_dso(range)->facts;
		if (facts) {
			identity->elf_class = facts->header.elf_class;
			identity->machine = facts->header.machine;
		}
		break;
	}
	return SYMJET_OK;
}

// Leaves `*dso` NULL for JIT code.
static enum symjet_result find_dso(struct sj_change *change, const struct symjet_event *event,
				   struct sj_step *step, struct sj_dso **dso)
{
	struct symjet_engine *engine = change->engine;
	const char *path = event->path ? event->path : "";
	if (event->kind == SYMJET_EVENT_SYMBOL)
		return sj_registry_add_function(engine, path, event->start, event->length, dso);
	if (event->dso) {
		*dso = sj_registry_peek(engine, event->dso);
		return *dso && !(*dso)->jit
			       ? SYMJET_OK
			       : sj_fail(SYMJET_INVALID, "no file has the DSO id %u", event->dso);
	}
	struct sj_identity identity = {.name = path,
				       .section = ".text",
				       .inode = event->inode,
				       .generation = event->generation};
	identity.version = event->flags & SYMJET_MAP_REPLACED;
	if (event->build_id)
		identity.build_id = *event->build_id;
	uint32_t inner_pid;
	if (sj_is_jitdump_path(path, &inner_pid))
		return sj_jit_register(
			engine,
			&(struct sj_jit_owner){event->pid, event->uid, event->flags, event->start},
			path, &step->jitdump);
	// A memfd that holds a whole ELF file shows it by its build-id.
	if (!identity.build_id.length && is_anonymous(path, event->flags))
		return SYMJET_OK;
	struct sj_sighting seen = {path,         event->start, event->length,
				   event->pgoff, event->pid,   event->flags};
	if (!strcmp(path, "[vdso]")) {
		SJ_TRY(classify_vdso(change, event, &identity));
		step->range.bias = event->start;
		seen.pgoff = 0;
	} else if (*path == '[' && !identity.build_id.length) {
		identity =
			(struct sj_identity){.kind = SYMJET_DSO_OTHER, .name = path, .section = ""};
		return sj_registry_get(engine, &identity, NULL, dso);
	}
	return sj_registry_get(engine, &identity, &seen, dso);
}

static enum symjet_result validate(const struct symjet_event *event)
{
	bool has_range = event->kind == SYMJET_EVENT_MAP || event->kind == SYMJET_EVENT_UNMAP ||
			 event->kind == SYMJET_EVENT_SYMBOL;
	if (event->kind < SYMJET_EVENT_MAP || event->kind > SYMJET_EVENT_SYMBOL)
		return sj_fail(SYMJET_INVALID, "an event is of no known kind");
	if (event->flags & ~(uint32_t)KNOWN_FLAGS || event->reserved[0] || event->reserved[1] ||
	    event->reserved[2])
		return sj_fail(SYMJET_INVALID, "an event sets an unknown flag or a reserved field");
	if (has_range && (!event->length || event->length - 1 > UINT64_MAX - event->start))
		return sj_fail(SYMJET_INVALID, "an event's range is empty, or ends past 2^64");
	if (event->build_id && event->build_id->length > SYMJET_BUILD_ID_MAX)
		return sj_fail(SYMJET_INVALID, "a build-id is longer than %d bytes",
			       SYMJET_BUILD_ID_MAX);
	return SYMJET_OK;
}

static enum symjet_result add_event(struct sj_change *change, const struct symjet_event *event)
{
	SJ_TRY(validate(event));
	bool is_symbol = event->kind == SYMJET_EVENT_SYMBOL;
	struct sj_step step = {
		.time = event->time,
		.kind = is_symbol ? SYMJET_EVENT_MAP : event->kind,
		.pid = event->pid,
		.parent = event->parent,
		.flags = event->flags,
		.uid = event->uid,
		.start = event->start,
		.range = {.last = event->start + (event->length - 1),
			  .bias = is_symbol ? 0 : event->start - event->pgoff},
	};
	if (step.kind == SYMJET_EVENT_MAP) {
		struct sj_dso *dso = NULL;
		SJ_TRY(find_dso(change, event, &step, &dso));
		enum sj_side side =
			event->flags & SYMJET_MAP_OBJDUMP ? SJ_BY_OBJDUMP : SJ_BY_OFFSET;
		if (dso)
			step.range = (struct sj_range){
				step.range.last, step.range.bias, &dso->slots[side], dso->id,
				side | (event->flags & SYMJET_MAP_DATA ? SJ_RANGE_DATA : 0)};
		else
			step.range = (struct sj_range){.last = step.range.last,
						       .slot = &sj_empty_slot,
						       .flags = SJ_RANGE_JIT};
	}
	return sj_change_add(change, step);
}

static enum symjet_result update(struct symjet_engine *engine, const struct symjet_event *events,
				 size_t count)
{
	SJ_LOCKED(&engine->writers);
	SJ_AUTO(sj_change_deinit) struct sj_change change;
	SJ_TRY(sj_change_init(&change, engine));
	for (size_t i = 0; i < count; i++)
		SJ_TRY(add_event(&change, &events[i]));
	return sj_change_commit(&change);
}

enum symjet_result symjet_update(struct symjet_engine *engine, const struct symjet_event *events,
				 size_t count)
{
	enum symjet_result result = count ? update(engine, events, count) : SYMJET_OK;
	sj_engine_collect(engine);
	return result;
}
