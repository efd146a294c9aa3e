#include "io/go/rules.h"

#include "io/go/tables.h"
#include "io/unwind/cpu.h"

enum {
	UNIT_FUNCTIONS = 32
};

struct go_source {
	struct sj_rule_source source;
	const struct sj_cpu *cpu;
	struct sj_go_tables tables;
};

static struct go_source *go_of(const struct sj_rule_source *source)
{
	return SJ_CONTAINER(source, struct go_source, source);
}

enum role {
	ORDINARY,
	OUTERMOST,
	SWITCHES_STACKS,
	INJECTED, // the runtime fakes a call of it from wherever the goroutine was
};

// These functions are known by name, because Go 1.16 has no flags for functions, and the flags of
// later releases do not tell every role.
static const struct {
	const char *name;
	enum role role;
} roles[] = {
	{"runtime.goexit", OUTERMOST},
	{"runtime.mstart", OUTERMOST},
	{"runtime.mcall", OUTERMOST},
	{"runtime.rt0_go", OUTERMOST},
	{"runtime.asmcgocall", SWITCHES_STACKS},
	{"runtime.cgocallback", SWITCHES_STACKS},
	{"runtime.clone", SWITCHES_STACKS},
	{"runtime.gogo", SWITCHES_STACKS},
	{"runtime.jmpdefer", SWITCHES_STACKS},
	{"runtime.morestack", SWITCHES_STACKS},
	{"runtime.nanotime1", SWITCHES_STACKS},
	{"runtime.sigtramp", SWITCHES_STACKS},
	{"runtime.systemstack", SWITCHES_STACKS},
	{"runtime.walltime1", SWITCHES_STACKS},
	{"runtime.asyncPreempt", INJECTED},
	{"runtime.sigpanic", INJECTED},
};

static enum role role_of(const struct go_source *go, const struct sj_go_function *function)
{
	struct sj_text name;
	if (!sj_go_text_at(&go->tables, SJ_GO_NAMES, function->name, &name))
		return SWITCHES_STACKS;
	for (size_t i = 0; i < SJ_COUNT(roles); i++)
		if (!strcmp(name.at, roles[i].name))
			return roles[i].role;
	// The trampoline after a signal handler, whose name changes between releases.
	if (function->flags & SJ_GO_WRITES_SP || strstr(name.at, "runtime.sigreturn") == name.at)
		return SWITCHES_STACKS;
	return function->flags & SJ_GO_IS_OUTERMOST ? OUTERMOST : ORDINARY;
}

// On a CPU with a link register, the return address is at the bottom of the frame. There an
// INJECTED call also has a frame that no table describes, so it cannot be unwound.
static struct sj_rule rule_of(const struct sj_cpu *cpu, enum role role, int32_t depth)
{
	bool has_link = sj_has_link_register(cpu);
	if (role == OUTERMOST)
		return (struct sj_rule){.kind = SJ_RULE_OUTERMOST};
	if (role == SWITCHES_STACKS)
		return (struct sj_rule){.kind = SJ_RULE_SWITCHES};
	if ((role == INJECTED && has_link) || depth < 0 ||
	    depth > (has_link ? INT16_MAX : SJ_RULE_MOST_SIZE - cpu->word))
		return (struct sj_rule){.kind = SJ_RULE_UNKNOWN};
	return (struct sj_rule){.kind = SJ_RULE_FROM_SP,
				.loses_fp = 1,
				.interrupts = role == INJECTED,
				.size = (uint32_t)depth + (has_link ? 0 : cpu->word),
				.ra_at = (int16_t)(has_link ? -depth : -cpu->word)};
}

static enum symjet_result add_function(const struct go_source *go, size_t index,
				       sj_rule_draft *draft)
{
	struct sj_go_function function;
	if (!sj_go_function_at(&go->tables, index, &function) || !function.stack_depths)
		return SYMJET_OK;
	enum role role = role_of(go, &function);
	struct sj_go_walk walk = sj_go_walk_of(&go->tables, &function, function.stack_depths);
	for (uint64_t done = 0; sj_go_walk_next(&walk); done = walk.end)
		SJ_TRY(sj_rule_draft_add(draft, function.start + done, function.start + walk.end,
					 rule_of(go->cpu, role, walk.value)));
	return SYMJET_OK;
}

static enum symjet_result read_unit(const struct sj_rule_source *source, size_t unit,
				    sj_rule_draft *draft)
{
	const struct go_source *go = go_of(source);
	size_t end = SJ_MIN((unit + 1) * UNIT_FUNCTIONS, go->tables.module.function_count);
	for (size_t i = unit * UNIT_FUNCTIONS; i < end; i++)
		SJ_TRY(add_function(go, i, draft));
	return SYMJET_OK;
}

static void destroy(struct sj_rule_source *source)
{
	sj_go_tables_deinit(&go_of(source)->tables);
	free(go_of(source));
}

static const struct sj_rule_source_type go_type = {read_unit, destroy};

static enum symjet_result fill(struct go_source *go, struct sj_elf *elf)
{
	SJ_AUTO(sj_go_memory_deinit) struct sj_go_memory memory = {0};
	SJ_TRY(sj_go_memory_init(&memory, elf));
	SJ_TRY(sj_go_tables_init(&go->tables, &memory));
	for (size_t i = 0; i < go->tables.module.function_count; i += UNIT_FUNCTIONS)
		SJ_TRY_ALLOC(
			sj_vec_push(&go->source.units,
				    (struct sj_rule_unit){sj_go_function_start(&go->tables, i)}));
	go->source.bytes = sizeof *go + go->tables.bytes.capacity;
	return SYMJET_OK;
}

enum symjet_result sj_go_open_rules(struct sj_elf *elf, struct sj_rule_source **source)
{
	bool is_marked = false;
	SJ_TRY(sj_go_is_marked(elf, &is_marked));
	if (!is_marked)
		return SYMJET_OK;
	struct go_source *go = calloc(1, sizeof *go);
	SJ_TRY_ALLOC(go);
	go->source.type = &go_type;
	go->cpu = sj_cpu_of(elf->header.machine);
	SJ_AUTO(sj_rule_source_close) struct sj_rule_source *made = &go->source;
	SJ_TRY(sj_go_explain(elf, fill(go, elf)));
	*source = SJ_TAKE(made);
	return SYMJET_OK;
}
