#include "base/build_id.h"
#include "stress/torture.h"

enum {
	ROWS = 1024,
	HELD = 64,
	JIT_SLOT = SLOTS,
};

struct row {
	uint64_t state;
	unsigned place, slot;
};

struct reading {
	struct world *world;
	struct symjet_batch batch;
	uint64_t last_state; // of a batch without times: the latest that it may have seen
	bool demangle;
	struct row rows[ROWS];
	uint64_t addrs[ROWS], times[ROWS];
	uint32_t pids[ROWS];
	struct symjet_frame frames[ROWS];
	struct symjet_location locations[ROWS];
	struct {
		uint32_t dso;
		struct symjet_names *names;
	} held[HELD];
};

// NULL if an id has expired.
static const char *name_of(struct reading *reading, struct symjet_frame frame)
{
	size_t place = frame.dso % HELD;
	if (reading->held[place].dso != frame.dso) {
		symjet_names_release(SJ_TAKE(reading->held[place].names));
		reading->held[place].dso = frame.dso;
		enum symjet_result result = symjet_names_acquire(reading->world->engine, frame.dso,
								 &reading->held[place].names);
		REQUIRE(result == SYMJET_OK || result == SYMJET_NOT_FOUND);
	}
	struct symjet_symbol symbol = {0};
	if (reading->held[place].names)
		OK(symjet_names_get(reading->held[place].names, frame.symbol, reading->demangle,
				    &symbol));
	return symbol.name;
}

static bool may_be_retired(const struct process *process)
{
	return process->exited_at && process->exited_at < torture.watermark;
}

static bool is_mapped(const struct process *process, unsigned slot)
{
	return slot == JIT_SLOT ? process->has_jit : process->libraries[slot] != NOTHING;
}

// An ancestor's name for the function differs from the process's own only in the pid.
static bool jit_frame_fits(struct reading *reading, size_t row, const struct process *process)
{
	struct symjet_frame frame = reading->frames[row];
	uint64_t distance = reading->addrs[row] % SLOT_SIZE;
	unsigned function = (unsigned)(distance / NUMBERED_JIT_SIZE);
	switch (symjet_frame_status(&frame)) {
	case SYMJET_RESOLVED:
		break;
	case SYMJET_NO_FILE:
		return !process->jit_functions;
	case SYMJET_NO_SYMBOL:
		return function >= process->jit_functions;
	default:
		return frame.symbol == SYMJET_AMBIGUOUS && process->inherits_jit;
	}
	const char *name = name_of(reading, frame);
	if (!name)
		return may_be_retired(process);
	uint32_t pid = process->inherits_jit ? numbered_jit_pid(name) : process->pid;
	char expected[NUMBERED_NAME_MAX];
	return frame.offset == distance % NUMBERED_JIT_SIZE &&
	       !strcmp(name, numbered_jit_name(pid, function, expected));
}

static bool frame_fits(struct reading *reading, size_t row, const struct process *process)
{
	struct symjet_frame frame = reading->frames[row];
	enum symjet_status status = symjet_frame_status(&frame);
	unsigned slot = reading->rows[row].slot;
	if (status == SYMJET_NO_MAP || !is_mapped(process, slot))
		return status == SYMJET_NO_MAP &&
		       (!is_mapped(process, slot) || may_be_retired(process));
	if (status == SYMJET_PENDING)
		return reading->batch.options & SYMJET_NO_WAIT;
	if (slot == JIT_SLOT)
		return jit_frame_fits(reading, row, process);

	unsigned library = process->libraries[slot];
	uint64_t distance = reading->addrs[row] % SLOT_SIZE, size = numbered_size(library);
	if (status || library == MISSING)
		return library == MISSING && status == SYMJET_NO_FILE &&
		       frame.offset == TEXT_OFFSET + distance;
	char expected[NUMBERED_NAME_MAX];
	numbered_name(library, (unsigned)(distance / size), reading->demangle && SJ_HAVE_LIBIBERTY,
		      expected);
	const char *name = name_of(reading, frame);
	return frame.offset == distance % size && name && !strcmp(name, expected);
}

static bool description_fits(struct reading *reading, uint32_t dso, unsigned library)
{
	struct symjet_dso_info info = {.size = sizeof info};
	OK(symjet_dso_info(reading->world->engine, dso, &info));
	count(DESCRIPTIONS, 1);
	if (strcmp(info.name, torture.libraries[library].path) != 0)
		return false;
	if (library == MISSING)
		return info.status == SYMJET_NO_FILE;
	return info.status == SYMJET_RESOLVED && (!info.loaded || info.symbol_count == FUNCTIONS) &&
	       sj_build_id_matches(&info.build_id, &torture.libraries[library].id) &&
	       info.segment_count;
}

static bool location_fits(struct reading *reading, size_t row, const struct process *process)
{
	struct symjet_location location = reading->locations[row];
	unsigned slot = reading->rows[row].slot;
	if (location.status == SYMJET_NO_MAP || !is_mapped(process, slot))
		return location.status == SYMJET_NO_MAP &&
		       (!is_mapped(process, slot) || may_be_retired(process));
	if (slot == JIT_SLOT)
		return !location.status && location.addr == reading->addrs[row];
	if (row % 32 == 0 && !description_fits(reading, location.dso, process->libraries[slot]))
		return false;
	if (process->libraries[slot] == MISSING)
		return location.status == SYMJET_NO_FILE;
	return !location.status && location.addr == TEXT_ADDR + reading->addrs[row] % SLOT_SIZE;
}

typedef bool fits_fn(struct reading *reading, size_t row, const struct process *process);

// Without a time, any state from the call's start to its end will do. A process whose
// place has been taken stays as it was when it exited.
static bool some_state_fits(struct reading *reading, size_t row, fits_fn *fits)
{
	const struct row *asked = &reading->rows[row];
	uint64_t last = reading->batch.times ? asked->state : reading->last_state;
	for (uint64_t state = asked->state; state <= last; state++) {
		const struct process *process =
			&reading->world->ring[state % RING].processes[asked->place];
		if (process->pid == reading->pids[row] && fits(reading, row, process))
			return true;
	}
	return false;
}

static void check(struct reading *reading, fits_fn *fits)
{
	reading->last_state = reading->world->begun;
	for (size_t row = 0; row < reading->batch.count; row++)
		if (!some_state_fits(reading, row, fits))
			FAIL("wrong %s for %#" PRIx64 " of process %u at time %" PRIu64
			     ": DSO %u, symbol or status %u",
			     fits == frame_fits ? "frame" : "location", reading->addrs[row],
			     reading->pids[row], reading->batch.times ? reading->times[row] : 0,
			     fits == frame_fits ? reading->frames[row].dso
						: reading->locations[row].dso,
			     fits == frame_fits ? reading->frames[row].symbol
						: reading->locations[row].status);
}

// Rows come in runs of one process and time, as stacks do.
static void make_rows(struct reading *reading, uint64_t first_state, struct rng *rng)
{
	uint64_t done = reading->world->done;
	struct row asked = {0};
	for (size_t row = 0; row < reading->batch.count; row++) {
		if (!row || rng_one_in(rng, 8)) {
			asked.state = reading->batch.times
					      ? first_state + rng_below(rng, done - first_state + 1)
					      : done;
			asked.place = (unsigned)rng_below(rng, PROCESSES);
		}
		asked.slot = (unsigned)rng_below(rng, SLOTS + 1);
		const struct state *state = &reading->world->ring[asked.state % RING];
		reading->rows[row] = asked;
		reading->pids[row] = state->processes[asked.place].pid;
		reading->times[row] = state->time;
		reading->addrs[row] =
			asked.slot == JIT_SLOT
				? NUMBERED_JIT +
					  rng_below(rng, JIT_FUNCTIONS / 4 * NUMBERED_JIT_SIZE)
				: SLOT_ADDR(asked.slot) +
					  rng_below(rng, FUNCTIONS * numbered_size(0));
	}
}

static void resolve(struct reading *reading)
{
	OK(symjet_resolve(reading->world->engine, &reading->batch, reading->frames));
	check(reading, frame_fits);
	size_t named = 0;
	for (size_t row = 0; row < reading->batch.count; row++)
		named += !symjet_frame_status(&reading->frames[row]);
	count(ANSWERS, reading->batch.count);
	count(NAMES, named);
	for (size_t i = 0; i < HELD; i++)
		symjet_names_release(reading->held[i].names);
}

void read_world(struct world *world, unsigned reader, struct rng *rng)
{
	uint64_t first_state;
	do
		world->holds[reader] = first_state = world->floor;
	while (world->floor != first_state);

	struct reading *reading = calloc(1, sizeof *reading);
	REQUIRE(reading);
	reading->world = world;
	reading->demangle = rng_one_in(rng, 2);
	reading->batch = (struct symjet_batch){
		.size = sizeof reading->batch,
		.count = 1 + rng_below(rng, rng_one_in(rng, 2) ? ROWS : 8),
		.addrs = reading->addrs,
		.pids = reading->pids,
		.times = rng_one_in(rng, 4) ? NULL : reading->times,
		.flag = rng_one_in(rng, 2) ? SYMJET_ADDR_USER : 0,
		.options = rng_one_in(rng, 4) ? SYMJET_NO_WAIT : 0,
	};
	make_rows(reading, first_state, rng);
	if (rng_one_in(rng, 3)) {
		OK(symjet_convert(reading->world->engine, &reading->batch, SYMJET_SPACE_OBJDUMP,
				  reading->locations));
		check(reading, location_fits);
		count(CONVERSIONS, reading->batch.count);
	} else {
		resolve(reading);
	}
	free(reading);
	world->holds[reader] = UINT64_MAX;
}
