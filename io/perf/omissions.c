#include "io/perf/omissions.h"

#include "io/perf/records.h"
#include "io/perf/registers.h"

// The kernel writes LOST_SAMPLES records, with a time, for samples that the hardware dropped. perf
// 6.1 and later also end a recording with one for each buffer, which has a total and no time.
static void count_lost_samples(struct sj_perf_omissions *omissions, const struct sj_perf_meta *meta,
			       struct sj_perf_record record)
{
	uint64_t count = sj_perf_word_at(record.body, 0);
	bool has_totals =
		meta->event_types.count && meta->event_types.at[0]->read_format & SJ_PERF_READ_LOST;
	if (record.misc & SJ_PERF_MISC_FILTERED)
		omissions->filtered_samples += count;
	else if (has_totals && !sj_perf_change_time(meta, record))
		omissions->lost_in_all += count;
	else
		omissions->lost_samples += count;
}

static uint64_t kind_of_record(uint32_t type)
{
	switch (type) {
	case SJ_PERF_THROTTLE:
		return SYMJET_OMITS_THROTTLING;
	case SJ_PERF_COUNT:
	case SJ_PERF_STAT:
		return SYMJET_OMITS_COUNTS;
	case SJ_PERF_AUX:
	case SJ_PERF_AUXTRACE_INFO:
		return SYMJET_OMITS_TRACES;
	case SJ_PERF_SWITCH:
	case SJ_PERF_SWITCH_CPU_WIDE:
		return SYMJET_OMITS_SWITCHES;
	case SJ_PERF_NAMESPACES:
		return SYMJET_OMITS_NAMESPACES;
	default:
		return type > SJ_PERF_DEFERRED && type < SJ_PERF_ATTR ? SYMJET_OMITS_UNKNOWN : 0;
	}
}

void sj_perf_omit_record(struct sj_perf_omissions *omissions, const struct sj_perf_meta *meta,
			 struct sj_perf_record record)
{
	if (record.type == SJ_PERF_LOST)
		omissions->lost_records += sj_perf_word_at(record.body, 1);
	else if (record.type == SJ_PERF_LOST_SAMPLES)
		count_lost_samples(omissions, meta, record);
	omissions->kinds |= kind_of_record(record.type);
}

// The fields that a stack or a period is made from. --call-graph dwarf also asks for the address
// and source of data, which most events lack.
static uint64_t fields_used(const struct sj_perf_meta *meta, const struct sj_perf_event_type *type)
{
	return (type->is_off_cpu ? SJ_PERF_RAW : 0) |
	       (sj_perf_has_call_stack(type) ? SJ_PERF_BRANCH_STACK : 0) |
	       (type->read_format & SJ_PERF_READ_ID ? SJ_PERF_READ : 0) |
	       (sj_perf_saves_only_link(meta->arch, type) ? SJ_PERF_REGS_USER : 0) |
	       (type->fields & SJ_PERF_STACK_USER ? SJ_PERF_REGS_USER | SJ_PERF_DATA_SOURCE : 0);
}

void sj_perf_omit_fields(struct sj_perf_omissions *omissions, const struct sj_perf_meta *meta,
			 const struct sj_perf_event_type *type, struct sj_cursor body)
{
	static const struct {
		uint64_t fields, kind;
	} kinds[] = {
		{SJ_PERF_RAW, SYMJET_OMITS_PAYLOADS},
		{SJ_PERF_BRANCH_STACK, SYMJET_OMITS_BRANCHES},
		{SJ_PERF_AUX_DATA, SYMJET_OMITS_TRACES},
		{SJ_PERF_DATA_SOURCE | SJ_PERF_PHYSICAL_ADDR, SYMJET_OMITS_DATA},
		{SJ_PERF_WEIGHT | SJ_PERF_WEIGHTS, SYMJET_OMITS_WEIGHTS},
		{SJ_PERF_REGS_USER | SJ_PERF_REGS_INTERRUPT, SYMJET_OMITS_REGISTERS},
		{SJ_PERF_READ, SYMJET_OMITS_COUNTS},
		{SJ_PERF_CGROUP, SYMJET_OMITS_CGROUPS},
		{SJ_PERF_PAGE_SIZES, SYMJET_OMITS_PAGE_SIZES},
		{SJ_PERF_TRANSACTION, SYMJET_OMITS_TRANSACTIONS},
		{~(uint64_t)SJ_PERF_KNOWN_FIELDS, SYMJET_OMITS_UNKNOWN},
	};
	uint64_t unused = type->fields & ~fields_used(meta, type);
	for (size_t i = 0; i < SJ_COUNT(kinds); i++)
		omissions->kinds |= unused & kinds[i].fields ? kinds[i].kind : 0;
	if (sj_perf_word_at(body, type->addr_at))
		omissions->kinds |= SYMJET_OMITS_DATA;
}

// The totals also count what was lost after the last LOST record.
void sj_perf_omissions_tell(const struct sj_perf_omissions *omissions,
			    struct symjet_recording_info *info)
{
	info->lost_records = omissions->lost_records;
	info->lost_samples = omissions->lost_samples + omissions->lost_in_all -
			     SJ_MIN(omissions->lost_in_all, omissions->lost_records);
	info->filtered_samples = omissions->filtered_samples;
	info->omissions = omissions->kinds;
}
