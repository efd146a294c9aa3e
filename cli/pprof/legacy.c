// These formats hold return addresses. In a pprof profile a caller's address lies within its
// call, so each steps back by one. Types, labels and scaling are those that pprof gives them.
#include "cli/pprof/legacy.h"

#include <math.h>

#include "base/pprof_fields.h"
#include "cli/pprof/compose.h"

// pprof charges an allocation to the first caller that does not match this.
#define ALLOCATORS \
	"(__libc_|__|tc_|(::)?do_)?(malloc|calloc|realloc|p?valloc|(posix_)?memalign)|" \
	"(::)?do_malloc_.*|tc_new.*|tcmalloc::.*|operator new(\\[\\])?|DoSampledAllocation|" \
	"(_M_)?allocate|__gnu_cxx::new_allocator<.*>::allocate"

// A CPU profile is machine words: a header of 0, 3, 0, the period in microseconds and 0; for each
// stack a count, a depth and the addresses; and 0, 1, 0. The text of the maps follows.
struct words {
	struct sj_text rest;
	size_t size;
	bool is_big_endian;
};

static size_t words_left(const struct words *words)
{
	return sj_text_length(words->rest) / words->size;
}

static uint64_t take_word(struct words *words)
{
	uint64_t word = 0;
	for (size_t i = 0; i < words->size; i++)
		word = word << 8 |
		       (uint8_t)words->rest.at[words->is_big_endian ? i : words->size - 1 - i];
	words->rest.at += words->size;
	return word;
}

// Gives the period in nanoseconds, and the words after the header; 0 if it is no CPU profile.
static uint64_t take_cpu_header(struct sj_text data, struct words *words)
{
	for (unsigned form = 0; form < 4; form++) {
		uint64_t header[5] = {0};
		bool is_32_bit = form & 1, is_big_endian = form & 2;
		*words = (struct words){data, is_32_bit ? 4 : 8, is_big_endian};
		if (words_left(words) < SJ_COUNT(header))
			continue;
		for (size_t i = 0; i < SJ_COUNT(header); i++)
			header[i] = take_word(words);
		if (!header[0] && header[1] == 3 && !header[2] && !header[4])
			return header[3] * 1000;
	}
	return 0;
}

static enum symjet_result convert_cpu(struct composer *composer, struct words words,
				      uint64_t period)
{
	compose_value_type(composer, PROFILE_SAMPLE_TYPE, "samples", "count");
	compose_value_type(composer, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
	compose_value_type(composer, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	sj_wire_put_number(composer->out, PROFILE_PERIOD, period);
	while (words_left(&words) >= 3) {
		uint64_t count = take_word(&words), depth = take_word(&words);
		if (!depth || depth > words_left(&words))
			break;
		uint64_t sampled = take_word(&words);
		if (!count && depth == 1 && !sampled)
			return compose_maps(composer, words.rest);
		SJ_TRY(compose_frame(composer, sampled));
		for (uint64_t i = 1; i < depth; i++) {
			uint64_t caller = take_word(&words);
			// The unwinder may repeat the address that the signal gave.
			if (i > 1 || caller != sampled)
				SJ_TRY(compose_frame(composer, caller - 1));
		}
		compose_sample(composer, (const uint64_t[]){count, count * period}, 2, 0, 0);
	}
	return sj_fail(SYMJET_BAD_DATA,
		       "a gperftools CPU profile that is damaged or cut, and so has no maps; the "
		       "program must exit normally, or call ProfilerStop()");
}

// A heap profile is lines of "OBJECTS: BYTES [OBJECTS: BYTES] @ ADDRESS...", for what is in use
// and all that was allocated. The first has the totals, and the profile's kind after its @.
struct heap_counts {
	uint64_t in_use[2], allocated[2];
};

struct heap {
	uint64_t period;    // mean bytes between samples; 1 if every allocation counts
	bool has_allocated; // the counts of all allocations differ from those in use
	uint64_t size_key;  // the index of the string that names the size label
};

static bool take_count(struct sj_text *line, uint64_t *count, const char *after)
{
	sj_text_blanks(line);
	bool is_number = sj_text_decimal(line, count);
	sj_text_blanks(line);
	return is_number && *count <= INT64_MAX && sj_text_take(line, after);
}

static bool take_heap_counts(struct sj_text *line, struct heap_counts *counts)
{
	return take_count(line, &counts->in_use[0], ":") &&
	       take_count(line, &counts->in_use[1], "[") &&
	       take_count(line, &counts->allocated[0], ":") &&
	       take_count(line, &counts->allocated[1], "] @");
}

static bool parse_heap_header(struct sj_text line, struct heap *heap)
{
	struct heap_counts totals;
	if (!sj_text_take(&line, "heap profile:") || !take_heap_counts(&line, &totals))
		return false;
	*heap = (struct heap){.period = 1};
	for (size_t i = 0; i < 2; i++)
		heap->has_allocated |=
			totals.allocated[i] && totals.allocated[i] != totals.in_use[i];
	if (sj_text_take(&line, " heap_v2/") || sj_text_take(&line, " heapz_v2/"))
		return sj_text_decimal(&line, &heap->period);
	return sj_text_take(&line, " heapprofile") || sj_text_take(&line, " growth");
}

// Sampling is a Poisson process over bytes: an object is seen with the chance 1 - e^(-size/period).
static void scale_up(const uint64_t sampled[2], uint64_t period, uint64_t values[2])
{
	memcpy(values, sampled, 2 * sizeof *values);
	if (period <= 1 || !sampled[0] || !sampled[1])
		return;
	double chance = -expm1(-(double)sampled[1] / (double)sampled[0] / (double)period);
	for (size_t i = 0; i < 2; i++) {
		double value = (double)sampled[i] / chance;
		values[i] = value < 0x1p63 ? (uint64_t)value : INT64_MAX;
	}
}

static enum symjet_result convert_heap_sample(struct composer *composer, const struct heap *heap,
					      struct sj_text line, size_t number)
{
	struct heap_counts counts;
	bool has_counts = take_heap_counts(&line, &counts);
	for (uint64_t addr; has_counts && sj_text_blanks(&line) && sj_text_hex(&line, &addr);)
		SJ_TRY(compose_frame(composer, addr - 1));
	if (!has_counts || line.at < line.end)
		return sj_fail(SYMJET_BAD_DATA,
			       "a gperftools heap profile whose line %zu is damaged", number);
	uint64_t values[4];
	scale_up(counts.allocated, heap->period, values);
	scale_up(counts.in_use, heap->period, values + 2);
	const uint64_t *sized =
		counts.in_use[0] || !heap->has_allocated ? counts.in_use : counts.allocated;
	size_t first = heap->has_allocated ? 0 : 2;
	compose_sample(composer, values + first, SJ_COUNT(values) - first, heap->size_key,
		       sized[0] ? sized[1] / sized[0] : 0);
	return SYMJET_OK;
}

static enum symjet_result convert_heap(struct composer *composer, struct heap heap,
				       struct sj_text rest)
{
	static const char *const both[] = {"alloc_objects", "alloc_space", "inuse_objects",
					   "inuse_space", NULL},
				 *const in_use[] = {"objects", "space", NULL};
	for (const char *const *type = heap.has_allocated ? both : in_use; *type; type += 2) {
		compose_value_type(composer, PROFILE_SAMPLE_TYPE, type[0], "count");
		compose_value_type(composer, PROFILE_SAMPLE_TYPE, type[1], "bytes");
	}
	compose_value_type(composer, PROFILE_PERIOD_TYPE, "space", "bytes");
	sj_wire_put_number(composer->out, PROFILE_PERIOD, heap.period);
	sj_wire_put_number(composer->out, PROFILE_DROP_FRAMES,
			   compose_string(composer, sj_text_of(ALLOCATORS)));
	heap.size_key = compose_string(composer, sj_text_of("bytes"));
	for (size_t number = 2; rest.at < rest.end; number++) {
		struct sj_text line = take_line(&rest);
		sj_text_trim(&line);
		if (sj_text_take(&line, "MAPPED_LIBRARIES:") ||
		    sj_text_take(&line, "--- Memory map: ---"))
			return compose_maps(composer, rest);
		if (line.at < line.end && *line.at != '#')
			SJ_TRY(convert_heap_sample(composer, &heap, line, number));
	}
	return sj_fail(SYMJET_BAD_DATA, "a gperftools heap profile that is cut before its maps");
}

static enum symjet_result refuse_other_formats(struct sj_text data)
{
	static const char *const texts[] = {
		"heap profile:",  "goroutine profile:", "threadcreate profile:",
		"--- contention", "--- mutex:",         "--- threadz"};
	for (size_t i = 0; i < SJ_COUNT(texts); i++)
		if (sj_text_take(&data, texts[i]))
			return sj_fail(
				SYMJET_BAD_DATA,
				"a profile in pprof's legacy text, as Go writes with debug=1; "
				"convert it with: go tool pprof -symbolize=none -proto "
				"-output NEW OLD");
	if (sj_text_take(&data, "heap_v2/"))
		return sj_fail(SYMJET_BAD_DATA, "a jemalloc heap dump, which only jeprof reads");
	if (sj_text_length(data) >= SYMJET_MAGIC_SIZE &&
	    symjet_may_be_recording(data.at, SYMJET_MAGIC_SIZE))
		return sj_fail(SYMJET_BAD_DATA, "a perf.data recording; make a profile of it with: "
						"symjet report --format pprof");
	return SYMJET_OK;
}

enum symjet_result legacy_convert(struct sj_text data, uint64_t time, struct sj_wire_out *out)
{
	struct words words;
	struct heap heap = {0};
	struct sj_text rest = data;
	uint64_t cpu_period = take_cpu_header(data, &words);
	if (!cpu_period && !parse_heap_header(take_line(&rest), &heap))
		return refuse_other_formats(data);
	SJ_AUTO(composer_deinit) struct composer composer;
	composer_init(&composer, out);
	sj_wire_put_number(out, PROFILE_TIME, time);
	return cpu_period ? convert_cpu(&composer, words, cpu_period)
			  : convert_heap(&composer, heap, rest);
}
