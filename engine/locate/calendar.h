// Dates: how the times of samples and maps relate to the wall clock that stamps files. That is
// never known exactly, so each function here asks whether something is certain.
#pragma once

#include "io/linux/clocks.h"

// A zeroed calendar knows nothing, and is never sure.
struct sj_calendar {
	// The wall time at which the clock read 0, to within `doubt`. 0 if unknown.
	uint64_t origin, doubt;
	// The clock stops while the machine sleeps, so its origin may be earlier by this much.
	uint64_t sleep;
	// It is perf's clock in this boot, and measuring that can settle a doubt.
	bool can_measure;
	// The source itself gives the origin, so it holds on any machine and in any boot.
	bool is_recorded;
	uint64_t end; // a wall time by which everything had happened; 0 if unknown
};

// For a clock that read `time` at `wall`.
void sj_calendar_set_clock(struct sj_calendar *calendar, uint64_t wall, uint64_t time);

// For CLOCK_MONOTONIC, or perf's clock, on this machine. Does nothing if `end`, or a `time`
// that the clock has read, shows that this was in another boot.
void sj_calendar_set_this_boot(struct sj_calendar *calendar, uint64_t time, bool is_perf_clock);

// Whether a file's stamp is surely later than `time`, or surely earlier.
bool sj_is_stamped_after(const struct sj_calendar *calendar, uint64_t stamp, uint64_t time);
bool sj_is_stamped_before(const struct sj_calendar *calendar, uint64_t stamp, uint64_t time);

// The latest wall time that a file's stamp can stand for: file systems round down.
uint64_t sj_stamp_ceiling(uint64_t stamp);

// A time by which a file with this stamp had surely been written; else UINT64_MAX.
uint64_t sj_time_after_stamp(const struct sj_calendar *calendar, uint64_t stamp);
