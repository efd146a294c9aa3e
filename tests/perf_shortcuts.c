// A finished file is read ahead, and its plain stacks are made by a shortcut. The reference is the
// same recording as a pipe's output in the other byte order, to which neither applies.
#include "base/hash.h"
#include "io/perf/blocks.h"
#include "support/replay.h"
#include "support/rng.h"

SUITE(perf_shortcuts);

enum {
	MOST_THREADS = 3,
	SAMPLES = 20000,
	LONGEST_CHAIN = 40,
	EVENT_UPDATE = 78,
};

// Some entries switch the mode, and some look like the header of a sample.
static uint64_t draw_entry(struct rng *rng, uint64_t base)
{
	static const uint64_t odd[] = {PERF_CONTEXT_USER,
				       PERF_CONTEXT_KERNEL,
				       PERF_CONTEXT_GUEST,
				       PERF_DEFERRED,
				       UINT64_MAX,
				       (uint64_t)64 << 48 | PERF_RECORD_SAMPLE,
				       (uint64_t)4096 << 48 | PERF_RECORD_SAMPLE};
	return rng_below(rng, 60) ? base + rng_below(rng, 0x200)
				  : odd[rng_below(rng, SJ_COUNT(odd))];
}

static void draw_sample(struct rng *rng)
{
	uint64_t chain[2 * LONGEST_CHAIN + 3], *next = chain;
	bool in_kernel = rng_one_in(rng, 4);
	if (in_kernel) {
		*next++ = PERF_CONTEXT_KERNEL;
		for (uint64_t i = rng_below(rng, LONGEST_CHAIN); i; i--)
			*next++ = draw_entry(rng, 0xffffffff81000000);
	}
	if (rng_below(rng, 8)) {
		*next++ = PERF_CONTEXT_USER;
		for (uint64_t i = rng_below(rng, LONGEST_CHAIN); i; i--)
			*next++ = draw_entry(rng, BASE);
	}
	*next = 0;
	struct perf_sample sample = {.chain = chain,
				     .mode = in_kernel ? PERF_RECORD_MISC_KERNEL : 0};
	sample.ip = next - chain < 2 || rng_one_in(rng, 20) ? BASE + 7 : chain[1];
	sample.tid = PID + (uint32_t)rng_below(rng, 3);
	sample.cpu = (uint32_t)rng_below(rng, 8);
	sample.period = rng_below(rng, 1000);
	sample.time = writer.time + PERF_TICK - rng_below(rng, 3 * (uint64_t)PERF_TICK);
	record_sample(sample);
}

// Its words could be whole samples, with empty chains.
static void put_decoys(struct rng *rng)
{
	uint64_t words[400] = {0};
	for (size_t i = 0; i < SJ_COUNT(words); i += 1 + rng_below(rng, 12))
		words[i] = (56 + 8 * rng_below(rng, 100)) << 48 | PERF_RECORD_SAMPLE;
	perf_record(&writer, PERF_RECORD_THROTTLE, 0, words, sizeof words);
}

static void write_recording(uint64_t seed, bool is_pipe, bool is_big_endian)
{
	writer = (struct perf_writer){
		.is_pipe = is_pipe, .is_big_endian = is_big_endian, .time = RECORDED_AT};
	if (seed % 2)
		writer.events[0] = (struct perf_type){
			.fields = PERF_USUAL_FIELDS & ~(PERF_SAMPLE_PERIOD | PERF_SAMPLE_CPU),
			.fixed_period = 5};
	struct rng rng = {seed};
	for (int i = 0; i < SAMPLES; i++) {
		draw_sample(&rng);
		if (rng_one_in(&rng, 300))
			perf_round(&writer);
		if (rng_one_in(&rng, 200))
			COMM(.comm = format("c%d", i));
		if (rng_one_in(&rng, 500))
			put_decoys(&rng);
		if (rng_one_in(&rng, 4000))
			perf_payload(&writer, PERF_AUXTRACE,
				     8 * rng_below(&rng, SJ_PERF_BLOCK / 4));
		// It could change an event type, so reading ahead must end.
		if (seed == 2 && i == SAMPLES / 2)
			perf_record(&writer, EVENT_UPDATE, 0, NULL, 32);
	}
	perf_write("perf.data", &writer);
}

struct digest {
	uint64_t by_slot[SYMJET_POOL_SLOTS(MOST_THREADS)], counts[SYMJET_POOL_SLOTS(MOST_THREADS)];
	uint64_t sum, count;
	bool truncates;
};

static enum symjet_result hash_samples(void *context, const struct symjet_samples *samples,
				       unsigned slot, unsigned worker)
{
	(void)worker;
	struct digest *digest = context;
	const struct symjet_batch *batch = &samples->batch;
	digest->by_slot[slot] = 0;
	digest->counts[slot] = samples->count;
	for (size_t i = 0; i < samples->count; i++) {
		struct symjet_sample sample = samples->at[i];
		size_t first = sample.first;
		sample.first = 0;
		uint64_t hash = sj_hash_bytes(0, &sample, sizeof sample);
		for (size_t row = first; row < first + sample.depth; row++) {
			const uint64_t values[] = {batch->addrs[row], batch->flags[row],
						   batch->pids[row], batch->times[row]};
			hash = sj_hash_bytes(hash, values, sizeof values);
		}
		digest->by_slot[slot] += hash;
	}
	return SYMJET_OK;
}

static enum symjet_result add_up(void *context, unsigned slot)
{
	struct digest *digest = context;
	digest->sum += digest->by_slot[slot];
	digest->count += digest->counts[slot];
	if (digest->truncates && digest->count > SAMPLES / 4) {
		digest->truncates = false;
		cr_assert(!truncate("perf.data", 4096));
	}
	return SYMJET_OK;
}

static enum symjet_result digest_recording(unsigned threads, struct digest *digest)
{
	return replay_file((struct symjet_replay){sizeof(struct symjet_replay), digest,
						  hash_samples, add_up, threads, 0});
}

Test(perf_shortcuts, give_the_samples_of_the_long_way)
{
	for (uint64_t seed = 1; seed <= 3; seed++) {
		struct digest expected = {0};
		write_recording(seed, true, true);
		OK(digest_recording(1, &expected));
		cr_assert_eq(expected.count, SAMPLES);
		for (unsigned threads = 1; threads <= MOST_THREADS; threads++) {
			struct digest digest = {0};
			write_recording(seed, false, threads == 2);
			OK(digest_recording(threads, &digest));
			cr_expect(digest.count == SAMPLES && digest.sum == expected.sum,
				  "seed %d, %u threads", (int)seed, threads);
		}
	}
}

Test(perf_shortcuts, file_that_is_cut_while_it_is_read_ahead_is_refused)
{
	for (unsigned threads = 1; threads <= MOST_THREADS; threads++) {
		struct digest digest = {.truncates = true};
		write_recording(1, false, false);
		cr_expect_eq(digest_recording(threads, &digest), SYMJET_BAD_DATA);
		cr_expect(strstr(symjet_last_error(), "changed while it was read"));
		cr_expect(digest.count > SAMPLES / 4 && digest.count < SAMPLES);
	}
}
