// An interner gives what resolving each row would, while maps, JIT code and files change.
#include "engine/cache/jit_table.h"
#include "support/jitdump_writer.h"
#include "support/lines_harness.h"
#include "support/rng.h"

enum {
	PROCESSES = 4,
	PAGES = 4,
	MOST_SAMPLES = 40,
	MOST_DEPTH = 6,
	MOST_ROWS = MOST_SAMPLES * MOST_DEPTH,
	ROUNDS = 300,
};

#define KERNEL_BASE 0xffffffff81000000

static struct symjet_interner *interner;

static void set_up_interner(void)
{
	set_up();
	RESTART(.symfs = path_of("."));
	OK(symjet_interner_create(engine, &interner));
}

static void tear_down_interner(void)
{
	symjet_interner_destroy(interner);
	tear_down();
}

TestSuite(interning, .init = set_up_interner, .fini = tear_down_interner);

struct stacks {
	struct symjet_samples samples;
	struct symjet_sample at[MOST_SAMPLES];
	uint64_t addrs[MOST_ROWS], times[MOST_ROWS];
	uint32_t pids[MOST_ROWS], flags[MOST_ROWS];
};

static void start_stacks(struct stacks *stacks)
{
	stacks->samples = (struct symjet_samples){.at = stacks->at,
						  .batch = {.size = sizeof stacks->samples.batch,
							    .addrs = stacks->addrs,
							    .pids = stacks->pids,
							    .flags = stacks->flags,
							    .times = stacks->times}};
}

static void add_row(struct stacks *stacks, bool starts_sample, uint32_t pid, uint64_t time,
		    uint64_t addr, uint32_t flags)
{
	size_t row = stacks->samples.batch.count++;
	if (starts_sample)
		stacks->at[stacks->samples.count++] =
			(struct symjet_sample){.first = (uint32_t)row};
	stacks->at[stacks->samples.count - 1].depth++;
	stacks->addrs[row] = addr;
	stacks->times[row] = time;
	stacks->pids[row] = pid;
	stacks->flags[row] = flags;
}

// Returns how many rows were new.
static size_t check(const struct stacks *stacks, uint32_t options)
{
	const struct symjet_batch *batch = &stacks->samples.batch;
	const struct symjet_interned *interned;
	struct symjet_frame frames[MOST_ROWS];
	struct symjet_chain chains[MOST_ROWS];
	OK(symjet_intern(interner, &stacks->samples, options | SYMJET_INTERN_MISSES, &interned));
	OK(symjet_resolve_lines(engine, batch, frames, chains));
	size_t missed = 0;
	for (size_t row = 0; row < batch->count; row++) {
		uint32_t number = interned->numbers[row];
		cr_assert(number < interned->first_new + interned->new_count);
		if (memcmp(&interned->frames[number], &frames[row], sizeof *frames) != 0)
			cr_assert_fail("row %zu is %s, not %s", row,
				       describe(interned->frames[number]), describe(frames[row]));
		if (options & SYMJET_INTERN_LINES && interned->chains[number].id != chains[row].id)
			cr_assert_fail("row %zu has another chain", row);
		if (symjet_frame_status(&frames[row]) &&
		    (missed == interned->missed_count || interned->missed[missed++] != row))
			cr_assert_fail("row %zu is not listed as a miss", row);
	}
	cr_assert_eq(missed, interned->missed_count);
	for (size_t i = 0; i < interned->new_count; i++)
		if (interned->numbers[interned->new_rows[i]] != interned->first_new + i)
			cr_assert_fail("new number %zu is not that of its row", i);
	return interned->new_count;
}

static uint64_t any_addr(struct rng *rng, uint64_t base)
{
	return base + rng_below(rng, PAGES) * TEXT_SIZE + rng_below(rng, 3) * 0x100;
}

static void announce_code(struct rng *rng, uint32_t pid, uint64_t time)
{
	const char *name = format("code%" PRIu64, rng_below(rng, 3));
	if (pid % 2) {
		const char *line = format("%" PRIx64 " 100 %s\n", any_addr(rng, BASE), name);
		file_write(format("tmp/perf-%u.map", pid), "a", line, strlen(line));
		return;
	}
	struct blob record = {0};
	jitdump_load(&record, time, any_addr(rng, BASE), 0x100, name);
	file_write(format("jit-%u.dump", pid), "a", record.bytes, record.size);
	free(record.bytes);
}

// Some come late.
static void change_something(struct rng *rng, uint64_t now)
{
	static const char *const paths[] = {"/lines.so", "/plain.so", "/missing.so", "//anon",
					    "//anon"};
	uint32_t pid = PID + (uint32_t)rng_below(rng, PROCESSES);
	uint64_t time = rng_one_in(rng, 8) ? 1 + rng_below(rng, now) : now,
		 page = rng_below(rng, PAGES) * TEXT_SIZE;
	switch (rng_below(rng, 12)) {
	case 0:
		EVENT(FORK, .pid = pid, .time = time, .parent = PID + (pid + 1) % PROCESSES);
		break;
	case 1:
		EVENT(UNMAP, .pid = pid, .time = time, .start = BASE + page, .length = TEXT_SIZE);
		break;
	case 2:
		EVENT(SYMBOL, .pid = SYMJET_KERNEL_PID, .time = time, .start = KERNEL_BASE + page,
		      .length = 0x180, .path = format("program%" PRIu64, now));
		break;
	case 3:
		if (pid % 2 == 0)
			MAP(.pid = pid, .time = time, .start = 0x1000, .length = 0x1000,
			    .path = format("/jit-%u.dump", pid));
		break;
	case 4:
	case 5:
	case 6:
		announce_code(rng, pid, now);
		break;
	default:
		MAP(.pid = pid, .time = time, .start = BASE + page, .length = TEXT_SIZE,
		    .pgoff = TEXT_OFFSET, .path = paths[rng_below(rng, SJ_COUNT(paths))]);
	}
}

// Times mostly rise, as those of a recording do.
static void make_stacks(struct stacks *stacks, struct rng *rng, uint64_t from, uint64_t now)
{
	start_stacks(stacks);
	for (size_t i = 0; i < MOST_SAMPLES; i++) {
		uint32_t pid = PID + (uint32_t)rng_below(rng, PROCESSES);
		uint64_t time = rng_one_in(rng, 100) ? rng_below(rng, now)
						     : from + (now - from) * i / (MOST_SAMPLES - 1);
		for (size_t row = 0, depth = 1 + rng_below(rng, MOST_DEPTH); row < depth; row++) {
			bool in_kernel = rng_one_in(rng, 4);
			uint32_t mode = in_kernel ? SYMJET_ADDR_KERNEL : SYMJET_ADDR_USER;
			add_row(stacks, !row, pid, time,
				any_addr(rng, in_kernel ? KERNEL_BASE : BASE),
				(rng_one_in(rng, 10) ? 0 : mode) | (row ? SYMJET_ADDR_RETURN : 0));
		}
	}
}

Test(interning, agrees_with_resolving_while_everything_changes)
{
	PUT_DWARF("lines.so", .elf.build_id = "aa11");
	put_library("plain.so", "plain", "bb22");
	for (uint32_t pid = PID; pid < PID + PROCESSES; pid += 2) {
		struct blob header = {0};
		jitdump_header(&header, pid, 0);
		file_write(format("jit-%u.dump", pid), "w", header.bytes, header.size);
		free(header.bytes);
	}
	struct rng rng = {14};
	struct stacks stacks;
	size_t rows = 0, resolved = 0;
	for (uint64_t round = 0, now = 100; round < ROUNDS; round++) {
		uint64_t from = now;
		for (uint64_t changes = rng_below(&rng, 4); changes--;)
			change_something(&rng, now += 10);
		if (round == ROUNDS / 2) {
			put_library("missing.so", "found", "cc33");
			symjet_rescan(engine);
		}
		for (int again = 0; again < 3; again++, from = now) {
			make_stacks(&stacks, &rng, from, now += 10);
			resolved += check(&stacks, round / 50 % 2 ? SYMJET_INTERN_LINES : 0);
			rows += stacks.samples.batch.count;
		}
	}
	cr_expect_lt(resolved, rows * 2 / 3, "%zu of %zu rows were new", resolved, rows);
	struct symjet_stats stats = engine_stats();
	cr_expect(stats.frames[SYMJET_RESOLVED] && stats.frames[SYMJET_NO_SYMBOL] &&
		  stats.frames[SYMJET_NO_MAP] && stats.frames[SYMJET_NO_FILE] &&
		  stats.frames[SYMJET_AMBIGUOUS]);
}

Test(interning, processes_share_the_kernel_and_keep_their_own_numbers_apart)
{
	put_library("a.so", "a", NULL);
	put_library("b.so", "b", NULL);
	MAP(.path = "/a.so");
	MAP(.pid = PID + 1, .path = "/b.so");
	EVENT(SYMBOL, .pid = SYMJET_KERNEL_PID, .start = KERNEL_BASE, .length = 8, .path = "k");
	struct stacks stacks;
	start_stacks(&stacks);
	for (uint32_t i = 0; i < 6; i++) {
		add_row(&stacks, true, PID + i % 2, 0, KERNEL_BASE, SYMJET_ADDR_KERNEL);
		add_row(&stacks, false, PID + i % 2, 0, BASE, SYMJET_ADDR_USER);
	}
	cr_expect_eq(check(&stacks, 0), 3);
	cr_expect_eq(check(&stacks, SYMJET_INTERN_AFRESH), 3);
}

Test(interning, a_late_sample_does_not_get_the_name_of_later_code)
{
	struct blob dump = {0};
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 5, BASE, 0x100, "later");
	file_write("jit-5000000.dump", "w", dump.bytes, dump.size);
	free(dump.bytes);
	MAP(.time = 1, .path = "/jit-5000000.dump", .start = 0x1000, .length = 0x1000);
	MAP(.time = 1, .path = "//anon");
	struct stacks stacks;
	start_stacks(&stacks);
	const uint64_t times[] = {8, 9, 3, 9};
	for (size_t i = 0; i < SJ_COUNT(times); i++)
		add_row(&stacks, true, PID, times[i], BASE, SYMJET_ADDR_USER);
	cr_expect_lt(check(&stacks, 0), SJ_COUNT(times));
	EXPECT_TEXT(NAME(BASE, .time = 3), "(no-symbol)");
	EXPECT_TEXT(NAME(BASE, .time = 8), "later");
}

Test(interning, a_file_that_turns_up_is_named_from_then_on)
{
	MAP(.time = 1, .path = "/gone.so", .build_id = build_id("aa11"));
	put_library("copy.so", "found", "aa11");
	struct stacks stacks;
	for (int round = 0; round < 2; round++) {
		start_stacks(&stacks);
		for (uint64_t time = 2; time < (round ? 9 : 4); time++)
			add_row(&stacks, true, PID, time, BASE, SYMJET_ADDR_USER);
		check(&stacks, 0);
		MAP(.pid = PID + 1, .time = 5, .path = "/copy.so", .build_id = build_id("aa11"));
	}
	EXPECT_TEXT(NAME(BASE, .time = 3), "(no-file)");
	EXPECT_TEXT(NAME(BASE, .time = 8), "found");
}

Test(interning, wrong_calls_are_refused)
{
	struct stacks stacks;
	const struct symjet_interned *interned;
	start_stacks(&stacks);
	add_row(&stacks, true, PID, 0, BASE, 0);
	cr_expect_eq(symjet_intern(interner, &stacks.samples, 8, &interned), SYMJET_INVALID);
	stacks.at[0].depth = 2;
	cr_expect_eq(symjet_intern(interner, &stacks.samples, 0, &interned), SYMJET_INVALID);
	EXPECT_MENTION(symjet_last_error(), "beyond its batch");
}

Test(interning, latest_jit_code_does_not_answer_for_any_past_time)
{
	struct blob dump = {0};
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 10, BASE, 0x10, "before");
	jitdump_load(&dump, 20, BASE, 0x10, "after");
	file_write("jit.dump", "w", dump.bytes, dump.size);
	free(dump.bytes);
	MAP(.time = 1, .path = "/jit.dump", .start = 0x1000, .length = 0x1000);
	MAP(.time = 1, .path = "//anon");
	struct stacks stacks;
	const uint64_t times[] = {30, 31, SJ_ANY_PAST_TIME, 0, SJ_ANY_PAST_TIME};
	for (size_t i = 0; i < SJ_COUNT(times); i++) {
		start_stacks(&stacks);
		for (int row = 0; row < MOST_DEPTH; row++)
			add_row(&stacks, !row, PID, times[i], BASE, SYMJET_ADDR_USER);
		check(&stacks, 0);
	}
	EXPECT_TEXT(NAME(BASE, .time = SJ_ANY_PAST_TIME), "(ambiguous)");
}
