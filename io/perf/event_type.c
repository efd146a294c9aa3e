#include "io/perf/event_type.h"

#include <stdio.h>

#include "base/result.h"

enum {
	FIRST_ATTR_SIZE = 64,
	BRANCH_FORMAT_AT = 72,
	SOFTWARE = 1,
	BPF_OUTPUT = 10,
	MONOTONIC = 1,
	// Bits of the attr's flags.
	INHERIT = 1,
	EXCLUDE_KERNEL = 5,
	USES_FREQUENCY = 10,
	PRECISION = 15, // and the next
	SAMPLE_ID_ALL = 18,
	USE_CLOCK_ID = 25,
	DEFER_CALLCHAIN = 38,
};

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
	type->addr_at = place(type, SJ_PERF_ADDR, &next);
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
	type->trailer_tid = 1 + place(type, SJ_PERF_TID, &next);
}

bool sj_perf_event_type_parse(struct sj_cursor *attr, bool big_endian,
			      struct sj_perf_event_type *type)
{
	struct sj_cursor fields = *attr;
	uint32_t pmu = sj_take_u32(&fields), size = sj_take_u32(&fields);
	size = size ? size : FIRST_ATTR_SIZE;
	struct sj_cursor newer =
		sj_cursor_of(attr->at, SJ_MIN(size, sj_cursor_left(attr)), attr->swap);
	if (size < FIRST_ATTR_SIZE || !sj_take(attr, size))
		return false;
	uint64_t config = sj_take_u64(&fields), period = sj_take_u64(&fields);
	*type = (struct sj_perf_event_type){.fields = sj_take_u64(&fields)};
	type->read_format = sj_take_u64(&fields);
	type->frequency = flag(fields.at, USES_FREQUENCY, big_endian) ? period : 0;
	type->fixed_period = type->frequency || !period ? 1 : period;
	type->has_trailer = flag(fields.at, SAMPLE_ID_ALL, big_endian);
	type->sees_kernel = !flag(fields.at, EXCLUDE_KERNEL, big_endian);
	type->is_inherited = flag(fields.at, INHERIT, big_endian);
	type->is_precise = flag(fields.at, PRECISION, big_endian) ||
			   flag(fields.at, PRECISION + 1, big_endian);
	type->defers = flag(fields.at, DEFER_CALLCHAIN, big_endian) &&
		       !(type->fields & SJ_PERF_STACK_USER);
	type->is_bpf_output = pmu == SOFTWARE && config == BPF_OUTPUT;
	sj_take(&newer, BRANCH_FORMAT_AT);
	type->branch_format = sj_take_u64(&newer);
	type->user_registers = sj_take_u64(&newer);
	type->stack_size = sj_take_u32(&newer);
	type->uses_clock_id = flag(fields.at, USE_CLOCK_ID, big_endian);
	type->clock_id = type->uses_clock_id ? (int32_t)sj_take_u32(&newer) : 0;
	type->is_monotonic = type->clock_id == MONOTONIC && type->fields & SJ_PERF_TIME;
	name_by_number(type, pmu, config);
	lay_out(type);
	return true;
}

void sj_perf_event_type_name(struct sj_perf_event_type *type, const char *name, size_t size)
{
	if (!name || !size || !*name)
		return;
	snprintf(type->name, sizeof type->name, "%.*s", (int)SJ_MIN(size, sizeof type->name), name);
	type->is_off_cpu = type->is_bpf_output && !strcmp(type->name, "offcpu-time");
}
