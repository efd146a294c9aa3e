#include "profile/report/report.h"

const char *sj_event_name(const struct sj_dictionary *dictionary, uint32_t event)
{
	const struct sj_profile_event *record = sj_record_at(&dictionary->events, event);
	return sj_text_at(dictionary, record->name);
}

uint64_t sj_scaled_baseline(const struct sj_report *report, uint64_t weight)
{
	__extension__ typedef unsigned __int128 wide;
	uint64_t before = sj_total_of(report, SJ_BASELINE), now = sj_total_of(report, SJ_CURRENT);
	return report->options.options & SYMJET_REPORT_NORMALIZE && before
		       ? (uint64_t)(((wide)weight * now + before / 2) / before)
		       : weight;
}

bool sj_weighs_periods(const struct sj_report *report)
{
	return sj_total_of(report, SJ_CURRENT) != report->totals[SJ_CURRENT].samples ||
	       sj_total_of(report, SJ_BASELINE) != report->totals[SJ_BASELINE].samples;
}

enum symjet_result sj_report_flush(const struct sj_report *report, sj_bytes *bytes, size_t least)
{
	size_t size = bytes->count;
	if (!size || size < least)
		return SYMJET_OK;
	bytes->count = 0;
	enum symjet_result result = report->options.write(report->options.context, bytes->at, size);
	return result ? sj_fail(result, "the report could not be written") : SYMJET_OK;
}
