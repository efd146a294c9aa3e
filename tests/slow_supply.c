// A `supply` that blocks delays no other file. If it did, these tests would hang.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "base/limits.h"
#include "support/require.h"
#include "support/supply_harness.h"

SUITE(slow_supply);

// Ids that start with this byte block at the gate, while it is shut.
#define SLOW "55"

static struct {
	sem_t reached, opened;
	atomic_bool is_shut;
} gate;

// Gives the file that is named after the id.
static int supply_past_gate(void *context, const char *path, const struct symjet_build_id *id,
			    bool debug)
{
	(void)context, (void)path, (void)debug;
	if (gate.is_shut && id->bytes[0] == 0x55) {
		sem_post(&gate.reached);
		sem_wait(&gate.opened);
		sem_post(&gate.opened);
	}
	char name[2 * SYMJET_BUILD_ID_MAX + 1];
	return open(symjet_build_id_format(id, name), O_RDONLY | O_CLOEXEC);
}

static void start(void)
{
	sem_init(&gate.reached, 0, 0);
	sem_init(&gate.opened, 0, 0);
	RESTART(.supply = supply_past_gate, .threads = 1, .retry_ms = UINT32_MAX);
}

static void open_gate(void)
{
	gate.is_shut = false;
	sem_post(&gate.opened);
}

static uint32_t put_build(const char *id)
{
	PUT_DWARF(id, .filler = 1100000, .elf.build_id = id);
	return open_id(id);
}

static bool has_lines(uint32_t dso, uint64_t addr, uint32_t options)
{
	struct symjet_frame frame;
	struct symjet_chain chain;
	struct symjet_batch batch = {sizeof batch,         1,       &addr,
				     SYMJET_SPACE_OBJDUMP, options, .dso = dso};
	REQUIRE(!symjet_resolve_lines(engine, &batch, &frame, &chain));
	return chain.id;
}

static void expect_others_to_load(void)
{
	EXPECT_TEXT(lines_in_dso(put_build("aa01"), HIDDEN), SAMPLE_OTHER);
	for (uint32_t dso = put_build("aa02"); !has_lines(dso, HIDDEN, SYMJET_NO_WAIT);)
		sched_yield();
}

static void *wait_for_lines(void *dso)
{
	REQUIRE(has_lines(*(uint32_t *)dso, EXPORTED, 0));
	return NULL;
}

Test(slow_supply, many_in_the_background)
{
	uint32_t slow[40];
	start();
	gate.is_shut = true;
	for (size_t i = 0; i < SJ_COUNT(slow); i++)
		cr_expect(!has_lines(slow[i] = put_build(format(SLOW "%02zx", i)), HIDDEN,
				     SYMJET_NO_WAIT));
	for (size_t i = 0; i < SJ_COUNT(slow); i++)
		sem_wait(&gate.reached);
	// These make more background threads wait for the loads that are stuck.
	for (size_t i = 0; i < SJ_COUNT(slow); i++) {
		struct symjet_answers *answers;
		struct symjet_batch batch = {sizeof batch,        1,
					     &(uint64_t){HIDDEN}, SYMJET_SPACE_OBJDUMP,
					     SYMJET_NO_WAIT,      .dso = slow[i]};
		OK(symjet_symbolize(engine, &batch, 0, &answers));
		cr_expect(answers->at->pending);
		symjet_answers_destroy(answers);
	}
	expect_others_to_load();
	open_gate();
	for (size_t i = 0; i < SJ_COUNT(slow); i++)
		EXPECT_TEXT(lines_in_dso(slow[i], HIDDEN), SAMPLE_OTHER);
}

// At each point where `supply` is asked: for symbols, for lines, and to open lines again.
Test(slow_supply, on_a_thread_of_the_caller)
{
	for (size_t stage = 0; stage < 3; stage++) {
		start();
		for (size_t i = 0; stage == 2 && i < SJ_MAX_KEPT_FILES; i++)
			cr_assert(has_lines(put_build(format("cc%02zx", i)), HIDDEN, 0));
		uint32_t slow = put_build(SLOW "00");
		if (stage == 1)
			EXPECT_TEXT(in_dso(slow, HIDDEN), "other");
		if (stage == 2)
			cr_assert(has_lines(slow, HIDDEN, 0));
		gate.is_shut = true;
		pthread_t thread;
		cr_assert(!pthread_create(&thread, NULL, wait_for_lines, &slow));
		sem_wait(&gate.reached);
		cr_expect(!has_lines(slow, EXPORTED, SYMJET_NO_WAIT));
		expect_others_to_load();
		open_gate();
		pthread_join(thread, NULL);
	}
}

Test(slow_supply, poorer_table_answers_without_waiting_while_a_better_one_is_asked_for)
{
	start();
	uint32_t dso = open_dso(put_stripped("a.so", SLOW "00"));
	EXPECT_TEXT(lines_in_dso(dso, EXPORTED), "outer ?:0:0");
	gate.is_shut = true;
	ask_again(SLOW "00");
	struct symjet_batch batch = {sizeof batch,          1,
				     &(uint64_t){EXPORTED}, SYMJET_SPACE_OBJDUMP,
				     SYMJET_NO_WAIT,        .dso = dso};
	for (size_t i = 0; i < 2; i++) {
		struct symjet_answers *answers;
		OK(symjet_symbolize(engine, &batch, 0, &answers));
		EXPECT_TEXT(answers->at->levels->function, "outer");
		symjet_answers_destroy(answers);
		if (!i)
			sem_wait(&gate.reached);
	}
	open_gate();
}

static void *resolve_four(void *dsos)
{
	struct symjet_frame frames[4];
	struct symjet_batch batch = {sizeof batch, 4, (uint64_t[]){HIDDEN, HIDDEN, HIDDEN, HIDDEN},
				     SYMJET_SPACE_OBJDUMP, .dsos = dsos};
	REQUIRE(!symjet_resolve(engine, &batch, frames));
	for (size_t i = 0; i < SJ_COUNT(frames); i++)
		REQUIRE(!symjet_frame_status(&frames[i]));
	return NULL;
}

Test(slow_supply, files_of_one_batch_are_asked_for_together)
{
	uint32_t slow[4];
	pthread_t thread;
	start();
	gate.is_shut = true;
	for (size_t i = 0; i < SJ_COUNT(slow); i++)
		slow[i] = put_build(format(SLOW "%02zx", i));
	cr_assert(!pthread_create(&thread, NULL, resolve_four, slow));
	for (size_t i = 0; i < SJ_COUNT(slow); i++)
		sem_wait(&gate.reached);
	open_gate();
	pthread_join(thread, NULL);
}

static int supply_too_late(void *context, const char *path, const struct symjet_build_id *id,
			   bool debug)
{
	supply_past_gate(context, path, id, debug);
	return SYMJET_SUPPLY_LATER;
}

Test(slow_supply, file_that_is_handed_over_before_supply_returns_is_not_missed)
{
	start();
	RESTART(.supply = supply_too_late, .retry_ms = UINT32_MAX);
	gate.is_shut = true;
	uint32_t dso = open_id(SLOW "00");
	cr_expect(!has_lines(dso, HIDDEN, SYMJET_NO_WAIT));
	sem_wait(&gate.reached);
	OK(hand_over(SLOW "00", PUT_DWARF("a.so", .elf.build_id = SLOW "00")));
	open_gate();
	EXPECT_TEXT(lines_in_dso(dso, HIDDEN), SAMPLE_OTHER);
}
