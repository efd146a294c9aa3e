// Processes and their maps through time.
#include "support/harness.h"
#include "support/map_model.h"
#include "support/rng.h"

SUITE(history);

enum {
	PROCESSES = 5,
	FILES = 4,
	ROUNDS = 60,
	QUERIES = 200,
};

struct trial {
	struct rng rng;
	uint64_t seed, low, width, now, watermark;
	unsigned untimed_percent, late_percent;
	uint32_t dsos[FILES];
	map_model model;
	bool met_map, met_past_map; // a query has hit a map, and one that has gone since
};

static struct symjet_event random_event(struct trial *trial)
{
	static const enum symjet_event_kind rare[] = {SYMJET_EVENT_FORK, SYMJET_EVENT_FORK,
						      SYMJET_EVENT_EXEC, SYMJET_EVENT_EXIT};
	struct rng *rng = &trial->rng;
	struct symjet_event event = {.pid = 1 + (uint32_t)rng_below(rng, PROCESSES)};
	// A version that lasts keeps a copy of its own for readers.
	event.time = trial->now +=
		trial->seed % 2 && rng_one_in(rng, 16) ? 2000000 : rng_below(rng, 2);
	if (rng_below(rng, 100) < trial->late_percent)
		event.time -= rng_below(rng, SJ_MIN(trial->now - trial->watermark + 1, 30));
	if (rng_below(rng, 100) < trial->untimed_percent)
		event.time = 0;
	if (rng_one_in(rng, trial->width / 16)) {
		event.kind = rare[rng_below(rng, SJ_COUNT(rare))];
		event.parent =
			1 + (event.pid + (uint32_t)rng_below(rng, PROCESSES - 1)) % PROCESSES;
		return event;
	}
	event.kind = rng_one_in(rng, 4) ? SYMJET_EVENT_UNMAP : SYMJET_EVENT_MAP;
	uint64_t into = rng_below(rng, trial->width), most = rng_one_in(rng, 20) ? 200 : 12;
	event.start = trial->low + into;
	event.length = 1 + rng_below(rng, SJ_MIN(most, trial->width - into));
	// Often the same bias again, which a map may be merged for.
	event.pgoff = rng_one_in(rng, 2) ? into : rng_below(rng, 1000);
	event.dso = trial->dsos[rng_below(rng, FILES)];
	return event;
}

// The files are missing, so each frame shows the map alone: its DSO and file offset.
static void compare_with_model(struct trial *trial)
{
	uint64_t addrs[QUERIES], times[QUERIES];
	uint32_t pids[QUERIES];
	struct symjet_frame frames[QUERIES];
	struct rng *rng = &trial->rng;
	for (size_t i = 0; i < QUERIES; i++) {
		addrs[i] = trial->low - 1 + rng_below(rng, trial->width + 2);
		pids[i] = 1 + (uint32_t)rng_below(rng, PROCESSES);
		times[i] = rng_one_in(rng, 4)
				   ? 0
				   : trial->watermark +
					     rng_below(rng, trial->now - trial->watermark + 2);
	}
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = QUERIES,
				     .addrs = addrs,
				     .pids = pids,
				     .times = times};
	OK(symjet_resolve(engine, &batch, frames));
	for (size_t i = 0; i < QUERIES; i++) {
		const struct symjet_event *map =
			map_model_find(&trial->model, pids[i], times[i], addrs[i]);
		trial->met_map |= map != NULL;
		if (map && !trial->met_past_map)
			trial->met_past_map =
				map != map_model_find(&trial->model, pids[i], 0, addrs[i]);
		struct symjet_frame expected = {SYMJET_NO_OFFSET, SYMJET_NO_MAP, 0};
		if (map)
			expected = (struct symjet_frame){addrs[i] - map->start + map->pgoff,
							 SYMJET_NO_FILE, map->dso};
		if (memcmp(&frames[i], &expected, sizeof expected) != 0)
			cr_assert_fail("seed %" PRIu64 ": pid %u at time %" PRIu64
				       " has DSO %u at %#" PRIx64 ", not %u",
				       trial->seed, pids[i], times[i], frames[i].dso, addrs[i],
				       expected.dso);
	}
}

static void run_round(struct trial *trial, bool retires)
{
	struct symjet_event events[12];
	size_t count = 1 + rng_below(&trial->rng, SJ_COUNT(events));
	for (size_t i = 0; i < count; i++) {
		events[i] = random_event(trial);
		map_model_add(&trial->model, events[i]);
	}
	OK(symjet_update(engine, events, count));
	if (retires && rng_one_in(&trial->rng, 5)) {
		trial->watermark += rng_below(&trial->rng, trial->now - trial->watermark + 1);
		OK(symjet_retire(engine, trial->watermark));
		map_model_retire(&trial->model, trial->watermark);
	}
	compare_with_model(trial);
}

static void run_trials(unsigned untimed_percent, unsigned late_percent, bool retires)
{
	for (uint64_t seed = 0; seed < 24; seed++) {
		struct trial trial = {.rng = {seed},
				      .seed = seed,
				      .width = seed % 3 ? 64 : 1024,
				      .now = 1,
				      .watermark = 1,
				      .untimed_percent = untimed_percent,
				      .late_percent = late_percent};
		trial.low = seed % 2 ? -trial.width : 0;
		RESTART(0);
		for (size_t i = 0; i < FILES; i++)
			trial.dsos[i] = open_dso(format("missing-%zu.so", i));
		for (int round = 0; round < ROUNDS; round++)
			run_round(&trial, retires);
		free(trial.model.at);
		cr_expect(trial.met_map && (trial.met_past_map || untimed_percent == 100),
			  "seed %" PRIu64, seed);
	}
}

Test(history, untimed_events_equal_the_model)
{
	run_trials(100, 0, false);
}

Test(history, events_in_order_equal_the_model)
{
	run_trials(0, 0, false);
}

Test(history, late_events_equal_the_model)
{
	run_trials(0, 30, false);
}

Test(history, retiring_changes_no_later_answer)
{
	run_trials(0, 30, true);
}

Test(history, timed_and_untimed_events_mix)
{
	run_trials(25, 30, true);
}

Test(history, right_remainder_keeps_its_file_offsets)
{
	MAP(.path = put_library("old.so", "old", NULL));
	MAP(.path = put_library("new.so", "new", NULL), .start = BASE + 0x10, .length = 0x10,
	    .pgoff = TEXT_OFFSET);
	EXPECT_TEXT(in_process(BASE + 0xf), "old+0xf");
	EXPECT_TEXT(in_process(BASE + 0x10), "new");
	EXPECT_TEXT(in_process(BASE + 0x20), "old+0x20");
}

Test(history, fork_copies_maps_and_exec_drops_them)
{
	MAP(.time = 10, .path = put_library("a.so", "a", NULL));
	EVENT(FORK, .time = 20, .pid = 2, .parent = PID);
	EVENT(EXEC, .time = 30);
	EXPECT_TEXT(NAME(BASE, .time = 29), "a");
	EXPECT_TEXT(NAME(BASE, .time = 30), "(no-map)");
	EXPECT_TEXT(NAME(BASE, .pid = 2, .time = 19), "(no-map)");
	EXPECT_TEXT(NAME(BASE, .pid = 2), "a");
}

Test(history, samples_after_exit_resolve_until_retired)
{
	MAP(.time = 10, .path = put_library("a.so", "a", NULL));
	EVENT(EXIT, .time = 20);
	OK(symjet_retire(engine, 20));
	EXPECT_TEXT(NAME(BASE, .time = 25), "a");
	OK(symjet_retire(engine, 21));
	EXPECT_TEXT(NAME(BASE, .time = 25), "(no-map)");
	cr_expect_eq(engine_stats().processes, 0);
}

Test(history, reused_pid_starts_clean)
{
	MAP(.time = 10, .path = put_library("a.so", "a", NULL));
	EVENT(EXIT, .time = 20);
	MAP(.time = 30, .path = put_library("b.so", "b", NULL), .start = BASE + 0x10000);
	EXPECT_TEXT(NAME(BASE, .time = 29), "a");
	EXPECT_TEXT(NAME(BASE, .time = 30), "(no-map)");
	EXPECT_TEXT(NAME(BASE + 0x10000, .time = 30), "b");
}

Test(history, failed_update_changes_nothing)
{
	MAP(.time = 10, .path = put_library("a.so", "a", NULL));
	struct symjet_event events[] = {
		{.kind = SYMJET_EVENT_EXEC, .pid = PID, .time = 20},
		{.kind = SYMJET_EVENT_MAP, .pid = PID, .start = UINT64_MAX, .length = 2},
	};
	cr_expect_eq(symjet_update(engine, events, 2), SYMJET_INVALID);
	EXPECT_TEXT(in_process(BASE), "a");
	// A late event replays the log, which must not hold the exec either.
	EVENT(UNMAP, .time = 5, .start = 1, .length = 1);
	EXPECT_TEXT(in_process(BASE), "a");
}

Test(history, maps_file_replaces_a_process_from_its_time_on)
{
	MAP(.time = 10, .path = put_library("old.so", "old", NULL));
	const char *maps =
		put_text("maps", format("400000-401000 r-xp 00001000 00:00 0    %s\n"
					"500000-501000 rw-p 00000000 00:00 0    [stack]\n",
					put_library("with blank.so", "new", NULL)));
	OK(symjet_add_maps(engine, PID, 20, maps));
	EXPECT_TEXT(NAME(BASE, .time = 19), "old");
	EXPECT_TEXT(in_process(BASE), "(no-map)");
	EXPECT_TEXT(in_process(0x400001), "new+0x1");
	cr_expect_eq(info_of(FRAME(0x500000, 0).dso).kind, SYMJET_DSO_OTHER);
}

Test(history, bad_maps_file_is_blamed_by_line)
{
	const char *maps = put_text("maps", "400000-401000 r-xp 00000000 00:00 0 /a\nnonsense\n");
	cr_expect_eq(symjet_add_maps(engine, PID, 0, maps), SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "maps:2");
	EXPECT_TEXT(in_process(0x400000), "(no-map)");
}

Test(history, late_event_at_the_watermark_keeps_older_maps)
{
	MAP(.time = 10, .path = put_library("a.so", "a", NULL));
	MAP(.time = 20, .path = "/b", .start = 0x10000);
	MAP(.time = 30, .path = "/c", .start = 0x20000);
	OK(symjet_retire(engine, 20));
	MAP(.time = 20, .path = "/d", .start = 0x30000);
	EXPECT_TEXT(in_process(BASE), "a");
}

Test(history, event_older_than_the_watermark_is_refused)
{
	MAP(.time = 20, .path = put_library("new.so", "newer", NULL));
	OK(symjet_retire(engine, 30));
	struct symjet_event old = {SYMJET_EVENT_MAP,
				   PID,
				   .time = 10,
				   .start = BASE,
				   TEXT_SIZE,
				   TEXT_OFFSET,
				   .path = put_library("old.so", "older", NULL)};
	cr_expect_eq(symjet_update(engine, &old, 1), SYMJET_INVALID);
	EXPECT_MENTION(symjet_last_error(), "watermark");
	EXPECT_TEXT(in_process(BASE), "newer");
}

Test(history, runtime_batch_that_names_a_dso_is_refused)
{
	uint32_t dso = open_dso(put_library("a.so", "f", NULL));
	struct symjet_frame frame;
	struct symjet_batch batch = {sizeof batch, 1, &(uint64_t){TEXT_ADDR}, .dso = dso};
	cr_expect_eq(symjet_resolve(engine, &batch, &frame), SYMJET_INVALID);
	EXPECT_MENTION(symjet_last_error(), "space");
	batch = (struct symjet_batch){sizeof batch, 1, &(uint64_t){TEXT_ADDR}, .dsos = &dso};
	cr_expect_eq(symjet_resolve(engine, &batch, &frame), SYMJET_INVALID);
}
