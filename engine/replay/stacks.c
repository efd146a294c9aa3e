#include "engine/replay/stacks.h"

#include "io/perf/kept.h"
#include "io/perf/registers.h"

// A stack in the making, at the end of the columns.
struct draft {
	struct sj_stacks *stacks;
	const struct sj_replay_chunk *chunk;
	const struct sj_raw_sample *raw;
	struct symjet_sample *sample;
	struct sj_perf_annex annex;
	struct sj_cursor annexed; // the annex's bytes, unless they are in the file
	uint64_t ip;
	uint32_t own_flags; // of `ip`
	uint64_t *addrs;
	uint32_t *flags;
	uint32_t rows;
	uint32_t user; // the first row in user code, or `rows`
};

void sj_stacks_deinit(struct sj_stacks *stacks)
{
	sj_unwinder_deinit(&stacks->unwinder);
	free(stacks->addrs.at);
	free(stacks->flags.at);
	sj_stack_reads_deinit(&stacks->reads);
}

// There is always room for the sampled instruction too.
static inline enum symjet_result make_room(struct draft *draft, size_t more)
{
	struct sj_stacks *stacks = draft->stacks;
	size_t rows = draft->rows + more + 1;
	SJ_TRY_ALLOC(sj_vec_reserve(&stacks->addrs, rows) && sj_vec_reserve(&stacks->flags, rows));
	draft->addrs = stacks->addrs.at + stacks->addrs.count;
	draft->flags = stacks->flags.at + stacks->flags.count;
	return SYMJET_OK;
}

static void move_rows(struct draft *draft, uint32_t to, uint32_t from, uint32_t count)
{
	memmove(draft->addrs + to, draft->addrs + from, count * sizeof *draft->addrs);
	memmove(draft->flags + to, draft->flags + from, count * sizeof *draft->flags);
	draft->rows = to + count;
}

static void insert_row(struct draft *draft, uint32_t at, uint64_t addr, uint32_t flags)
{
	move_rows(draft, at + 1, at, draft->rows - at);
	draft->addrs[at] = addr;
	draft->flags[at] = flags;
}

// A hypervisor's addresses are no more the host's than a guest's are.
static uint32_t flags_of_mode(unsigned mode)
{
	return mode == SJ_PERF_MODE_KERNEL ? SYMJET_ADDR_KERNEL
	       : mode == SJ_PERF_MODE_USER ? SYMJET_ADDR_USER
	       : mode                      ? SYMJET_ADDR_GUEST
					   : 0;
}

// The first address in each mode is where that mode stopped. The rest are callers.
static inline enum symjet_result add_chain(struct draft *draft, struct sj_cursor chain,
					   uint32_t next_flags)
{
	SJ_TRY(make_room(draft, sj_cursor_left(&chain) / sizeof(uint64_t)));
	uint64_t *addrs = draft->addrs;
	uint32_t *flags = draft->flags, rows = draft->rows;
	for (const char *at = chain.at; at < chain.end; at += sizeof(uint64_t)) {
		uint64_t entry;
		memcpy(&entry, at, sizeof entry);
		entry = chain.swap ? __builtin_bswap64(entry) : entry;
		if (SJ_UNLIKELY(entry >= SJ_PERF_CONTEXT_FIRST)) {
			if (entry == SJ_PERF_CONTEXT_DEFERRED)
				break;
			next_flags = entry == SJ_PERF_CONTEXT_KERNEL ? SYMJET_ADDR_KERNEL
				     : entry == SJ_PERF_CONTEXT_USER ? SYMJET_ADDR_USER
								     : SYMJET_ADDR_GUEST;
			continue;
		}
		addrs[rows] = entry;
		flags[rows++] = next_flags;
		next_flags |= SYMJET_ADDR_RETURN;
	}
	draft->rows = rows;
	return SYMJET_OK;
}

static uint32_t first_user_row(const struct draft *draft)
{
	uint32_t row = 0;
	while (row < draft->rows && !(draft->flags[row] & SYMJET_ADDR_USER))
		row++;
	return row;
}

// Adds the calls that the CPU's branch record has kept, which are those that have not returned.
// Their addresses are those of the calls themselves. The chain's user part gives only where the
// innermost function had got to.
static enum symjet_result add_calls(struct draft *draft, struct sj_cursor branches)
{
	draft->rows = SJ_MIN(draft->rows, draft->user + 1);
	SJ_TRY(make_room(draft, sj_cursor_left(&branches) / SJ_PERF_BRANCH_SIZE + 1));
	if (draft->rows == draft->user && draft->own_flags == SYMJET_ADDR_USER)
		insert_row(draft, draft->rows, draft->ip, SYMJET_ADDR_USER);
	for (; sj_cursor_left(&branches); sj_take(&branches, SJ_PERF_BRANCH_SIZE)) {
		uint64_t from = sj_perf_word_at(branches, 0);
		if (from && from <= INT64_MAX)
			insert_row(draft, draft->rows, from, SYMJET_ADDR_USER);
	}
	return SYMJET_OK;
}

// Writes rows after the draft's, which are not yet part of it.
static enum symjet_result unwind(struct draft *draft, struct sj_saved_thread *thread,
				 struct sj_walked *walked)
{
	thread->pid = draft->sample->pid;
	thread->time = draft->raw->time;
	thread->stack.start = thread->registers.at[thread->stack.cpu->sp];
	SJ_TRY(make_room(draft, sj_walk_most_rows(sj_cursor_left(&thread->stack.bytes))));
	return sj_unwind(&draft->stacks->unwinder, thread, draft->addrs + draft->rows,
			 draft->flags + draft->rows, walked);
}

// Frame pointers skip the caller of a function that has made no frame record. The link register has
// that caller, if the function's rules say so. Such rules read no stack, so any stack pointer will
// do.
static enum symjet_result add_link(struct draft *draft, const struct sj_perf_extras *extras)
{
	struct sj_saved_thread thread = {.stack.bytes = sj_cursor_of(extras->rest.at, 0, false)};
	thread.stack.cpu =
		sj_perf_registers(draft->raw->arch, draft->raw->type, extras, &thread.registers);
	uint32_t second = draft->user + 1;
	if (!thread.stack.cpu || second > draft->rows || draft->raw->stage != SJ_EXEC_RUNNING)
		return SYMJET_OK;
	sj_set_register(&thread.registers, thread.stack.cpu->pc, draft->addrs[draft->user]);
	sj_set_register(&thread.registers, thread.stack.cpu->sp, 1 << 20);
	struct sj_walked walked;
	SJ_TRY(unwind(draft, &thread, &walked));
	if (walked.rows > 1 &&
	    (second == draft->rows || draft->addrs[second] != draft->addrs[draft->rows + 1]))
		insert_row(draft, second, draft->addrs[draft->rows + 1],
			   draft->flags[draft->rows + 1]);
	return SYMJET_OK;
}

// Whether the registers are the new program's, after an exec. The old program's registers lead
// nowhere in the new one, and a new program starts with a frame pointer of 0.
static bool has_started(const struct sj_saved_thread *thread, const struct sj_walked *walked)
{
	return walked->rows > 1 || (sj_cursor_left(&thread->stack.bytes) &&
				    !thread->registers.at[thread->stack.cpu->fp]);
}

// An old perf has the kernel follow frame pointers as well. That chain is kept if it agrees with
// the walk and goes further.
static bool chain_goes_on(const struct draft *draft, const struct sj_walked *walked)
{
	return walked->end != SJ_WALK_WHOLE && draft->rows - draft->user > walked->rows &&
	       !memcmp(draft->addrs + draft->user, draft->addrs + draft->rows,
		       walked->rows * sizeof *draft->addrs);
}

static enum symjet_stack_end end_of(const struct sj_walked *walked, bool is_copy_full)
{
	switch (walked->end) {
	case SJ_WALK_WHOLE:
		return SYMJET_STACK_WHOLE;
	case SJ_WALK_SHORT_COPY:
		return is_copy_full ? SYMJET_STACK_SHORT_COPY : SYMJET_STACK_UNREADABLE;
	case SJ_WALK_NO_FILE:
		return SYMJET_STACK_NO_FILE;
	case SJ_WALK_OTHER_STACK:
		return SYMJET_STACK_SWITCHED;
	default:
		return SYMJET_STACK_NO_RULES;
	}
}

static enum symjet_result add_unwound(struct draft *draft, struct sj_saved_thread *thread,
				      const struct sj_perf_extras *extras)
{
	const char *bytes = draft->annexed.at;
	if (draft->annex.kind == SJ_PERF_STACK_IN_FILE)
		SJ_TRY(sj_stack_reads_get(&draft->stacks->reads, draft->chunk, draft->raw, &bytes));
	thread->stack.bytes = sj_cursor_of(bytes, draft->annex.size, draft->annexed.swap);
	struct sj_walked walked = {0};
	if (draft->raw->stage != SJ_EXEC_LOADING)
		SJ_TRY(unwind(draft, thread, &walked));
	if (!walked.rows ||
	    (draft->raw->stage == SJ_EXEC_STARTING && !has_started(thread, &walked))) {
		draft->rows = draft->user;
		draft->sample->stack_end = SYMJET_STACK_IN_EXEC;
	} else if (!chain_goes_on(draft, &walked)) {
		move_rows(draft, draft->user, draft->rows, walked.rows);
		draft->sample->stack_end = end_of(
			&walked, extras->stack_room && sj_cursor_left(&thread->stack.bytes) ==
							       extras->stack_room);
		draft->sample->end_dso = walked.dso;
	}
	return SYMJET_OK;
}

static enum symjet_result add_saved(struct draft *draft, const struct sj_perf_extras *extras)
{
	struct sj_saved_thread thread;
	const struct sj_registers *registers = &thread.registers;
	const struct sj_cpu *cpu = thread.stack.cpu =
		sj_perf_registers(draft->raw->arch, draft->raw->type, extras, &thread.registers);
	if (!cpu)
		draft->sample->stack_end = SYMJET_STACK_OTHER_CPU;
	else if (!sj_is_known(registers, cpu->pc) || !sj_is_known(registers, cpu->sp))
		draft->sample->stack_end = SYMJET_STACK_NO_REGISTERS;
	// io_uring's workers belong to a process, but never run its code.
	else if (registers->at[cpu->pc] || registers->at[cpu->sp])
		return add_unwound(draft, &thread, extras);
	return SYMJET_OK;
}

// Completes or replaces the chain's user rows from the fields after it.
static enum symjet_result add_extras(struct draft *draft, struct sj_cursor body)
{
	const struct sj_perf_event_type *type = draft->raw->type;
	struct sj_perf_extras extras;
	bool is_sound = sj_perf_extras_parse(type, body, &extras);
	draft->user = first_user_row(draft);
	if (is_sound && sj_perf_has_call_stack(type))
		return add_calls(draft, extras.branches);
	if (!(type->fields & SJ_PERF_STACK_USER))
		return extras.abi && sj_perf_saves_only_link(draft->raw->arch, type)
			       ? add_link(draft, &extras)
			       : SYMJET_OK;
	if (!is_sound || !(type->fields & SJ_PERF_REGS_USER))
		draft->sample->stack_end = SYMJET_STACK_NO_REGISTERS;
	return extras.abi ? add_saved(draft, &extras) : SYMJET_OK;
}

static enum symjet_result add_deferred(struct draft *draft)
{
	if (draft->annex.kind == SJ_PERF_FRAMES)
		return add_chain(draft, draft->annexed, SYMJET_ADDR_USER);
	draft->sample->stack_end = draft->annex.kind == SJ_PERF_FRAMES_LOST_TO_EXEC
					   ? SYMJET_STACK_IN_EXEC
					   : SYMJET_STACK_NEVER_CAME;
	return SYMJET_OK;
}

// The chain may be empty, or leave out the mode in which the sample was taken. Under a precise
// event it starts where the interrupt came, which may even be after an entry to the kernel.
static void put_sampled_first(struct draft *draft, bool is_precise)
{
	if (draft->rows && (draft->addrs[0] == draft->ip || draft->raw->type->ip_at < 0))
		return;
	if (is_precise && draft->own_flags == SYMJET_ADDR_USER) {
		uint32_t user = first_user_row(draft);
		move_rows(draft, 0, user, draft->rows - user);
	}
	if (!draft->rows || draft->flags[0] != draft->own_flags)
		insert_row(draft, 0, draft->ip, draft->own_flags);
	else if (is_precise)
		draft->addrs[0] = draft->ip;
}

// The sample's own fields describe the thread that was switched out for the one that had waited.
static enum symjet_result add_off_cpu(struct draft *draft, struct sj_cursor body)
{
	struct sj_perf_off_cpu off_cpu;
	sj_perf_off_cpu_parse(draft->raw->type, body, &off_cpu);
	draft->sample->period = off_cpu.period;
	SJ_TRY(add_chain(draft, off_cpu.chain, SYMJET_ADDR_USER));
	if (!draft->rows)
		insert_row(draft, 0, 0, SYMJET_ADDR_USER);
	return SYMJET_OK;
}

static enum symjet_result add_on_cpu(struct draft *draft, const struct sj_perf_record *record)
{
	const struct sj_perf_event_type *type = draft->raw->type;
	if (!draft->sample->period)
		draft->sample->period = type->period_at < 0
						? type->fixed_period
						: sj_perf_word_at(record->body, type->period_at);
	draft->ip = sj_perf_word_at(record->body, type->ip_at);
	draft->own_flags = flags_of_mode(record->misc & SJ_PERF_MODE);
	SJ_TRY(add_chain(draft, sj_perf_chain(type, record->body), draft->own_flags));
	if (draft->annex.kind >= SJ_PERF_FRAMES)
		SJ_TRY(add_deferred(draft));
	if (type->fields & (SJ_PERF_BRANCH_STACK | SJ_PERF_REGS_USER | SJ_PERF_STACK_USER))
		SJ_TRY(add_extras(draft, record->body));
	put_sampled_first(draft, type->is_precise || record->misc & SJ_PERF_MISC_EXACT_IP);
	return SYMJET_OK;
}

static void finish(const struct draft *draft)
{
	struct sj_stacks *stacks = draft->stacks;
	draft->sample->first = (uint32_t)stacks->addrs.count;
	draft->sample->depth = draft->rows;
	stacks->flags.count = stacks->addrs.count += draft->rows;
}

// Copies the last sample's stack, for another event of the same group.
static enum symjet_result repeat_last(struct draft *draft)
{
	const struct symjet_sample *last = draft->sample - 1;
	SJ_TRY(make_room(draft, last->depth));
	draft->rows = last->depth;
	memcpy(draft->addrs, draft->addrs - last->depth, last->depth * sizeof *draft->addrs);
	memcpy(draft->flags, draft->flags - last->depth, last->depth * sizeof *draft->flags);
	draft->sample->cpu = last->cpu;
	draft->sample->stack_end = last->stack_end;
	draft->sample->end_dso = last->end_dso;
	finish(draft);
	return SYMJET_OK;
}

enum symjet_result sj_stacks_add(struct sj_stacks *stacks, struct sj_replay_chunk *chunk,
				 size_t index)
{
	const struct sj_raw_sample *raw = &chunk->raw.at[index];
	struct symjet_sample *sample = &chunk->samples.at[index];
	struct draft draft = {stacks, chunk, raw, .sample = sample};
	if (index && raw->record == raw[-1].record)
		return repeat_last(&draft);
	struct sj_perf_record record = sj_perf_record_at(raw->record, stacks->swap);
	if (raw->is_kept) {
		draft.annex = sj_perf_annex_of(raw->record);
		draft.annexed = sj_cursor_of(
			record.body.end,
			draft.annex.kind == SJ_PERF_STACK_IN_FILE ? 0 : draft.annex.size,
			record.body.swap);
	}
	struct sj_cursor cpu = sj_perf_word(record.body, raw->type->cpu_at);
	sample->cpu = sj_take_u32(&cpu);
	SJ_TRY(raw->is_off_cpu ? add_off_cpu(&draft, record.body) : add_on_cpu(&draft, &record));
	finish(&draft);
	return SYMJET_OK;
}

enum symjet_result sj_stacks_end(struct sj_stacks *stacks)
{
	sj_unwinder_let_go(&stacks->unwinder);
	return sj_stack_reads_end(&stacks->reads);
}
