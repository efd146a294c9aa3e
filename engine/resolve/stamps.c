#include "engine/resolve/stamps.h"

#include "engine/cache/jit_table.h"
#include "engine/cache/objects.h"

bool sj_stamps_begin(struct sj_stamps *stamps, size_t samples)
{
	bool has_enough = 2 * samples <= SJ_LAST_STAMP - stamps->last_stamp;
	if (!has_enough) {
		sj_stamps_renew(stamps);
		stamps->last_stamp = 0;
	}
	stamps->batch++;
	return has_enough;
}

void sj_stamps_renew(struct sj_stamps *stamps)
{
	stamps->kernel.stamp = 0;
	for (size_t i = 0; i < SJ_STAMPED_PROCESSES; i++)
		stamps->processes[i].stamp = 0;
}

static void check_version(struct sj_stamped *stamped, const struct sj_process *process,
			  uint64_t time)
{
	struct sj_entry at = process ? sj_tree_floor(process->history, time) : (struct sj_entry){0};
	const struct sj_version *version = at.value;
	bool is_latest = !process || (version && at.key == process->since);
	struct sj_entry next =
		is_latest ? (struct sj_entry){0} : sj_tree_after(process->history, time);
	uint32_t serial = version ? version->serial : 0;
	if (serial != stamped->version)
		stamped->stamp = 0;
	stamped->version = serial;
	uint32_t jit = version && version->jit ? version->jit->id : 0;
	if (jit != stamped->jit)
		stamped->jit_changes = 0;
	stamped->jit = jit;
	stamped->from = version ? at.key : 0;
	stamped->until = next.value ? next.key - 1 : UINT64_MAX;
}

// Reads what the JIT has announced since, as resolving a row there would.
static enum symjet_result check_jit(struct sj_stamped *stamped, struct symjet_engine *engine)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	uint64_t changes = 0;
	if (sj_registry_acquire(&engine->registry, stamped->jit, &object) == SYMJET_OK) {
		SJ_TRY(object->type->load_symbols(object));
		changes = object->type->growing->changes(object);
	}
	if (changes != stamped->jit_changes)
		stamped->stamp = 0;
	stamped->jit_changes = changes;
	return SYMJET_OK;
}

static void stamp(struct sj_stamps *stamps, struct sj_stamped *stamped)
{
	stamped->stamp = stamped->stamp ? stamped->stamp : ++stamps->last_stamp;
}

enum symjet_result sj_stamps_check(struct sj_stamps *stamps, struct sj_lookup *lookup, uint32_t pid,
				   uint64_t time)
{
	struct sj_stamped *kernel = &stamps->kernel, *process = sj_stamped_process(stamps, pid);
	check_version(kernel, lookup->kernel, time);
	stamp(stamps, kernel);
	if (process->pid != pid)
		*process = (struct sj_stamped){.pid = pid};
	bool goes_back =
		time < process->from || (time == SJ_ANY_PAST_TIME && time != process->from);
	if (process->kernel_stamp != kernel->stamp || (process->jit && goes_back))
		process->stamp = 0;
	check_version(process, sj_lookup_process(lookup, pid), time);
	if (process->rests_on_jit && process->batch != stamps->batch) {
		sj_lookup_end(lookup);
		enum symjet_result result = check_jit(process, lookup->engine);
		sj_lookup_begin(lookup);
		SJ_TRY(result);
	}
	stamp(stamps, process);
	process->kernel_stamp = kernel->stamp;
	process->from = SJ_MAX(process->from, kernel->from);
	process->until = SJ_MIN(process->until, kernel->until);
	if (process->jit && time < SJ_ANY_PAST_TIME)
		process->until = SJ_MIN(process->until, SJ_ANY_PAST_TIME - 1);
	process->batch = stamps->batch;
	return SYMJET_OK;
}
