// Counting and writing through the library. tests/command/test_reports.py has each format's
// details.
#include <fcntl.h>

#include "base/text.h"
#include "profile/report/short_name.h"
#include "support/replay.h"
#include "support/rng.h"

SUITE(profiles);

enum {
	FUNCTIONS = 5,
	MOST_DEPTH = 7,
};

static enum symjet_result append(void *context, const void *bytes, size_t size)
{
	return sj_bytes_append(context, bytes, size) ? SYMJET_OK : SYMJET_NO_MEMORY;
}

static const char *text_of(const struct symjet_profile *profile, struct symjet_report report)
{
	SJ_AUTO_FREE sj_bytes text = {0};
	report.size = sizeof report;
	report.write = append;
	report.context = &text;
	if (symjet_profile_write(profile, &report, NULL))
		return format("failed: %s", symjet_last_error());
	return format("%.*s", (int)text.count, text.count ? text.at : "");
}

#define TEXT(profile, ...) text_of(profile, (struct symjet_report){__VA_ARGS__})
#define FOLDED(profile, ...) TEXT(profile, .format = SYMJET_REPORT_FOLDED, __VA_ARGS__)

static struct symjet_profile *make_profile(uint32_t details)
{
	struct symjet_profile *profile;
	OK(symjet_profile_create(details, &profile));
	return profile;
}

static struct symjet_counter *make_counter(struct symjet_profile *profile)
{
	struct symjet_counter *counter;
	OK(symjet_counter_create(profile, engine, NULL, &counter));
	return counter;
}

// Functions a to e, 0x100 bytes each.
static void map_letters(void)
{
	struct elf_symbol symbols[FUNCTIONS + 1] = {0};
	for (int i = 0; i < FUNCTIONS; i++)
		symbols[i] = (struct elf_symbol)FUNC(format("%c", 'a' + i), TEXT_ADDR + 0x100 * i,
						     0x100);
	MAP(.path = PUT_ELF("letters.so", .symbols = symbols));
}

// The stack is its functions' letters, the outermost first.
static void count(struct symjet_counter *counter, const char *stack, uint64_t number,
		  uint64_t period)
{
	uint64_t addrs[MOST_DEPTH];
	uint32_t depth = (uint32_t)strlen(stack);
	for (size_t i = 0; i < depth; i++)
		addrs[i] = BASE + 0x100 * (uint64_t)(stack[depth - 1 - i] - 'a') + number % 7;
	struct symjet_sample sample = {number, .period = period, .pid = PID, .depth = depth};
	struct symjet_samples samples = {1, &sample,
					 .batch = {sizeof samples.batch, depth, addrs, .pid = PID}};
	OK(symjet_counter_add(counter, &samples, NULL));
}

struct model {
	char stack[MOST_DEPTH + 1];
	uint64_t weight;
};

static const char *model_folded(const struct model *samples, size_t count)
{
	SJ_AUTO_FREE sj_bytes text = {0};
	SJ_AUTO_FREE bool *is_done = calloc(count, sizeof *is_done);
	for (size_t i = 0; i < count; i++) {
		uint64_t weight = 0;
		if (is_done[i])
			continue;
		for (size_t j = i; j < count; j++)
			if (!strcmp(samples[i].stack, samples[j].stack)) {
				weight += samples[j].weight;
				is_done[j] = true;
			}
		for (const char *letter = samples[i].stack; *letter; letter++)
			append(&text, (char[]){*letter, letter[1] ? ';' : ' '}, 2);
		const char *number = format("%" PRIu64 "\n", weight);
		append(&text, number, strlen(number));
	}
	return format("%.*s", (int)text.count, text.at);
}

// Each row's weights, as "self total". `caller` is a letter that must precede the row's, or 0.
static void expect_rows(const char *table, const struct model *samples, size_t count, char caller)
{
	for (int letter = 'a'; letter < 'a' + FUNCTIONS; letter++) {
		const char *part = caller ? format("%c%c", caller, letter) : format("%c", letter);
		uint64_t self = 0, total = 0, shown_self, shown_total;
		for (size_t i = 0; i < count; i++) {
			total += strstr(samples[i].stack, part) ? samples[i].weight : 0;
			self += sj_ends_with(samples[i].stack, part) && letter != caller
					? samples[i].weight
					: 0;
		}
		const char *row = strstr(table, format("letters.so  %c\n", letter));
		cr_assert(row, "%s", table);
		row = (const char *)memrchr(table, '%', (size_t)(row - table)) + 1;
		shown_self = strtoull(row, (char **)&row, 10);
		shown_total = strtoull(row, NULL, 10);
		cr_expect(shown_self == self && shown_total == total, "%s in %s", part, table);
	}
}

Test(profiles, any_counters_and_merges_give_the_plain_totals)
{
	enum {
		SAMPLES = 12000
	};
	static struct model samples[SAMPLES];
	map_letters();
	struct rng rng = {3};
	struct symjet_profile *whole = make_profile(SYMJET_ALL_DETAILS),
			      *halves[] = {make_profile(SYMJET_ALL_DETAILS),
					   make_profile(SYMJET_ALL_DETAILS)};
	struct symjet_counter *counters[] = {make_counter(whole), make_counter(whole),
					     make_counter(whole), make_counter(halves[0]),
					     make_counter(halves[1])};
	for (size_t i = 0; i < SAMPLES; i++) {
		for (uint64_t depth = 1 + rng_below(&rng, rng_one_in(&rng, 9) ? MOST_DEPTH : 4);
		     depth--;)
			samples[i].stack[depth] = (char)('a' + rng_below(&rng, FUNCTIONS));
		samples[i].weight = 1 + rng_below(&rng, 1000);
		count(counters[rng_below(&rng, 3)], samples[i].stack, i, samples[i].weight);
		count(counters[3 + rng_below(&rng, 2)], samples[i].stack, i, samples[i].weight);
	}
	for (size_t i = 0; i < SJ_COUNT(counters); i++)
		symjet_counter_destroy(counters[i]);
	OK(symjet_profile_merge(halves[0], halves[1]));
	RESTART(0);

	const char *folded = model_folded(samples, SAMPLES);
	for (uint32_t threads = 1; threads <= 3; threads += 2) {
		cr_expect_str_eq(FOLDED(whole, .threads = threads), folded);
		cr_expect_str_eq(FOLDED(halves[0], .threads = threads), folded);
		expect_rows(TEXT(whole, .threads = threads), samples, SAMPLES, 0);
		expect_rows(TEXT(whole, .threads = threads, .callees_of = "b"), samples, SAMPLES,
			    'b');
		cr_expect_str_eq(TEXT(whole, .format = SYMJET_REPORT_SVG, .threads = threads),
				 TEXT(halves[0], .format = SYMJET_REPORT_SVG));
	}
	symjet_profile_destroy(whole);
	symjet_profile_destroy(halves[0]);
	symjet_profile_destroy(halves[1]);
}

Test(profiles, takes_recordings_one_after_another)
{
	struct symjet_profile *profile = make_profile(SYMJET_DETAIL_SYMBOLS);
	for (uint64_t period = 5; period <= 6; period++) {
		map_two_functions();
		SAMPLE(.period = period, .chain = CHAIN(BASE + 0x100, BASE + 1));
		SAMPLE(.period = 100, .ip = period == 5 ? BASE : 0x10);
		perf_write("perf.data", &writer);
		SJ_AUTO_CLOSE int fd = open("perf.data", O_RDONLY);
		struct symjet_recording *recording;
		OK(symjet_recording_open(engine,
					 &(struct symjet_recording_options){
						 sizeof(struct symjet_recording_options), .fd = fd},
					 &recording));
		OK(symjet_profile_add_recording(profile, recording, 0));
		symjet_recording_close(recording);
	}
	EXPECT_TEXT(FOLDED(profile, .threads = 1), "f;g 11\nf 100\n[unknown] 100\n");
	EXPECT_TEXT(FOLDED(profile, .options = SYMJET_REPORT_BY_SAMPLES),
		    "f;g 2\nf 1\n[unknown] 1\n");
	EXPECT_MENTION(TEXT(profile, .event = "faults"),
		       "no event named faults has samples; there are");
	symjet_profile_destroy(profile);
}

Test(profiles, rows_without_samples_and_samples_without_rows)
{
	map_letters();
	struct symjet_profile *profile = make_profile(SYMJET_DETAIL_SYMBOLS);
	EXPECT_TEXT(FOLDED(profile, .threads = 1), "");
	EXPECT_MENTION(TEXT(profile, .format = SYMJET_REPORT_SVG), "0 samples");
	struct symjet_counter *counter = make_counter(profile);
	const uint64_t addrs[] = {BASE + 0x100, BASE, BASE + 0x101, 1};
	const struct symjet_interned *interned;
	OK(symjet_counter_add(counter,
			      &(struct symjet_samples){
				      .batch = {sizeof(struct symjet_batch), 4, addrs, .pid = PID}},
			      &interned));
	cr_expect(interned->missed_count == 1 && interned->missed[0] == 3);
	count(counter, "", 9, 7);
	symjet_counter_destroy(counter);
	EXPECT_TEXT(FOLDED(profile, .threads = 1), "b 2\na 1\n[unknown] 8\n");
	symjet_profile_destroy(profile);
}

static enum symjet_result refuse(void *context, const void *bytes, size_t size)
{
	(void)context, (void)bytes, (void)size;
	return SYMJET_STOPPED;
}

Test(profiles, wrong_calls_are_refused)
{
	map_letters();
	struct symjet_profile *profile = make_profile(SYMJET_DETAIL_SYMBOLS),
			      *other = make_profile(SYMJET_DETAIL_LINES), *none;
	cr_expect_eq(symjet_profile_create(SYMJET_ALL_DETAILS + 1, &none), SYMJET_INVALID);
	struct symjet_counter *counter = make_counter(profile);
	count(counter, "ab", 0, INT64_MAX);
	count(counter, "ab", 1, UINT64_MAX);
	EXPECT_MENTION(TEXT(profile, .threads = 1), "counters are destroyed");
	symjet_counter_destroy(counter);
	EXPECT_MENTION(TEXT(profile, .threads = 1), "2^63");
	EXPECT_TEXT(FOLDED(profile, .options = SYMJET_REPORT_BY_SAMPLES), "a;b 2\n");
	EXPECT_MENTION(TEXT(profile, .keys = {SYMJET_KEY_LINE}), "lacks a detail");
	EXPECT_MENTION(TEXT(profile, .keys = {SYMJET_KEY_DSO, SYMJET_KEY_DSO}), "twice");
	EXPECT_MENTION(FOLDED(profile, .limit = 1), "for tables");
	EXPECT_MENTION(TEXT(profile, .baseline = other), "the same details");
	cr_expect_eq(symjet_profile_merge(profile, profile), SYMJET_INVALID);
	for (enum symjet_report_format kind = 0; kind <= SYMJET_REPORT_SVG; kind++) {
		struct symjet_report report = {sizeof report, kind, .write = refuse};
		if (kind != SYMJET_REPORT_FOLDED) // which would be empty
			cr_expect_eq(symjet_profile_write(other, &report, NULL), SYMJET_STOPPED);
	}
	symjet_profile_destroy(profile);
	symjet_profile_destroy(other);
}

static const char *shortened(const char *name, size_t depth)
{
	SJ_AUTO_FREE sj_bytes text = {0};
	cr_assert(sj_append_short_name(&text, name, depth));
	return format("%.*s", (int)text.count, text.at);
}

Test(profiles, template_arguments_are_left_out_from_the_inside)
{
	const char *name = "map<pair<long, string>, less<int> >::find<const char*>";
	EXPECT_TEXT(shortened(name, 0), "map<...>::find<...>");
	EXPECT_TEXT(shortened(name, 1), "map<pair<...>, less<int> >::find<const char*>");
	EXPECT_TEXT(shortened(name, 2), name);
	EXPECT_TEXT(shortened("set<unsigned long>::operator<< <char_traits>", 0),
		    "set<...>::operator<< <...>");
	EXPECT_TEXT(shortened("a<&b::operator>, c::operator->>::operator<", 0),
		    "a<...>::operator<");
	EXPECT_TEXT(shortened("<Vec<String, Global> as Drop>::drop::<fn() -> u8>", 0),
		    "<Vec<...> as Drop>::drop::<...>");
	EXPECT_TEXT(shortened("ptr::<impl Debug for u8>::fmt", 0), "ptr::<impl Debug for u8>::fmt");
	EXPECT_TEXT(shortened("never<closed, however long", 0), "never<closed, however long");
}
