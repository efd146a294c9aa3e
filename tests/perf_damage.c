// Recordings that are cut, damaged or too large.
#include "support/replay.h"

SUITE(perf_damage);

enum {
	SAMPLES = 3
};

struct small {
	struct blob bytes;
	size_t data;          // where the records start
	size_t ends[SAMPLES]; // of each sample
};

// Each sample is followed by a round's end, which flushes it if it is compressed.
static struct small build_small(void)
{
	struct small small = {0};
	MMAP(.path = put_library("lib", "f", "aabb"), .build_id = "aabb");
	for (size_t i = 0; i < SAMPLES; i++) {
		SAMPLE(.ip = BASE);
		perf_round(&writer);
		small.ends[i] = writer.records.size - 8;
	}
	uint8_t first[24];
	memcpy(first, writer.records.bytes, sizeof first);
	small.bytes = perf_build(&writer);
	small.data = (size_t)((uint8_t *)memmem(small.bytes.bytes, small.bytes.size, first,
						sizeof first) -
			      small.bytes.bytes);
	for (size_t i = 0; i < SAMPLES; i++)
		small.ends[i] += small.data;
	return small;
}

static bool is_between_records(const struct blob *bytes, size_t length)
{
	size_t at = 16;
	while (at < length)
		at += bytes->bytes[at + 6] + 256U * bytes->bytes[at + 7];
	return at == length;
}

static void cut_at_every_length(bool through_pipe)
{
	writer.host_name = "elsewhere";
	struct small small = build_small();
	for (struct blob cut = small.bytes; cut.size--;) {
		const char *names = REPLAY(&cut, .through_pipe = through_pipe, .may_fail = true);
		size_t whole = 0;
		while (whole < SAMPLES && small.ends[whole] <= cut.size)
			whole++;
		cr_assert(replayed.count == whole && !names[strspn(names, "f ")],
			  "%zu bytes gave \"%s\"", cut.size, names);
		// Nothing tells a pipe that ends between records from a whole one.
		if (writer.is_pipe && is_between_records(&small.bytes, cut.size))
			continue;
		const char *offset = strstr(replayed.error, "offset ");
		cr_assert(replayed.result == SYMJET_BAD_DATA && offset &&
				  strtoull(offset + strlen("offset "), NULL, 10) <= cut.size &&
				  strstr(replayed.error, "perf.data: "),
			  "%zu bytes gave \"%s\"", cut.size, replayed.error);
	}
	free(small.bytes.bytes);
}

Test(perf_damage, cut_file_gives_every_whole_sample_and_then_an_offset)
{
	cut_at_every_length(false);
}

Test(perf_damage, cut_file_through_a_pipe_does_too)
{
	cut_at_every_length(true);
}

Test(perf_damage, cut_compressed_pipe_does_too)
{
	writer = (struct perf_writer){.is_pipe = true, .compression = PERF_COMPRESSED2};
	cut_at_every_length(true);
}

Test(perf_damage, killed_recording_gives_its_samples_and_says_so)
{
	writer = (struct perf_writer){.is_killed = true, .host_name = "elsewhere"};
	struct small small = build_small();
	EXPECT_TEXT(REPLAY(&small.bytes, .may_fail = true), "f f f");
	EXPECT_MENTION(replayed.error, "killed");
	EXPECT_MENTION(replayed.error, format("offset %zu", small.bytes.size));
	small.bytes.size = small.ends[2] - 1;
	EXPECT_TEXT(REPLAY(&small.bytes, .may_fail = true), "f f");
	EXPECT_MENTION(replayed.error, format("offset %zu", small.ends[1] + 8));
	free(small.bytes.bytes);
}

Test(perf_damage, damaged_record_is_named_by_its_offset)
{
	struct small small = build_small();
	size_t second = small.ends[0] + 8;
	for (uint8_t size = 0; size <= 16; size += 16) {
		small.bytes.bytes[second + 6] = size;
		EXPECT_TEXT(REPLAY(&small.bytes, .may_fail = true), "f");
		cr_expect_eq(replayed.result, SYMJET_BAD_DATA);
		EXPECT_MENTION(replayed.error, format("offset %zu", second));
	}
	free(small.bytes.bytes);
}

Test(perf_damage, cut_inside_a_payload_or_a_straddling_record_is_noticed)
{
	writer.is_pipe = true;
	SAMPLE(.ip = BASE);
	perf_payload(&writer, PERF_AUXTRACE, 64);
	writer.records.size -= 8;
	EXPECT_TEXT(REPLAY(.may_fail = true), "(no-map)");
	EXPECT_MENTION(replayed.error, "cut short");

	writer.compression = PERF_COMPRESSED;
	SAMPLE(.ip = BASE);
	SAMPLE(.ip = BASE);
	writer.uncompressed.size -= 8;
	EXPECT_TEXT(REPLAY(.may_fail = true), "(no-map)");
	EXPECT_MENTION(replayed.error, "cut short");
}

Test(perf_damage, any_changed_byte_is_survived_and_any_failure_names_the_file)
{
	for (unsigned form = 0; form < 2; form++) {
		writer = (struct perf_writer){.is_pipe = form,
					      .compression = form ? PERF_COMPRESSED : 0,
					      .events = {{.name = "cycles"}}};
		perf_build_id(&writer, "/other", "aabb", false);
		struct small small = build_small();
		for (size_t i = 0; i < small.bytes.size; i++) {
			small.bytes.bytes[i] ^= 0xff;
			REPLAY(&small.bytes, .may_fail = true);
			cr_assert(!replayed.result || strstr(replayed.error, "perf.data"),
				  "byte %zu: %s", i, replayed.error);
			small.bytes.bytes[i] ^= 0xff;
		}
		free(small.bytes.bytes);
	}
}

Test(perf_damage, reorder_limit_stops_only_a_recording_without_rounds)
{
	for (int has_rounds = 0; has_rounds < 2; has_rounds++) {
		for (int i = 0; i < 60000; i++) {
			SAMPLE(.ip = BASE);
			if (has_rounds && i % 1000 == 0)
				perf_round(&writer);
		}
		REPLAY(.reorder_limit = 2 << 20, .may_fail = true);
		cr_expect_eq(replayed.result, has_rounds ? SYMJET_OK : SYMJET_TOO_LARGE);
		cr_expect(has_rounds ? replayed.count == 60000 : replayed.count > 0);
		EXPECT_MENTION(replayed.error, has_rounds ? "" : "2 MiB");
	}
}
