// A stamp stands for one state of a process: its maps, its JIT code, and the kernel's maps. Rows
// with one stamp, one address and the same flags have the same answer. Stamps are one thread's.
#pragma once

#include "engine/resolve/lookup.h"

#define SJ_STAMPED_PROCESSES 256
#define SJ_LAST_STAMP ((1U << 27) - 1)

struct sj_stamped {
	uint32_t pid;
	uint32_t stamp;        // 0 if it has none
	uint32_t kernel_stamp; // that went with it
	uint32_t jit;          // the DSO of its JIT code, or 0
	bool rests_on_jit;     // some answer has
	uint32_t version;      // its serial, or 0 if the process did not exist
	uint64_t jit_changes;
	uint64_t batch;       // in which it was last checked
	uint64_t from, until; // the times for which that check holds, both included
};

// Zeroed, it has given none.
struct sj_stamps {
	uint32_t last_stamp;
	uint64_t batch;
	struct sj_stamped kernel, processes[SJ_STAMPED_PROCESSES]; // by pid, modulo their number
};

// Before each batch of at most `samples`. False if stamps have run out and start again, so that
// all that was kept under them must go.
bool sj_stamps_begin(struct sj_stamps *stamps, size_t samples);

// Gives every process a new stamp from now on.
void sj_stamps_renew(struct sj_stamps *stamps);

static inline struct sj_stamped *sj_stamped_process(struct sj_stamps *stamps, uint32_t pid)
{
	return &stamps->processes[pid % SJ_STAMPED_PROCESSES];
}

enum symjet_result sj_stamps_check(struct sj_stamps *stamps, struct sj_lookup *lookup, uint32_t pid,
				   uint64_t time);

// Brings a process's two stamps up to `time`, which is a key. It is called inside the read-side
// section, and may leave that for a moment.
static inline enum symjet_result
sj_stamps_update(struct sj_stamps *stamps, struct sj_lookup *lookup, uint32_t pid, uint64_t time)
{
	struct sj_stamped *process = sj_stamped_process(stamps, pid);
	if (process->batch != stamps->batch || process->pid != pid || time < process->from ||
	    time > process->until)
		SJ_TRY(sj_stamps_check(stamps, lookup, pid, time));
	// What JIT code answers now may not hold for earlier times.
	if (process->jit)
		process->from = time;
	return SYMJET_OK;
}
