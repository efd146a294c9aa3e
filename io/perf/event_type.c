#include "io/perf/event_type.h"

#include <stdio.h>

#include "base/result.h"

enum {
	FIRST_ATTR_SIZE = 64,
	CLOCK_ID_AT = 92,
	MONOTONIC = 1,
	// Bits of the attr's flags.
	EXCLUDE_KERNEL = 5,
	USES_FREQUENCY = 10,
	SAMPLE_ID_ALL = 18,
	USE_CLOCK_ID = 25,
	// Bits of read_format.
	READ_TIMES = 3,
	READ_ID = 1 << 2,
	READ_GROUP = 1 << 3,
	READ_LOST = 1 << 4,
};

// Entries of a call chain that switch its mode.
#define CONTEXT_FIRST ((uint64_t)-4095)
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)

// Compilers for big-endian machines fill bit-fields from the top of each byte.
static bool flag(const char *flags, unsigned bit, bool big_endian)
{
	return (uint8_t)flags[bit / 8] >> (big_endian ? 7 - bit % 8 : bit % 8) & 1;
}

// For recordings that do not name their event types.
static void name_by_number(struct sj_perf_event_type *type, uint32_t pmu, uint64_t config)
{
	static const char *const names[2][10] = {
		{"cycles", "instructions", "cache-references", "cache-misses", "branches",
		 "branch-misses", "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend",
		 "ref-cycles"},
		{"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
		 "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"},
	};
	if (pmu < SJ_COUNT(names) && config < SJ_COUNT(names[0]))
		snprintf(type->name, sizeof type->name, "%s", names[pmu][config]);
	else
		snprintf(type->name, sizeof type->name, "type%u-0x%jx", pmu, (uintmax_t)config);
}

static int place(const struct sj_perf_event_type *type, enum sj_perf_field field, int *next)
{
	return type->fields & field ? (*next)++ : -1;
}

static void lay_out(struct sj_perf_event_type *type)
{
	int next = 0, identifier = place(type, SJ_PERF_IDENTIFIER, &next);
	type->ip_at = place(type, SJ_PERF_IP, &next);
	type->tid_at = place(type, SJ_PERF_TID, &next);
	type->time_at = place(type, SJ_PERF_TIME, &next);
	place(type, SJ_PERF_ADDR, &next);
	int id = place(type, SJ_PERF_ID, &next);
	type->id_at = identifier < 0 ? id : identifier;
	place(type, SJ_PERF_STREAM_ID, &next);
	type->cpu_at = place(type, SJ_PERF_CPU, &next);
	type->period_at = place(type, SJ_PERF_PERIOD, &next);
	type->fixed_words = next;
	if (!type->has_trailer)
		return;

	next = 0;
	identifier = place(type, SJ_PERF_IDENTIFIER, &next);
	place(type, SJ_PERF_CPU, &next);
	place(type, SJ_PERF_STREAM_ID, &next);
	id = place(type, SJ_PERF_ID, &next);
	type->trailer_id = 1 + (identifier < 0 ? id : identifier);
	type->trailer_time = 1 + place(type, SJ_PERF_TIME, &next);
}

bool sj_perf_event_type_parse(struct sj_cursor *attr, bool big_endian,
			      struct sj_perf_event_type *type)
{
	struct sj_cursor fields = *attr;
	uint32_t pmu = sj_take_u32(&fields), size = sj_take_u32(&fields);
	size = size ? size : FIRST_ATTR_SIZE;
	struct sj_cursor clock =
		sj_cursor_of(attr->at, SJ_MIN(size, sj_cursor_left(attr)), attr->swap);
	if (size < FIRST_ATTR_SIZE || !sj_take(attr, size))
		return false;
	uint64_t config = sj_take_u64(&fields), period = sj_take_u64(&fields);
	*type = (struct sj_perf_event_type){.fields = sj_take_u64(&fields)};
	type->read_format = sj_take_u64(&fields);
	type->fixed_period = flag(fields.at, USES_FREQUENCY, big_endian) || !period ? 1 : period;
	type->has_trailer = flag(fields.at, SAMPLE_ID_ALL, big_endian);
	type->sees_kernel = !flag(fields.at, EXCLUDE_KERNEL, big_endian);
	sj_take(&clock, CLOCK_ID_AT);
	type->uses_clock_id = flag(fields.at, USE_CLOCK_ID, big_endian);
	type->clock_id = type->uses_clock_id ? (int32_t)sj_take_u32(&clock) : 0;
	type->is_monotonic = type->clock_id == MONOTONIC && type->fields & SJ_PERF_TIME;
	name_by_number(type, pmu, config);
	lay_out(type);
	return true;
}

// Consumes `count` words; a count too great to multiply overruns.
static const char *take_words(struct sj_cursor *cursor, uint64_t count)
{
	return sj_take(cursor, SJ_MIN(count, UINT32_MAX) * 8);
}

struct sj_cursor sj_perf_chain(const struct sj_perf_event_type *type, struct sj_cursor body)
{
	take_words(&body, (uint64_t)type->fixed_words);
	if (type->fields & SJ_PERF_READ) {
		uint64_t format = type->read_format,
			 counters = format & READ_GROUP ? sj_take_u64(&body) : 1;
		take_words(&body,
			   (uint64_t)__builtin_popcountll(format & READ_TIMES) +
				   SJ_MIN(counters, UINT32_MAX) *
					   (1U + !!(format & READ_ID) + !!(format & READ_LOST)));
	}
	uint64_t words = type->fields & SJ_PERF_CALLCHAIN ? sj_take_u64(&body) : 0;
	const char *chain = take_words(&body, words);
	return chain ? (struct sj_cursor){chain, body.at, body.swap, body.overrun} : body;
}

struct sj_cursor sj_perf_counters(const struct sj_perf_event_type *type, struct sj_cursor body,
				  size_t *stride)
{
	uint64_t format = type->read_format;
	*stride = (format & READ_LOST ? 3 : 2) * sizeof(uint64_t);
	if (!(type->fields & SJ_PERF_READ) || !(format & READ_GROUP) || !(format & READ_ID))
		return sj_cursor_of(body.at, 0, false);
	take_words(&body, (uint64_t)type->fixed_words);
	uint64_t count = sj_take_u64(&body);
	take_words(&body, (uint64_t)__builtin_popcountll(format & READ_TIMES));
	return sj_cursor_of(body.at, count * *stride, body.swap);
}

// A hypervisor's addresses are no more the host's than a guest's are.
static uint32_t flags_of_mode(unsigned mode)
{
	return mode == SJ_PERF_MODE_KERNEL ? SYMJET_ADDR_KERNEL
	       : mode == SJ_PERF_MODE_USER ? SYMJET_ADDR_USER
	       : mode                      ? SYMJET_ADDR_GUEST
					   : 0;
}

static uint64_t word_of(const struct sj_perf_record *record, int at)
{
	struct sj_cursor word = sj_perf_word(record->body, at);
	return sj_take_u64(&word);
}

uint32_t sj_perf_sample_parse(const struct sj_perf_event_type *type,
			      const struct sj_perf_record *record, struct symjet_sample *sample,
			      uint64_t *addrs, uint32_t *flags)
{
	struct sj_cursor cpu = sj_perf_word(record->body, type->cpu_at),
			 chain = sj_perf_chain(type, record->body);
	sample->cpu = sj_take_u32(&cpu);
	if (!sample->period)
		sample->period =
			type->period_at < 0 ? type->fixed_period : word_of(record, type->period_at);

	// The first address in each mode is where that mode stopped. The rest are callers.
	const uint32_t own_flags = flags_of_mode(record->misc & SJ_PERF_MODE);
	uint32_t rows = 0, next_flags = own_flags;
	for (const char *at = chain.at; at < chain.end; at += sizeof(uint64_t)) {
		uint64_t entry;
		memcpy(&entry, at, sizeof entry);
		entry = chain.swap ? __builtin_bswap64(entry) : entry;
		if (SJ_UNLIKELY(entry >= CONTEXT_FIRST)) {
			next_flags = entry == CONTEXT_KERNEL ? SYMJET_ADDR_KERNEL
				     : entry == CONTEXT_USER ? SYMJET_ADDR_USER
							     : SYMJET_ADDR_GUEST;
			continue;
		}
		addrs[rows] = entry;
		flags[rows++] = next_flags;
		next_flags |= SYMJET_ADDR_RETURN;
	}
	// The chain may be empty, or leave out the mode in which the sample was taken.
	uint64_t ip = word_of(record, type->ip_at);
	if (rows && (addrs[0] == ip || flags[0] == own_flags || type->ip_at < 0))
		return rows;
	memmove(addrs + 1, addrs, rows * sizeof *addrs);
	memmove(flags + 1, flags, rows * sizeof *flags);
	addrs[0] = ip;
	flags[0] = own_flags;
	return rows + 1;
}
