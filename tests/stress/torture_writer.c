#include <unistd.h>

#include "stress/torture.h"

static uint32_t first_pid(const struct world *world, size_t place)
{
	return 1 + (uint32_t)((size_t)(world - torture.worlds) * PROCESSES + place);
}

void world_init(struct world *world)
{
	struct state *state = &world->ring[0];
	world->engine = torture.engines[(world - torture.worlds) % ENGINES];
	world->safe_time = state->time = ++torture.clock;
	for (size_t i = 0; i < PROCESSES; i++) {
		state->processes[i].pid = first_pid(world, i);
		memset(state->processes[i].libraries, NOTHING, SLOTS);
	}
	for (size_t i = 0; i < READERS; i++)
		world->holds[i] = UINT64_MAX;
}

static struct symjet_event fork_into(struct state *state, struct process *child, struct rng *rng)
{
	const struct process *parent = &state->processes[rng_below(rng, PROCESSES)];
	parent = parent->exited_at ? state->processes : parent;
	if (rng_one_in(rng, 2)) {
		child->pid += WORLDS * PROCESSES;
		child->jit_functions = 0;
	}
	child->exited_at = 0;
	child->has_jit = child->inherits_jit = parent->has_jit;
	memcpy(child->libraries, parent->libraries, SLOTS);
	return (struct symjet_event){.kind = SYMJET_EVENT_FORK, .parent = parent->pid};
}

static struct symjet_event change(struct state *state, struct process *process, struct rng *rng)
{
	uint64_t choice = rng_below(rng, 64);
	unsigned slot = (unsigned)rng_below(rng, SLOTS);
	if (process->exited_at)
		return fork_into(state, process, rng);
	if (choice < 4 && process != state->processes) {
		process->exited_at = state->time;
		return (struct symjet_event){.kind = SYMJET_EVENT_EXIT};
	}
	if (choice == 4) {
		memset(process->libraries, NOTHING, SLOTS);
		process->has_jit = process->inherits_jit = false;
		return (struct symjet_event){.kind = SYMJET_EVENT_EXEC};
	}
	if (choice < 10) {
		process->libraries[slot] = NOTHING;
		return (struct symjet_event){
			.kind = SYMJET_EVENT_UNMAP, .start = SLOT_ADDR(slot), .length = SLOT_SIZE};
	}
	if (choice < 16) {
		if (process->jit_functions < JIT_FUNCTIONS) {
			numbered_jit_append(torture.root, process->pid, process->jit_functions, 4);
			process->jit_functions += 4;
			count(JIT_APPENDS, 1);
		}
		process->has_jit = true;
		return jit_event();
	}
	process->libraries[slot] = (uint8_t)rng_below(rng, LIBRARIES);
	return library_event(&torture.libraries[process->libraries[slot]], slot);
}

// Fills in state `number`, and returns the event that leads to it.
static struct symjet_event advance(struct world *world, uint64_t number, struct rng *rng)
{
	struct state *state = &world->ring[number % RING];
	for (size_t i = 0; i < PROCESSES; i++)
		if (state->processes[i].jit_functions &&
		    state->processes[i].pid != world->ring[(number + 1) % RING].processes[i].pid)
			numbered_jit_remove(torture.root, state->processes[i].pid);
	*state = world->ring[(number - 1) % RING];
	state->time = atomic_fetch_add_explicit(&torture.clock, 1, memory_order_relaxed) + 1;
	struct process *process = &state->processes[rng_below(rng, PROCESSES)];
	struct symjet_event event = change(state, process, rng);
	event.pid = process->pid;
	event.time = state->time;
	return event;
}

// The oldest state still needed. A hold below `safe` is about to be withdrawn.
static uint64_t oldest_needed(struct world *world, uint64_t safe)
{
	uint64_t oldest = world->done - SJ_MIN(world->done, WINDOW);
	world->floor = oldest;
	for (size_t i = 0; i < READERS; i++) {
		uint64_t hold = world->holds[i];
		oldest = SJ_MIN(oldest, hold);
	}
	return SJ_MAX(oldest, safe);
}

void *write_world(void *context)
{
	struct world *world = context;
	struct rng rng = {first_pid(world, 0)};
	for (uint64_t safe = 0; !is_over();) {
		struct symjet_event events[4];
		size_t group = 1 + rng_below(&rng, SJ_COUNT(events));
		safe = oldest_needed(world, safe);
		world->safe_time = world->ring[safe % RING].time;
		if (world->done + group - safe >= RING) {
			usleep(200);
			continue;
		}
		bool backwards = rng_one_in(&rng, 32);
		for (size_t i = 0; i < group; i++)
			events[backwards ? group - 1 - i : i] =
				advance(world, world->done + 1 + i, &rng);
		world->begun += group;
		OK(symjet_update(world->engine, events, group));
		world->done += group;
		count(EVENTS, group);
		count(LATE_EVENTS, backwards ? group - 1 : 0);
	}
	return NULL;
}
