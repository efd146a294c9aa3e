// The worker pool. Where a test needs an order of events, one stage waits for another.
#include <sched.h>
#include <stdatomic.h>

#include "support/harness.h"

SUITE(pool);

enum {
	THREADS = 4,
	SLOTS = SYMJET_POOL_SLOTS(THREADS),
	CHUNKS = 500,
	FAILING_CHUNK = 37,
};

enum stage {
	NO_STAGE,
	READ,
	WORK,
	WRITE
};

struct stream {
	unsigned threads;
	enum stage failing_stage;
	bool first_chunk_stalls; // until every slot is taken
	bool input_awaits_output;
	unsigned chunks[SLOTS];
	bool worked[SLOTS];
	atomic_bool busy_workers[THREADS];
	atomic_uint read, written, faults;
};

static enum symjet_result outcome(const struct stream *stream, enum stage stage, unsigned chunk)
{
	return stream->failing_stage == stage && chunk >= FAILING_CHUNK
		       ? sj_fail(SYMJET_STOPPED, "chunk %u", chunk)
		       : SYMJET_OK;
}

static enum symjet_result read_chunk(void *context, unsigned slot, bool *end)
{
	struct stream *stream = context;
	while (stream->input_awaits_output && stream->written < stream->read)
		sched_yield();
	size_t slots = SYMJET_POOL_SLOTS(stream->threads);
	stream->faults += slot >= slots || stream->read - stream->written >= slots;
	*end = stream->read == CHUNKS;
	if (*end)
		return SYMJET_OK;
	stream->worked[slot] = false;
	stream->chunks[slot] = stream->read++;
	return outcome(stream, READ, stream->chunks[slot]);
}

static enum symjet_result work_on_chunk(void *context, unsigned slot, unsigned worker)
{
	struct stream *stream = context;
	stream->faults +=
		worker >= stream->threads || atomic_exchange(&stream->busy_workers[worker], true);
	while (stream->first_chunk_stalls && !stream->chunks[slot] && stream->read < SLOTS)
		sched_yield();
	if (stream->chunks[slot] % 3 == 0)
		sched_yield();
	stream->worked[slot] = true;
	stream->busy_workers[worker] = false;
	return outcome(stream, WORK, stream->chunks[slot]);
}

static enum symjet_result write_chunk(void *context, unsigned slot)
{
	struct stream *stream = context;
	stream->faults += !stream->worked[slot] || stream->chunks[slot] != stream->written;
	SJ_TRY(outcome(stream, WRITE, stream->chunks[slot]));
	stream->written++;
	return SYMJET_OK;
}

static enum symjet_result run(struct stream *stream)
{
	struct symjet_pool pool = {.size = sizeof pool,
				   .context = stream,
				   .read = read_chunk,
				   .work = work_on_chunk,
				   .write = write_chunk,
				   .threads = stream->threads};
	return symjet_pool_run(&pool);
}

static void expect_whole_stream(struct stream *stream)
{
	OK(run(stream));
	cr_expect(stream->written == CHUNKS && !stream->faults);
}

Test(pool, chunks_are_written_in_order_with_any_thread_count)
{
	for (unsigned threads = 1; threads <= THREADS; threads++)
		expect_whole_stream(&(struct stream){.threads = threads});
}

Test(pool, slow_chunk_lets_reading_fill_the_slots_and_no_more)
{
	expect_whole_stream(&(struct stream){.threads = THREADS, .first_chunk_stalls = true});
}

Test(pool, writing_does_not_wait_for_more_input)
{
	expect_whole_stream(&(struct stream){.threads = 1, .input_awaits_output = true});
	expect_whole_stream(&(struct stream){.threads = THREADS, .input_awaits_output = true});
}

Test(pool, first_failure_of_any_stage_ends_the_run_after_the_chunks_before_it)
{
	for (enum stage stage = READ; stage <= WRITE; stage++)
		for (unsigned threads = 1; threads <= THREADS; threads++) {
			struct stream stream = {.threads = threads, .failing_stage = stage};
			cr_expect_eq(run(&stream), SYMJET_STOPPED);
			EXPECT_TEXT(symjet_last_error(), format("chunk %d", FAILING_CHUNK));
			cr_expect(stream.written == FAILING_CHUNK && !stream.faults);
			cr_expect_leq(stream.read, FAILING_CHUNK + SLOTS);
		}
}

Test(pool, thread_count_out_of_range_is_refused)
{
	cr_expect_eq(run(&(struct stream){.threads = 0}), SYMJET_INVALID);
	cr_expect_eq(run(&(struct stream){.threads = 1025}), SYMJET_INVALID);
}
