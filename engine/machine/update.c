#include "engine/machine/update.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "engine/cache/file_object.h"
#include "engine/cache/fixed_object.h"
#include "engine/cache/jit_object.h"
#include "engine/cache/objects.h"
#include "engine/locate/identify.h"
#include "engine/machine/change.h"
#include "engine/sync/threads.h"

enum {
	KNOWN_FLAGS = SJ_FLAGS_UP_TO(SYMJET_MAP_REPLACED),
};

// What was found out about one event before the lock was taken.
struct finding {
	enum sj_backing backing;
	bool is_rough;                // as in struct sj_shape
	uint32_t through_pid;         // the process through which /proc may reach the file
	const struct sj_claim *claim; // for a map by path
	struct sj_object *function;   // for SYMJET_EVENT_SYMBOL; a reference
};

struct updating {
	struct symjet_engine *engine;
	const struct sj_update *update;
	struct finding *findings; // one for each event
	// Many maps are of one file.
	struct sj_set claims;
	struct sj_arena arena;
	const char *jitdump; // the path of the last jitdump mapped, or NULL
};

static void updating_deinit(struct updating *updating)
{
	for (size_t i = 0; updating->findings && i < updating->update->count; i++)
		sj_object_release(&updating->findings[i].function);
	free(updating->findings);
	sj_set_deinit(&updating->claims);
	sj_arena_deinit(&updating->arena);
}

static enum symjet_result validate(const struct symjet_engine *engine,
				   const struct symjet_event *event)
{
	bool has_range = event->kind == SYMJET_EVENT_MAP || event->kind == SYMJET_EVENT_UNMAP ||
			 event->kind == SYMJET_EVENT_SYMBOL;
	if (event->kind < SYMJET_EVENT_MAP || event->kind > SYMJET_EVENT_SYMBOL)
		return sj_fail(SYMJET_INVALID, "an event is of no known kind");
	if (event->flags & ~(uint32_t)KNOWN_FLAGS || event->reserved[0] || event->reserved[1] ||
	    event->reserved[2])
		return sj_fail(SYMJET_INVALID, "an event sets an unknown flag or a reserved field");
	if (event->flags & SYMJET_MAP_LIVE && engine->site.machine == SYMJET_OTHER_MACHINE)
		return sj_fail(
			SYMJET_INVALID,
			"process %u is said to be of this machine, and its engine is another's",
			event->pid);
	if (has_range && (!event->length || sj_range_wraps(event->start, event->length)))
		return sj_fail(SYMJET_INVALID, "an event's range is empty, or ends past 2^64");
	if (event->build_id && event->build_id->length > SYMJET_BUILD_ID_MAX)
		return sj_fail(SYMJET_INVALID, "a build-id is longer than %d bytes",
			       SYMJET_BUILD_ID_MAX);
	return SYMJET_OK;
}

static struct sj_event_detail detail_of(const struct sj_update *update, size_t index)
{
	return update->details ? update->details[index] : (struct sj_event_detail){0};
}

static const struct symjet_build_id *unless_empty(const struct symjet_build_id *id)
{
	return id && id->length ? id : NULL;
}

static bool is_claim(const void *item, const void *claim)
{
	return sj_claims_alike(item, claim);
}

static const struct sj_claim *keep_claim(struct updating *updating, const struct sj_claim *claim)
{
	uint64_t hash = sj_claim_hash(claim);
	struct sj_claim *kept = sj_set_find(&updating->claims, hash, is_claim, claim);
	if (kept)
		return kept;
	kept = sj_arena_alloc_aligned(&updating->arena, sizeof *kept);
	if (!kept || !sj_set_add(&updating->claims, hash, kept))
		return NULL;
	*kept = *claim;
	return kept;
}

static enum symjet_result look_at_map(struct updating *updating, size_t index)
{
	const struct sj_update *update = updating->update;
	const struct symjet_event *event = &update->events[index];
	struct sj_event_detail detail = detail_of(update, index);
	struct sj_sighting seen = {.path = event->path ? event->path : "",
				   .pid = update->thread ? update->thread : event->pid,
				   .flags = event->flags,
				   .start = event->start,
				   .length = event->length,
				   .time = detail.mapped_by,
				   .build_id = unless_empty(event->build_id),
				   .device = detail.device,
				   .inode = event->inode,
				   .generation = event->generation};
	seen.listed_id = seen.build_id ? NULL : unless_empty(detail.listed_id);
	struct sj_identity identity;
	SJ_TRY(sj_identify_map(&updating->engine->site, update->source, &seen, &identity));
	if (update->learns_machine && identity.evidence.has_its_inode &&
	    update->source->machine == SYMJET_UNKNOWN_MACHINE)
		update->source->machine = SYMJET_THIS_MACHINE;
	if (identity.backing == SJ_IS_JITDUMP)
		updating->jitdump = seen.path;
	struct finding *finding = &updating->findings[index];
	finding->backing = identity.backing;
	finding->through_pid =
		identity.evidence.through_pid ? identity.evidence.through_pid : seen.pid;
	SJ_TRY_ALLOC(finding->claim = keep_claim(updating, &identity.evidence.claim));
	return SYMJET_OK;
}

static enum symjet_result make_function(struct symjet_cache *cache,
					const struct symjet_event *event, struct sj_object **object)
{
	const char *name = event->path ? event->path : "";
	struct sj_symbol symbol = {.start = event->start,
				   .size = event->length,
				   .name = name,
				   .length = (uint32_t)strnlen(name, SJ_MAX_NAME),
				   .flags = SJ_SYMBOL_SIZED | SJ_SYMBOL_CODE};
	struct sj_kernel_table table = {.source = SJ_FROM_KALLSYMS,
					.kind = SYMJET_DSO_BPF,
					.name = "[bpf]",
					.symbols = &symbol,
					.symbol_count = 1};
	return sj_fixed_object_create(cache, &table, NULL, object);
}

static enum symjet_result prepare(struct updating *updating)
{
	const struct sj_update *update = updating->update;
	SJ_TRY_ALLOC(updating->findings = calloc(update->count, sizeof *updating->findings));
	for (size_t i = 0; i < update->count; i++) {
		const struct symjet_event *event = &update->events[i];
		SJ_TRY(validate(updating->engine, event));
		updating->findings[i].is_rough = !update->details && !event->inode;
		if (event->kind == SYMJET_EVENT_SYMBOL)
			SJ_TRY(make_function(updating->engine->cache, event,
					     &updating->findings[i].function));
		else if (event->kind == SYMJET_EVENT_MAP && !event->dso)
			SJ_TRY(look_at_map(updating, i));
	}
	return SYMJET_OK;
}

// The version that a step builds on; NULL if it starts a new process.
static const struct sj_version *version_for(const struct sj_change *change,
					    const struct sj_step *step)
{
	const struct sj_version *version =
		sj_version_at(sj_change_process(change, step->pid), sj_query_time(step->time));
	return version && !version->exited ? version : NULL;
}

static void settle_vdso(const struct sj_change *change, const struct sj_step *step,
			struct sj_claim *claim)
{
	const struct sj_version *version = version_for(change, step);
	const struct sj_dso *program =
		version ? sj_registry_peek(change->setting.history->registry, version->program)
			: NULL;
	uint64_t highest = version ? sj_tree_floor(version->maps, UINT64_MAX).key : 0;
	sj_identify_vdso(change->setting.site, program ? sj_object_claim(program->object) : NULL,
			 step->start, highest, claim);
}

static struct sj_shape shape_of(const struct symjet_event *event, const struct finding *finding,
				enum symjet_dso_kind kind)
{
	if (kind != SYMJET_DSO_FILE || event->flags & (SYMJET_MAP_DATA | SYMJET_MAP_OBJDUMP))
		return (struct sj_shape){0};
	return (struct sj_shape){event->pgoff, event->length, finding->is_rough};
}

static enum symjet_result find_dso(struct sj_change *change, const struct symjet_event *event,
				   const struct finding *finding, const struct sj_step *step,
				   struct sj_dso **dso)
{
	struct sj_registry *registry = change->setting.history->registry;
	if (finding->function)
		return sj_registry_get(registry, finding->function, NULL, dso);
	if (event->dso) {
		*dso = sj_registry_peek(registry, event->dso);
		return SYMJET_OK;
	}
	struct sj_claim claim = *finding->claim;
	claim.code = shape_of(event, finding, claim.kind);
	if (claim.kind == SYMJET_DSO_VDSO)
		settle_vdso(change, step, &claim);
	return sj_registry_get_mapped(registry, claim, event->time, dso);
}

static enum symjet_result map_object(struct sj_change *change, const struct symjet_event *event,
				     const struct finding *finding, struct sj_step *step)
{
	struct sj_dso *dso;
	SJ_TRY(find_dso(change, event, finding, step, &dso));
	enum symjet_dso_kind kind = dso->object->kind;
	enum sj_side side = event->flags & SYMJET_MAP_OBJDUMP ? SJ_BY_OBJDUMP : SJ_BY_OFFSET;
	bool is_data = event->flags & SYMJET_MAP_DATA;
	// A vDSO's pgoff means nothing, and a function's table has runtime addresses.
	uint64_t pgoff = finding->function         ? event->start
			 : kind == SYMJET_DSO_VDSO ? 0
						   : event->pgoff;
	step->is_of_file = kind == SYMJET_DSO_FILE && !is_data;
	struct sj_shape shape = shape_of(event, finding, kind);
	struct sj_live_map live = {0};
	if (event->flags & SYMJET_MAP_LIVE)
		live = (struct sj_live_map){finding->through_pid, event->start, event->length};
	// A DSO that the caller has opened is the same whatever maps it.
	if (!event->dso)
		sj_object_note_map(dso->object, live, shape);

	struct sj_port *port;
	SJ_TRY(sj_registry_attach(change->setting.history->registry, dso, side, shape, &port));
	step->range.bias = event->start - pgoff;
	step->range.id = dso->id;
	step->range.flags = is_data                                 ? SJ_RANGE_DATA
			    : finding->backing == SJ_BY_FILE_OR_JIT ? SJ_RANGE_JIT
								    : 0;
	sj_range_set_port(&step->range, port);
	return SYMJET_OK;
}

static enum symjet_result map_jit_code(struct sj_change *change, const struct symjet_event *event,
				       const struct finding *finding, struct sj_step *step)
{
	step->range.link = &sj_empty_link;
	step->range.flags = SJ_RANGE_JIT | (event->flags & SYMJET_MAP_DATA ? SJ_RANGE_JIT_DATA : 0);
	if (finding->backing != SJ_IS_JITDUMP)
		return SYMJET_OK;
	const struct sj_version *version = version_for(change, step);
	return sj_step_open_jitdump(&change->setting, step, version ? version->jit : NULL,
				    event->path, event->inode);
}

// A running process that is read again keeps its JIT table, and so its ids.
static struct sj_dso *jit_to_keep(const struct updating *updating, const struct sj_change *change,
				  const struct sj_step *step)
{
	const struct sj_version *version = version_for(change, step);
	if (!step->start_ticks || !version || !version->jit)
		return NULL;
	const struct sj_object *object = version->jit->object;
	const char *old = sj_jit_object_dump(object), *now = updating->jitdump;
	bool is_same = sj_jit_object_owner(object)->start_ticks == step->start_ticks &&
		       (old && now ? !strcmp(old, now) : old == now);
	return is_same ? version->jit : NULL;
}

static enum symjet_result add_event(const struct updating *updating, struct sj_change *change,
				    size_t index)
{
	const struct symjet_event *event = &updating->update->events[index];
	const struct finding *finding = &updating->findings[index];
	struct sj_step step = {
		.time = event->time,
		.kind = event->kind == SYMJET_EVENT_SYMBOL ? SYMJET_EVENT_MAP : event->kind,
		.pid = event->pid,
		.parent = event->parent,
		.flags = event->flags,
		.uid = event->uid,
		.start = event->start,
		.range.last = event->start + (event->length - 1),
		.began = detail_of(updating->update, index).began,
		.ended = detail_of(updating->update, index).ended,
		.start_ticks = updating->update->start_ticks,
		// For a recording's processes, SYMJET_MAP_LIVE means only that they ran here.
		.is_seen_running = updating->update->start_ticks ||
				   (event->flags & SYMJET_MAP_LIVE && !updating->update->details),
	};
	const struct sj_heritage *heritage = updating->update->heritage;
	step.range.id = heritage ? heritage->parent : event->pid; // unless an object is mapped
	if (finding->backing == SJ_BY_JIT || finding->backing == SJ_IS_JITDUMP)
		SJ_TRY(map_jit_code(change, event, finding, &step));
	else if (step.kind == SYMJET_EVENT_MAP)
		SJ_TRY(map_object(change, event, finding, &step));
	else if (step.kind == SYMJET_EVENT_EXEC)
		step.given_jit = jit_to_keep(updating, change, &step);
	if (step.kind == SYMJET_EVENT_EXEC && heritage && !step.given_jit)
		SJ_TRY(sj_step_inherit(&change->setting, &step, heritage));
	return sj_change_add(change, step);
}

static enum symjet_result check_against_history(const struct sj_history *history,
						const struct symjet_event *event)
{
	if (event->time && event->time <= history->watermark)
		return sj_fail(SYMJET_INVALID,
			       "an event of process %u at time %" PRIu64
			       " is older than the watermark, %" PRIu64,
			       event->pid, event->time, history->watermark + 1);
	if (event->kind != SYMJET_EVENT_MAP || !event->dso)
		return SYMJET_OK;
	const struct sj_dso *dso = sj_registry_peek(history->registry, event->dso);
	return dso && dso->object->kind != SYMJET_DSO_JIT
		       ? SYMJET_OK
		       : sj_fail(SYMJET_INVALID, "no file has the DSO id %u", event->dso);
}

static enum symjet_result apply(const struct updating *updating)
{
	struct symjet_engine *engine = updating->engine;
	SJ_LOCKED(&engine->writers.lock);
	// Check every event first: adding a map changes its object, which cannot be undone.
	for (size_t i = 0; i < updating->update->count; i++)
		SJ_TRY(check_against_history(&engine->history, &updating->update->events[i]));
	SJ_AUTO(sj_change_deinit) struct sj_change change;
	SJ_TRY(sj_change_init(&change, (struct sj_setting){&engine->history, &engine->site,
							   updating->update->source}));
	for (size_t i = 0; i < updating->update->count; i++)
		SJ_TRY(add_event(updating, &change, i));
	return sj_change_commit(&change);
}

enum symjet_result sj_update(struct symjet_engine *engine, const struct sj_update *update)
{
	if (!update->count)
		return SYMJET_OK;
	SJ_AUTO(updating_deinit) struct updating updating = {.engine = engine, .update = update};
	SJ_TRY(prepare(&updating));
	enum symjet_result result = apply(&updating);
	sj_rcu_reclaim(&engine->writers.reclaimer, SJ_RECLAIM_IF_IDLE);
	return result;
}

enum symjet_result symjet_update(struct symjet_engine *engine, const struct symjet_event *events,
				 size_t count)
{
	struct sj_source source = {.machine = engine->site.machine};
	return sj_update(engine,
			 &(struct sj_update){.events = events, .count = count, .source = &source});
}
