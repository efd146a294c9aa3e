#include "engine/machine/steps.h"

#include "engine/cache/jit_object.h"
#include "engine/cache/objects.h"
#include "engine/locate/identify.h"

static struct sj_jit_owner owner_of(const struct sj_setting *setting, const struct sj_step *step)
{
	return (struct sj_jit_owner){.pid = step->pid,
				     .uid = step->uid,
				     .flags = step->flags,
				     .addr = step->start,
				     .machine = setting->source->machine,
				     .calendar = setting->source->calendar,
				     .began = step->began,
				     .ended = step->ended,
				     .start_ticks = step->start_ticks};
}

static enum symjet_result add_jit(const struct sj_setting *setting,
				  const struct sj_jit_owner *owner, const char *dump,
				  struct sj_dso *parent, uint64_t fork_time, struct sj_dso **dso)
{
	struct sj_registry *registry = setting->history->registry;
	struct sj_jit_parent inherited = {0};
	if (parent)
		inherited = (struct sj_jit_parent){parent->object, parent->id, fork_time};
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_jit_object_create(registry->cache, registry->search, owner,
				    setting->site->paths.symfs, dump, inherited, &object));
	return sj_registry_get(registry, object,
			       sj_jit_object_parent(object).object ? parent : NULL, dso);
}

static bool has_dump(const struct sj_dso *jit, const char *path, uint64_t inode)
{
	const char *dump = jit ? sj_jit_object_dump(jit->object) : NULL;
	return dump && !strcmp(dump, path) && sj_jit_object_owner(jit->object)->dump_inode == inode;
}

enum symjet_result sj_step_open_jitdump(const struct sj_setting *setting, struct sj_step *step,
					struct sj_dso *jit, const char *path, uint64_t inode)
{
	if (has_dump(jit, path, inode)) {
		step->given_jit = jit;
		return SYMJET_OK;
	}
	struct sj_jit_owner owner = owner_of(setting, step);
	owner.dump_inode = inode;
	return add_jit(setting, &owner, path, jit ? jit->parent : NULL,
		       jit ? sj_jit_object_parent(jit->object).time : 0, &step->given_jit);
}

enum symjet_result sj_step_inherit(const struct sj_setting *setting, struct sj_step *step,
				   const struct sj_heritage *heritage)
{
	struct sj_jit_owner child = owner_of(setting, step);
	child.addr = heritage->addr;
	struct sj_jit_owner owner = child;
	owner.pid = heritage->parent;
	owner.start_ticks = 0;
	owner.dump_inode = heritage->dump_inode;
	struct sj_dso *parent;
	SJ_TRY(add_jit(setting, &owner, heritage->dump, NULL, 0, &parent));
	return add_jit(setting, &child, NULL, parent, 0, &step->given_jit);
}

static void set_jit(struct sj_version *version, struct sj_dso *jit)
{
	sj_dso_count_use(version->jit, -1);
	sj_dso_count_use(version->jit = jit, 1);
}

// A child's own code is looked up under its own pid: the parent goes on writing to its files.
static enum symjet_result start_jit(const struct sj_setting *setting, struct sj_step *step,
				    struct sj_version *version)
{
	struct sj_dso *parent = version->jit;
	// A replay after a late event may find another parent.
	if (!step->made_jit || (step->made_jit->parent && step->made_jit->parent != parent)) {
		struct sj_jit_owner owner =
			parent ? *sj_jit_object_owner(parent->object) : owner_of(setting, step);
		if (parent) {
			owner.pid = step->pid;
			owner.began = step->time;
			owner.ended = step->ended;
			owner.start_ticks = owner.dump_inode = 0;
		}
		struct sj_dso *made;
		SJ_TRY(add_jit(setting, &owner, NULL, parent, step->time, &made));
		if (sj_is_logged(setting->history, step)) {
			sj_dso_count_use(step->made_jit, -1);
			sj_dso_count_use(made, 1);
		}
		step->made_jit = made;
	}
	set_jit(version, step->made_jit);
	return SYMJET_OK;
}

static bool is_anonymous(const struct sj_range *range)
{
	return range && !sj_range_port(range);
}

static bool is_code_of_file(const struct sj_range *range)
{
	return range && sj_range_port(range) && !(range->flags & SJ_RANGE_DATA);
}

// The range for code that a process has moved from its file to anonymous memory, up to `last`. It
// keeps the file's table, and asks the process's JIT table too.
static struct sj_range moved_code(const struct sj_range *file, uint64_t last)
{
	struct sj_range range = {last, file->bias, NULL, file->id, SJ_RANGE_JIT};
	sj_range_set_port(&range, sj_range_port(file));
	return range;
}

static bool assign(const struct sj_setting *setting, struct sj_version *version, uint64_t start,
		   struct sj_range range)
{
	const struct sj_range *old = sj_ranges_find(version->maps, start);
	bool is_mapped_already = old && old->last >= range.last && old->link == range.link &&
				 old->bias == range.bias && old->flags == range.flags;
	return is_mapped_already ||
	       sj_ranges_assign(&version->maps, &setting->history->range_type, start, &range);
}

// The kernel merges neighbouring anonymous maps, and reports the whole. Parts that were inherited
// from a parent stay marked as the parent's.
static bool assign_anonymous(const struct sj_setting *setting, struct sj_version *version,
			     uint64_t start, struct sj_range range)
{
	struct sj_entry under = sj_tree_floor(version->maps, start);
	const struct sj_range *old = under.value;
	if (is_code_of_file(old) &&
	    sj_is_moved_code(start, range.last, under.key, old->last, old->id == version->program))
		return assign(setting, version, start, moved_code(old, range.last));
	for (bool has_parent = version->jit && version->jit->parent; has_parent;) {
		under = sj_tree_floor(version->maps, range.last);
		while ((old = under.value) && old->last >= start &&
		       !(is_anonymous(old) && old->id != range.id))
			under = under.key ? sj_tree_floor(version->maps, under.key - 1)
					  : (struct sj_entry){0};
		if (!old || old->last < start)
			break;
		if (old->last < range.last && !assign(setting, version, old->last + 1, range))
			return false;
		if (under.key <= start)
			return true;
		range.last = under.key - 1;
	}
	return assign(setting, version, start, range);
}

// In a list of maps, code that was moved earlier shows as an anonymous map between two maps of its
// file. This gives such a map back to the file.
static bool fill_gap_before(const struct sj_setting *setting, struct sj_version *version,
			    uint64_t start, const struct sj_range *range)
{
	struct sj_entry gap =
		start ? sj_tree_floor(version->maps, start - 1) : (struct sj_entry){0};
	const struct sj_range *anonymous = gap.value;
	if (!is_anonymous(anonymous) || anonymous->last != start - 1 || !gap.key)
		return true;
	const struct sj_range *before = sj_ranges_find(version->maps, gap.key - 1);
	if (!before || !sj_range_port(before) || before->id != range->id ||
	    before->bias != range->bias)
		return true;
	return assign(setting, version, gap.key, moved_code(range, start - 1));
}

static enum symjet_result add_map(const struct sj_setting *setting, struct sj_step *step,
				  struct sj_version *version)
{
	if (is_anonymous(&step->range))
		SJ_TRY_ALLOC(assign_anonymous(setting, version, step->start, step->range));
	else
		SJ_TRY_ALLOC(assign(setting, version, step->start, step->range));
	if (!is_anonymous(&step->range))
		SJ_TRY_ALLOC(fill_gap_before(setting, version, step->start, &step->range));
	if (step->is_of_file && !version->program)
		version->program = step->range.id;
	version->is_live |= !!(step->flags & SYMJET_MAP_LIVE);
	version->was_seen_running |= step->is_seen_running;
	if (step->given_jit)
		set_jit(version, step->given_jit);
	return !version->jit && step->range.flags & SJ_RANGE_JIT ? start_jit(setting, step, version)
								 : SYMJET_OK;
}

enum symjet_result sj_step_apply(const struct sj_setting *setting, struct sj_step *step,
				 const struct sj_version *before, struct sj_version *version)
{
	// A map after an exit is of a new process, whose fork was not seen.
	bool is_afresh = !before || step->kind == SYMJET_EVENT_EXEC ||
			 (step->kind == SYMJET_EVENT_MAP && before->exited);
	*version = is_afresh ? (struct sj_version){0} : *before;
	version->flat = NULL;
	sj_version_count(setting->history, version, 1);
	switch (step->kind) {
	case SYMJET_EVENT_MAP:
		return add_map(setting, step, version);
	case SYMJET_EVENT_UNMAP:
		SJ_TRY_ALLOC(sj_ranges_clear(&version->maps, &setting->history->range_type,
					     step->start, step->range.last));
		return SYMJET_OK;
	case SYMJET_EVENT_FORK:
		version->exited = version->was_seen_running = false;
		return version->jit ? start_jit(setting, step, version) : SYMJET_OK;
	case SYMJET_EVENT_EXEC:
		version->was_seen_running = step->is_seen_running ||
					    (before && before->was_seen_running && !before->exited);
		set_jit(version, step->given_jit);
		return SYMJET_OK;
	default:
		version->exited = true;
		return SYMJET_OK;
	}
}
