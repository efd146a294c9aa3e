// What symjet_retire() frees, and what it must leave.
#include "base/limits.h"
#include "support/harness.h"
#include "support/numbered.h"

SUITE(retiring);

static bool is_known(uint32_t dso)
{
	return symjet_dso_info(engine, dso,
			       &(struct symjet_dso_info){.size = sizeof(struct symjet_dso_info)}) ==
	       SYMJET_OK;
}

static struct symjet_frame run_jit_code(uint32_t pid, uint64_t time)
{
	numbered_jit_append(".", pid, 0, 1);
	MAP(.pid = pid, .time = time, .start = NUMBERED_JIT);
	return FRAME(NUMBERED_JIT, .pid = pid, .time = time);
}

Test(retiring, replaced_maps_go_and_the_one_at_the_watermark_stays)
{
	for (uint64_t time = 10; time <= 30; time += 10)
		MAP(.time = time, .path = put_library(format("%" PRIu64, time),
						      format("at%" PRIu64, time), NULL));
	OK(symjet_retire(engine, 25));
	EXPECT_TEXT(NAME(BASE, .time = 15), "(no-map)");
	EXPECT_TEXT(NAME(BASE, .time = 25), "at20");
	EXPECT_TEXT(NAME(BASE, .time = 30), "at30");
}

Test(retiring, only_processes_that_exited_before_the_watermark_go)
{
	MAP(.time = 1, .path = put_library("a.so", "f", NULL));
	for (uint32_t i = 1; i <= 100; i++) {
		EVENT(FORK, .pid = PID + i, .parent = PID, .time = 2);
		EVENT(EXIT, .pid = PID + i, .time = 10 + i);
	}
	OK(symjet_retire(engine, 61));
	cr_expect_eq(engine_stats().processes, 51);
	EXPECT_TEXT(NAME(BASE, .pid = PID + 51, .time = 61), "f");
	OK(symjet_retire(engine, 200));
	cr_expect_eq(engine_stats().processes, 1);
	EXPECT_TEXT(in_process(BASE), "f");
}

Test(retiring, jit_table_goes_with_its_process)
{
	RESTART(.symfs = path_of("."));
	struct symjet_frame frame = run_jit_code(PID, 1);
	EVENT(EXIT, .time = 2);
	cr_assert_gt(engine_stats().table_bytes, 0);
	OK(symjet_retire(engine, 3));
	cr_expect(!is_known(frame.dso));
	cr_expect_eq(engine_stats().dsos, 0);
	cr_expect_eq(engine_stats().table_bytes, 0);
	cr_expect_neq(run_jit_code(PID, 4).dso, frame.dso);
}

Test(retiring, held_jit_names_outlive_their_process)
{
	struct symjet_names *names;
	struct symjet_symbol symbol;
	RESTART(.symfs = path_of("."));
	struct symjet_frame frame = run_jit_code(7, 1);
	OK(symjet_names_acquire(engine, frame.dso, &names));
	EVENT(EXIT, .pid = 7, .time = 2);
	OK(symjet_retire(engine, 3));
	OK(symjet_retire(engine, 4));
	OK(symjet_names_get(names, frame.symbol, true, &symbol));
	EXPECT_TEXT(symbol.name, "compiled 0 of 7");
	symjet_names_release(names);
	cr_expect_eq(engine_stats().table_bytes, 0);
}

Test(retiring, late_event_leaves_the_jit_ids_of_running_processes_alone)
{
	RESTART(.symfs = path_of("."));
	struct symjet_frame mapped = run_jit_code(7, 20);
	numbered_jit_append(".", 8, 0, 1);
	EVENT(FORK, .pid = 8, .parent = 7, .time = 21);
	struct symjet_frame inherited = FRAME(NUMBERED_JIT, .pid = 8);
	MAP(.time = 30, .path = "/a.so");
	MAP(.time = 10, .path = "/b.so");
	OK(symjet_retire(engine, 5));
	EXPECT_TEXT(describe(mapped), "compiled 0 of 7");
	EXPECT_TEXT(describe(inherited), "compiled 0 of 8");
	EVENT(EXIT, .pid = 7, .time = 40);
	EVENT(EXIT, .pid = 8, .time = 40);
	OK(symjet_retire(engine, 50));
	cr_expect_eq(engine_stats().dsos, 2);
}

Test(retiring, map_that_is_dumped_again_and_again_takes_no_more_memory)
{
	RESTART(.symfs = path_of("."));
	struct symjet_frame first = run_jit_code(PID, 1);
	uint64_t bytes = 0;
	for (unsigned dump = 0; dump < 20; dump++) {
		// Each starts with another line, and is seen half written.
		put_text(format("tmp/perf-%d.map", PID), dump % 2 ? "1 1 odd\n" : "1 1 even\n");
		EXPECT_TEXT(in_process(NUMBERED_JIT), "(no-symbol)");
		numbered_jit_append(".", PID, 0, 100);
		cr_expect_eq(FRAME(NUMBERED_JIT, 0).symbol, first.symbol);
		bytes = dump == 2 ? engine_stats().table_bytes : bytes;
	}
	cr_expect_eq(engine_stats().table_bytes, bytes);
}

Test(retiring, small_jit_tables_take_little_of_the_budget)
{
	RESTART(.symfs = path_of("."));
	for (uint32_t pid = 1; pid <= 10; pid++)
		run_jit_code(pid, 1);
	cr_expect_leq(engine_stats().table_bytes, 10 * 8 * SJ_KIB);
}

Test(retiring, oldest_idle_files_go_once_there_are_too_many)
{
	struct symjet_names *names;
	struct symjet_symbol symbol;
	uint32_t open = open_dso(put_library("open.so", "f", NULL)),
		 idle = open_dso(put_library("idle.so", "g", NULL)),
		 held = open_dso(put_library("held.so", "h", NULL)), latest = 0;
	MAP(.path = put_library("mapped.so", "i", NULL));
	struct symjet_frame mapped = FRAME(BASE, 0),
			    frame = FRAME(TEXT_ADDR, .dso = held, .space = SYMJET_SPACE_OBJDUMP);
	EXPECT_TEXT(in_dso(idle, TEXT_ADDR), "g");
	OK(symjet_names_acquire(engine, held, &names));
	symjet_dso_close(engine, idle);
	symjet_dso_close(engine, held);
	OK(symjet_retire(engine, 1));
	cr_expect(is_known(idle));

	for (unsigned i = 0; i < SJ_MAX_IDLE_DSOS; i++) {
		struct symjet_build_id id = numbered_build_id(i);
		cr_assert(!symjet_dso_open(engine, NULL, &id, &latest));
		symjet_dso_close(engine, latest);
	}
	OK(symjet_retire(engine, 2));
	cr_expect_eq(engine_stats().dsos, SJ_MAX_IDLE_DSOS + 2);
	cr_expect(is_known(open) && is_known(latest) && !is_known(held));
	EXPECT_TEXT(in_dso(idle, TEXT_ADDR), "(no-map)");
	EXPECT_TEXT(describe(mapped), "i");
	OK(symjet_names_get(names, frame.symbol, false, &symbol));
	EXPECT_TEXT(symbol.name, "h");
	symjet_names_release(names);
	cr_expect_eq(engine_stats().symbols, 1);
	cr_expect_gt(open_dso("idle.so"), latest);
}
