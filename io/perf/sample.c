#include "io/perf/sample.h"

// A group has its times before its counters. A lone counter has them after its value.
static struct sj_perf_counters take_counters(struct sj_cursor *body, uint64_t format)
{
	bool is_group = format & SJ_PERF_READ_GROUP;
	uint64_t count = is_group ? sj_take_u64(body) : 1;
	size_t times = (size_t)__builtin_popcountll(format & SJ_PERF_READ_TIMES),
	       id_at = is_group ? 1 : 1 + times,
	       words = id_at + !!(format & SJ_PERF_READ_ID) + !!(format & SJ_PERF_READ_LOST);
	sj_perf_take_words(body, is_group ? times : 0);
	return (struct sj_perf_counters){
		sj_perf_take_words(body, SJ_MIN(count, UINT32_MAX) * words), 8 * id_at, 8 * words};
}

size_t sj_perf_counters_size(const struct sj_perf_event_type *type, const char *at, const char *end,
			     bool swap)
{
	struct sj_cursor rest = {at, end, swap, false};
	take_counters(&rest, type->read_format);
	return rest.overrun ? SIZE_MAX : (size_t)(rest.at - at);
}

struct sj_perf_counters sj_perf_counters(const struct sj_perf_event_type *type,
					 struct sj_cursor body)
{
	if (!(type->fields & SJ_PERF_READ) || !(type->read_format & SJ_PERF_READ_ID))
		return (struct sj_perf_counters){sj_cursor_of(body.at, 0, false), 0, 1};
	sj_perf_take_words(&body, (uint64_t)type->fixed_words);
	return take_counters(&body, type->read_format);
}

bool sj_perf_take_counter(struct sj_perf_counters *counters, uint64_t *id, uint64_t *value)
{
	const char *bytes = sj_take(&counters->bytes, counters->stride);
	if (!bytes)
		return false;
	struct sj_cursor counter = sj_cursor_of(bytes, counters->stride, counters->bytes.swap);
	*value = sj_perf_word_at(counter, 0);
	*id = sj_perf_word_at(counter, (int)(counters->id_at / 8));
	return true;
}

static struct sj_cursor take_branches(struct sj_cursor *body, uint64_t format)
{
	uint64_t count = sj_take_u64(body);
	sj_perf_take_words(body, !!(format & SJ_PERF_BRANCH_INDEX));
	struct sj_cursor branches =
		sj_perf_take_words(body, SJ_MIN(count, UINT32_MAX) * SJ_PERF_BRANCH_SIZE / 8);
	sj_perf_take_words(body, format & SJ_PERF_BRANCH_COUNTERS ? count : 0);
	return branches;
}

bool sj_perf_extras_parse(const struct sj_perf_event_type *type, struct sj_cursor body,
			  struct sj_perf_extras *extras)
{
	struct sj_cursor chain = sj_perf_chain(type, body);
	body.at = chain.end;
	// The size of the raw data is such that they end on a word.
	uint32_t raw_size = type->fields & SJ_PERF_RAW ? sj_take_u32(&body) : 0;
	const char *raw = sj_take(&body, raw_size);
	extras->raw = (struct sj_cursor){raw ? raw : body.at, body.at, body.swap, false};
	extras->branches = type->fields & SJ_PERF_BRANCH_STACK
				   ? take_branches(&body, type->branch_format)
				   : sj_perf_take_words(&body, 0);
	uint64_t abi = type->fields & SJ_PERF_REGS_USER ? sj_take_u64(&body) : SJ_PERF_NO_USER;
	extras->registers = sj_perf_take_words(
		&body, abi ? (uint64_t)__builtin_popcountll(type->user_registers) : 0);
	uint64_t room = type->fields & SJ_PERF_STACK_USER ? sj_take_u64(&body) : 0;
	bool is_sound =
		!chain.overrun && !body.overrun && abi <= SJ_PERF_ABI_64 && room <= UINT16_MAX;
	extras->abi = is_sound ? (enum sj_perf_abi)abi : SJ_PERF_NO_USER;
	extras->stack_room = is_sound ? (uint32_t)room : 0;
	extras->rest = body;
	return is_sound;
}

bool sj_perf_off_cpu_parse(const struct sj_perf_event_type *type, struct sj_cursor body,
			   struct sj_perf_off_cpu *off_cpu)
{
	struct sj_perf_extras extras;
	sj_perf_extras_parse(type, body, &extras);
	off_cpu->pid = sj_take_u32(&extras.raw);
	off_cpu->tid = sj_take_u32(&extras.raw);
	off_cpu->period = sj_take_u64(&extras.raw);
	uint64_t words = sj_take_u64(&extras.raw);
	off_cpu->chain = sj_perf_take_words(&extras.raw, words);
	return !extras.raw.overrun;
}
