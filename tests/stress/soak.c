// soak [PROCESSES [LIBRARIES]]: a busy machine's short-lived processes, each sampled
// after it has gone, under a budget of under a third of the libraries' tables.
// Fails on a wrong name, or unless memory and descriptors level off.
#include <limits.h>
#include <sys/resource.h>

#include "base/limits.h"
#include "stress/stress.h"
#include "support/usage.h"

enum {
	FUNCTIONS = 2000,
	JIT_FUNCTIONS = 50,
	MAPS = 6,
	SAMPLES = 16,     // of each process
	ROUND = 250,      // processes in one update
	LAG = 4,          // rounds between a process's exit and its samples
	TICKS = 8,        // in a process's life
	PARENTS = 4,      // pids from 1; the even ones have JIT code, which their children inherit
	REUSED_PIDS = 97, // so few that each is taken again before its samples come
	PERIODS = 10,
};

struct process {
	uint32_t pid;
	uint64_t born;
	unsigned parent, libraries[MAPS];
	bool has_jit;
};

struct period {
	size_t resident, allocated, descriptors, dsos, processes;
};

static struct symjet_engine *engine;
static char *root;
static struct rng rng = {1};
static struct library *libraries;
static unsigned library_count;
static size_t round_count, budget;
static struct process processes[LAG + 1][ROUND];

// Mostly from a tenth of them, a window that passes over all twice in a run.
static unsigned pick_library(size_t round)
{
	uint64_t window = 2 * round * library_count / round_count;
	return (unsigned)((window + rng_below(&rng, rng_one_in(&rng, 200) ? library_count
									  : library_count / 10)) %
			  library_count);
}

static struct symjet_event *add(struct symjet_event *to, uint32_t pid, uint64_t time,
				struct symjet_event event)
{
	event.pid = pid;
	event.time = time;
	*to = event;
	return to + 1;
}

static void start_parents(void)
{
	for (uint32_t pid = 1; pid <= PARENTS; pid++) {
		struct symjet_event events[2];
		add(add(events, pid, 1, library_event(&libraries[pid], 0)), pid, 1, jit_event());
		OK(symjet_update(engine, events, pid % 2 ? 1 : 2));
	}
}

static void run_processes(size_t round)
{
	static struct symjet_event events[ROUND * (MAPS + 4)];
	struct symjet_event *end = events;
	for (size_t i = 0; i < ROUND; i++) {
		uint32_t serial = (uint32_t)(round * ROUND + i);
		struct process *process = &processes[round % (LAG + 1)][i];
		*process = (struct process){.pid = serial % 2 ? 100 + serial % REUSED_PIDS
							      : 1000 + serial,
					    .born = (serial + (uint64_t)1) * TICKS,
					    .parent = 1 + (unsigned)rng_below(&rng, PARENTS),
					    .has_jit = serial % 50 == 0};
		uint32_t pid = process->pid;
		end = add(end, pid, process->born,
			  (struct symjet_event){.kind = SYMJET_EVENT_FORK,
						.parent = process->parent});
		end = add(end, pid, process->born + 1,
			  (struct symjet_event){.kind = SYMJET_EVENT_EXEC});
		for (unsigned slot = 0; slot < MAPS; slot++) {
			process->libraries[slot] = pick_library(round);
			end = add(end, pid, process->born + 2 + slot / 2,
				  library_event(&libraries[process->libraries[slot]], slot));
		}
		if (process->has_jit) {
			numbered_jit_append(root, pid, 0, JIT_FUNCTIONS);
			end = add(end, pid, process->born + 4, jit_event());
		}
		end = add(end, pid, process->born + TICKS - 1,
			  (struct symjet_event){.kind = SYMJET_EVENT_EXIT});
	}
	OK(symjet_update(engine, events, (size_t)(end - events)));
}

static struct {
	uint64_t addrs[ROUND * SAMPLES], times[ROUND * SAMPLES], offsets[ROUND * SAMPLES];
	uint32_t pids[ROUND * SAMPLES];
	char names[ROUND * SAMPLES][NUMBERED_NAME_MAX];
	struct symjet_frame frames[ROUND * SAMPLES];
} rows;

// A process's first sample is from before its exec, in its parent's code.
static void make_sample(const struct process *process, size_t row)
{
	bool is_early = row % SAMPLES == 0;
	rows.pids[row] = process->pid;
	rows.times[row] = process->born + (is_early ? 0 : 5);
	rows.offsets[row] = rng_below(&rng, 16);
	if (process->has_jit && row % 2) {
		unsigned function = (unsigned)rng_below(&rng, JIT_FUNCTIONS);
		rows.addrs[row] = NUMBERED_JIT + function * NUMBERED_JIT_SIZE + rows.offsets[row];
		numbered_jit_name(process->pid, function, rows.names[row]);
		return;
	}
	unsigned slot = is_early ? 0 : (unsigned)rng_below(&rng, MAPS),
		 library = is_early ? process->parent : process->libraries[slot],
		 function = (unsigned)rng_below(&rng, FUNCTIONS);
	rows.addrs[row] = SLOT_ADDR(slot) + function * numbered_size(library) + rows.offsets[row];
	numbered_name(library, function, SJ_HAVE_LIBIBERTY, rows.names[row]);
}

static void check_samples(const struct process round[ROUND])
{
	for (size_t row = 0; row < ROUND * SAMPLES; row++)
		make_sample(&round[row / SAMPLES], row);
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = ROUND * SAMPLES,
				     .addrs = rows.addrs,
				     .pids = rows.pids,
				     .times = rows.times};
	OK(symjet_resolve(engine, &batch, rows.frames));
	for (size_t row = 0; row < batch.count; row++) {
		char name[NUMBERED_NAME_MAX];
		OK(symjet_frame_name(engine, &rows.frames[row], name, sizeof name));
		if (strcmp(name, rows.names[row]) != 0 ||
		    rows.frames[row].offset != rows.offsets[row])
			FAIL("%#" PRIx64 " of process %u is %s+%#" PRIx64 ", not %s+%#" PRIx64,
			     rows.addrs[row], rows.pids[row], name, rows.frames[row].offset,
			     rows.names[row], rows.offsets[row]);
	}
	for (size_t i = 0; i < ROUND; i++)
		if (round[i].has_jit)
			numbered_jit_remove(root, round[i].pid);
	OK(symjet_retire(engine, round[ROUND - 1].born + TICKS));
}

static void measure(struct period *most)
{
	struct symjet_stats stats = stats_of(engine);
	// Demangling and JIT code may add a little after the last eviction.
	if (stats.table_bytes > budget + budget / 4 + SJ_MIB)
		FAIL("%" PRIu64 " bytes of tables, with a budget of %zu", stats.table_bytes,
		     budget);
	*most = (struct period){SJ_MAX(most->resident, resident_bytes()),
				SJ_MAX(most->allocated, allocated_bytes()),
				SJ_MAX(most->descriptors, open_descriptors()),
				SJ_MAX(most->dsos, stats.dsos),
				SJ_MAX(most->processes, stats.processes)};
}

static double mib(uint64_t bytes)
{
	return (double)bytes / SJ_MIB;
}

static void run(struct period periods[PERIODS])
{
	printf("%9s %8s %9s %9s %9s %7s %12s %6s %6s %8s %10s\n", "processes", "seconds",
	       "most RSS", "RSS now", "most heap", "tables", "descriptors", "DSOs", "pids", "loads",
	       "evictions");
	double start = seconds_now();
	for (size_t round = 0; round < round_count; round++) {
		run_processes(round);
		if (round >= LAG)
			check_samples(processes[(round - LAG) % (LAG + 1)]);
		struct period *period = &periods[round * PERIODS / round_count];
		measure(period);
		if (period == &periods[(round + 1) * PERIODS / round_count])
			continue;
		struct symjet_stats stats = stats_of(engine);
		printf("%9zu %8.1f %9.1f %9.1f %9.1f %7.1f %12zu %6zu %6zu %8" PRIu64 " %10" PRIu64
		       "\n",
		       (round + 1) * ROUND, seconds_now() - start, mib(period->resident),
		       mib(resident_bytes()), mib(period->allocated), mib(stats.table_bytes),
		       period->descriptors, period->dsos, period->processes, stats.loads,
		       stats.evictions);
		fflush(stdout);
	}
	for (size_t round = round_count - LAG; round < round_count; round++)
		check_samples(processes[round % (LAG + 1)]);
}

// The most of the last four periods against the most before.
static void require_level(const struct period periods[PERIODS], size_t descriptors)
{
	size_t resident[2] = {0}, allocated[2] = {0};
	for (size_t i = 0; i < PERIODS; i++) {
		bool is_late = i >= PERIODS - 4;
		resident[is_late] = SJ_MAX(resident[is_late], periods[i].resident);
		allocated[is_late] = SJ_MAX(allocated[is_late], periods[i].allocated);
		if (periods[i].descriptors > descriptors ||
		    periods[i].processes > PARENTS + (LAG + 1) * ROUND ||
		    periods[i].dsos > library_count + (LAG + 3) * ROUND)
			FAIL("descriptors, processes or DSOs pile up");
	}
	// A sanitizer keeps freed memory aside.
	if (SANITIZED)
		return;
	// Each thread's arena of malloc has a high-water mark of its own.
	if (resident[1] > resident[0] + resident[0] / 8 + 2 * SJ_MIB)
		FAIL("resident memory grew from %.1f to %.1f MiB", mib(resident[0]),
		     mib(resident[1]));
	if (allocated[1] > allocated[0] + allocated[0] / 64 + 2 * SJ_MIB)
		FAIL("the heap grew from %.1f to %.1f MiB", mib(allocated[0]), mib(allocated[1]));
}

static uint64_t bytes_of_all_tables(void)
{
	uint32_t dso;
	char path[PATH_MAX];
	snprintf(path, sizeof path, "%s%s", root, libraries[1].path);
	OK(symjet_dso_open(engine, path, NULL, &dso));
	OK(symjet_preload(engine, &dso, 1));
	symjet_dso_close(engine, dso);
	return stats_of(engine).table_bytes * library_count;
}

int main(int argc, char **argv)
{
	round_count = (argc > 1 ? strtoul(argv[1], NULL, 10) : 1000000) / ROUND;
	library_count = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 2000;
	if (argc > 3 || round_count < 2 * PERIODS || library_count < 100) {
		fputs("usage: soak [PROCESSES [LIBRARIES]], at least 5000 and 100\n", stderr);
		return 2;
	}
	root = temp_dir_create();
	REQUIRE(libraries = calloc(library_count, sizeof *libraries));
	for (unsigned i = 0; i < library_count; i++) {
		library_init(&libraries[i], i);
		numbered_write(root, i, FUNCTIONS, false);
	}
	budget = 64 * SJ_MIB * library_count / 2000;
	size_t descriptors = open_descriptors();
	struct symjet_options options = {
		.size = sizeof options, .symfs = root, .memory_budget = budget, .threads = 2};
	OK(symjet_engine_create(&options, &engine));
	start_parents();
	uint64_t total = bytes_of_all_tables();
	REQUIRE(total > 2 * budget);
	printf("%u libraries with %.0f MiB of tables, and a budget of %.0f MiB\n", library_count,
	       mib(total), mib(budget));

	struct period periods[PERIODS] = {0};
	run(periods);
	struct rusage usage;
	REQUIRE(!getrusage(RUSAGE_SELF, &usage));
	printf("%" PRIu64 " names right; peak RSS %.1f MiB; %ld s of CPU time with the set-up\n",
	       stats_of(engine).frames[SYMJET_RESOLVED], mib((uint64_t)usage.ru_maxrss * SJ_KIB),
	       (long)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec));
	symjet_engine_destroy(engine);
	temp_dir_destroy(root);
	free(libraries);
	require_level(periods, descriptors);
	return 0;
}
