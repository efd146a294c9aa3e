#include "engine/resolve/unwinder.h"

#include "engine/cache/objects.h"
#include "engine/cache/rule_finder.h"
#include "engine/resolve/lookup.h"

struct sj_held_rules {
	struct sj_object *object; // a reference
	struct sj_rule_set *set;  // NULL if it has no file, or one for another CPU
};

// A cached rule. It is valid for as long as the rule set with this serial lasts.
struct sj_known_rule {
	uint64_t set_serial;
	struct sj_code code;
};

enum {
	KNOWN_RULES = 2048
};

// A range of addresses around one that was looked up, for which all but the rule is the same.
struct region {
	uint64_t first, size;
	enum sj_code_kind kind;
	uint32_t dso;
	bool may_be_jit; // though it is the map of a file
	struct sj_rule_set *set;
	uint64_t bias; // a runtime address less its objdump address
};

struct search {
	struct sj_unwinder *unwinder;
	const struct sj_saved_thread *thread;
	struct sj_lookup lookup;
	// A stack mostly goes back and forth between two files.
	struct region latest, before;
};

void sj_unwinder_let_go(struct sj_unwinder *unwinder)
{
	SJ_EACH (held, &unwinder->held) {
		if (held->set)
			sj_rules_release(held->set);
		sj_object_release(&held->object);
	}
	unwinder->held.count = 0;
	sj_map_clear(&unwinder->places);
}

void sj_unwinder_deinit(struct sj_unwinder *unwinder)
{
	sj_unwinder_let_go(unwinder);
	sj_map_deinit(&unwinder->places);
	free(unwinder->held.at);
	free(unwinder->known);
}

// Takes over the reference.
static enum symjet_result hold(struct sj_unwinder *unwinder, uint32_t dso, struct sj_object *given)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = given;
	SJ_TRY_ALLOC(sj_vec_reserve(&unwinder->held, 1));
	SJ_TRY(sj_object_load_headers(object));
	const struct sj_headers *headers = object->headers;
	struct sj_rule_set *set = NULL;
	if (headers && object->type->find_code && sj_cpu_of(headers->layout.header.machine))
		SJ_TRY(sj_rules_acquire(object, &set));
	unwinder->held.at[unwinder->held.count++] = (struct sj_held_rules){SJ_TAKE(object), set};
	SJ_TRY_ALLOC(sj_map_set(&unwinder->places, dso, unwinder->held.count));
	return SYMJET_OK;
}

// map_at(), place_in_file() and find_region() need the read-side section.
static struct sj_entry map_at(const struct search *search, uint64_t addr)
{
	const struct sj_process *process = sj_lookup_process(&search->lookup, search->thread->pid);
	return search->lookup.engine->search->floor(sj_maps_at(process, search->thread->time),
						    addr);
}

// Cuts the region of a map to the segment that holds the address.
static void place_in_file(const struct search *search, const struct sj_range *range, uint64_t addr,
			  struct region *region)
{
	const struct sj_port *port = sj_range_port(range);
	struct sj_inferred_layout inferred;
	enum symjet_status status;
	const struct sj_layout *layout =
		sj_port_layout(port, &(struct sj_asker){.loaded = port->object},
			       search->thread->time, &inferred, &status);
	uint64_t objdump_addr = addr - range->bias;
	const struct symjet_segment *segment = NULL;
	if (layout && layout->header.machine == search->thread->stack.cpu->machine &&
	    (port->side == SJ_BY_OBJDUMP ||
	     sj_offset_to_objdump(layout, objdump_addr, &objdump_addr)))
		segment = sj_segment_of_objdump(layout, objdump_addr);
	uint64_t into = segment ? objdump_addr - segment->objdump_addr : 0;
	if (!segment || into >= segment->memory_size) {
		*region = (struct region){addr, 1, region->kind, region->dso,
					  .may_be_jit = region->may_be_jit};
		return;
	}
	uint64_t below = SJ_MIN(addr - region->first, into),
		 above = SJ_MIN(range->last - addr, segment->memory_size - into - 1);
	region->first = addr - below;
	region->size = below + above + 1;
	region->bias = addr - objdump_addr;
}

// Fills `region`. If the unwinder does not hold its object yet, returns a reference to that object;
// else NULL.
static struct sj_object *find_region(const struct search *search, uint64_t addr,
				     struct region *region)
{
	struct sj_entry map = map_at(search, addr);
	const struct sj_range *range = map.value;
	*region = (struct region){addr, 1, .kind = SJ_CODE_UNMAPPED};
	if (!range || addr > range->last || range->flags & (SJ_RANGE_DATA | SJ_RANGE_JIT_DATA))
		return NULL;
	const struct sj_port *port = sj_range_port(range);
	bool is_jit = range->flags & SJ_RANGE_JIT;
	*region = (struct region){map.key, range->last - map.key + 1,
				  is_jit && !port ? SJ_CODE_JIT : SJ_CODE_WITHOUT_FILE,
				  .dso = port ? range->id : 0, .may_be_jit = is_jit && port};
	if (!port)
		return NULL;
	uint64_t place = sj_map_get(&search->unwinder->places, range->id);
	if (!place)
		return sj_object_acquire(port->object);
	if ((region->set = search->unwinder->held.at[place - 1].set))
		place_in_file(search, range, addr, region);
	return NULL;
}

static enum symjet_result enter_region(struct search *search, uint64_t addr)
{
	struct region left = search->latest;
	search->latest = search->before;
	search->before = left;
	while (addr - search->latest.first >= search->latest.size) {
		sj_lookup_begin(&search->lookup);
		struct sj_object *object = find_region(search, addr, &search->latest);
		sj_lookup_end(&search->lookup);
		if (!object)
			break;
		search->latest.size = 0;
		SJ_TRY(hold(search->unwinder, search->latest.dso, object));
	}
	return SYMJET_OK;
}

// Rules are cached, since most callers have been in the last few stacks too.
static enum symjet_result find_rule(struct sj_unwinder *unwinder, struct sj_rule_set *set,
				    uint64_t objdump_addr, struct sj_code *code)
{
	if (!unwinder->known)
		SJ_TRY_ALLOC(unwinder->known = calloc(KNOWN_RULES, sizeof *unwinder->known));
	struct sj_known_rule *known =
		&unwinder->known[sj_hash_mix(code->dso, objdump_addr) % KNOWN_RULES];
	if (known->set_serial == set->serial && known->code.dso == code->dso &&
	    known->code.objdump_addr == objdump_addr) {
		*code = known->code;
		return SYMJET_OK;
	}
	SJ_TRY(sj_rules_find(set, objdump_addr, code));
	*known = (struct sj_known_rule){set->serial, *code};
	return SYMJET_OK;
}

// A file that is gone, or is no ELF file, may be a JIT's own. Only the JIT's list of its code shows
// that: a program that has been deleted need not keep frame pointers.
static enum symjet_result ask_jit(const struct search *search, uint64_t addr, struct sj_code *code)
{
	struct symjet_batch batch = {sizeof batch,
				     1,
				     &addr,
				     .pid = search->thread->pid,
				     .flag = SYMJET_ADDR_USER,
				     .time = search->thread->time};
	struct symjet_frame frame;
	SJ_TRY(symjet_resolve(search->unwinder->engine, &batch, &frame));
	if (frame.dso && frame.dso != code->dso)
		code->kind = SJ_CODE_JIT;
	return SYMJET_OK;
}

static enum symjet_result find_code(void *context, uint64_t addr, struct sj_code *code)
{
	struct search *search = context;
	const struct region *region = &search->latest;
	if (addr - region->first >= region->size)
		SJ_TRY(enter_region(search, addr));
	*code = (struct sj_code){.kind = region->kind, .dso = region->dso};
	if (region->set)
		SJ_TRY(find_rule(search->unwinder, region->set, addr - region->bias, code));
	return region->may_be_jit && code->kind == SJ_CODE_WITHOUT_FILE
		       ? ask_jit(search, addr, code)
		       : SYMJET_OK;
}

static uint64_t highest_addr(struct search *search)
{
	sj_lookup_begin(&search->lookup);
	const struct sj_range *range = map_at(search, INT64_MAX).value;
	uint64_t addr = range ? range->last : 0;
	sj_lookup_end(&search->lookup);
	return addr;
}

enum symjet_result sj_unwind(struct sj_unwinder *unwinder, const struct sj_saved_thread *thread,
			     uint64_t *addrs, uint32_t *flags, struct sj_walked *walked)
{
	struct search search = {unwinder, thread, .lookup.engine = unwinder->engine};
	struct sj_walk walk = {thread->stack, &thread->registers, .find = find_code,
			       .context = &search};
	walk.addrs = addrs;
	walk.flags = flags;
	if (sj_has_link_register(thread->stack.cpu))
		walk.highest_addr = highest_addr(&search);
	return sj_walk(&walk, unwinder->is_plain, walked);
}
