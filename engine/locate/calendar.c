#include "engine/locate/calendar.h"

#include "base/result.h"

enum {
	// Two clocks that nothing keeps in step drift apart by less than one part in this many.
	DRIFT = 5000,
};

// The error of reading two clocks one after the other.
#define READING_DOUBT (2 * SJ_MILLISECOND)
// perf's clock and CLOCK_MONOTONIC start at different points of a boot.
#define BOOT_DOUBT (10 * SJ_SECOND)
// Files are stamped by a clock that moves once a tick.
#define LONGEST_TICK (10 * SJ_MILLISECOND)

void sj_calendar_set_clock(struct sj_calendar *calendar, uint64_t wall, uint64_t time)
{
	// With CLOCK_REALTIME itself the origin is 0, which must not read as unknown.
	calendar->origin = wall > time ? wall - time : 1;
	calendar->doubt = READING_DOUBT;
}

void sj_calendar_set_this_boot(struct sj_calendar *calendar, uint64_t time, bool is_perf_clock)
{
	uint64_t now = sj_clock_now(CLOCK_MONOTONIC), wall = sj_clock_now(CLOCK_REALTIME),
		 uptime = sj_clock_now(CLOCK_BOOTTIME);
	uint64_t doubt = is_perf_clock ? BOOT_DOUBT + now / DRIFT : READING_DOUBT;
	if (time > now + doubt || (calendar->end && calendar->end + uptime < wall))
		return;
	sj_calendar_set_clock(calendar, wall, now);
	calendar->doubt = doubt;
	calendar->sleep = uptime - now;
	calendar->can_measure = is_perf_clock;
}

// The wall times between which something happened.
struct window {
	uint64_t earliest, latest;
};

static struct window window_around(struct sj_calendar calendar, uint64_t time)
{
	uint64_t wall = calendar.origin + time;
	return (struct window){wall - SJ_MIN(wall, calendar.doubt + calendar.sleep),
			       wall + calendar.doubt};
}

// The same calendar, with less doubt about `time` if perf's clock can be measured.
static struct sj_calendar measured(struct sj_calendar calendar, uint64_t time)
{
	int64_t lead;
	if (!calendar.can_measure || !sj_perf_clock_lead(&lead))
		return calendar;
	uint64_t now = sj_clock_now(CLOCK_MONOTONIC), age = now - SJ_MIN(now, time);
	calendar.origin -= (uint64_t)lead;
	calendar.doubt = READING_DOUBT + age / DRIFT;
	return calendar;
}

// Measuring takes time, so it is done only if the window would otherwise hold `wall`.
static struct window window_of(const struct sj_calendar *calendar, uint64_t time, uint64_t wall)
{
	if (!calendar->origin || !time || time > INT64_MAX)
		return (struct window){0, UINT64_MAX};
	struct window window = window_around(*calendar, time);
	return wall < window.earliest || wall > window.latest
		       ? window
		       : window_around(measured(*calendar, time), time);
}

uint64_t sj_stamp_ceiling(uint64_t stamp)
{
	bool has_fraction = stamp % SJ_SECOND;
	return stamp + (has_fraction ? LONGEST_TICK : 2 * SJ_SECOND);
}

bool sj_is_stamped_after(const struct sj_calendar *calendar, uint64_t stamp, uint64_t time)
{
	// A stamp in the future is from a clock that is wrong.
	if (stamp > sj_clock_now(CLOCK_REALTIME))
		return false;
	return (calendar->end && stamp > calendar->end) ||
	       stamp > window_of(calendar, time, stamp).latest;
}

bool sj_is_stamped_before(const struct sj_calendar *calendar, uint64_t stamp, uint64_t time)
{
	uint64_t written = sj_stamp_ceiling(stamp);
	return written < window_of(calendar, time, written).earliest;
}

uint64_t sj_time_after_stamp(const struct sj_calendar *calendar, uint64_t stamp)
{
	if (!calendar->origin)
		return UINT64_MAX;
	struct sj_calendar best = measured(*calendar, stamp - SJ_MIN(stamp, calendar->origin));
	uint64_t written = sj_stamp_ceiling(stamp) + best.doubt + best.sleep;
	return written > best.origin ? written - best.origin : 1;
}
