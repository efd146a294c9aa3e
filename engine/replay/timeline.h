// Turns a recording's changes into the engine's events.
//
// The engine's clock is the recording's, except that it never goes back, and that a
// change comes strictly after the samples before it. So a sample resolves the same
// however many later changes have been applied by then, and recordings without
// times work by position.
#pragma once

#include "engine/machine/kernel.h"
#include "engine/machine/update.h"
#include "engine/replay/overlays.h"
#include "engine/replay/recorded_kernel.h"
#include "engine/replay/tasks.h"

// How long history, and processes that have exited, are kept: in nanoseconds.
#define SJ_HISTORY 1000000000

struct sj_timeline {
	struct symjet_engine *engine;
	const struct sj_perf_meta *meta;
	bool without_maps;
	bool has_threads; // the replay may use more than one
	struct sj_survey survey;
	size_t epilogue_applied; // how many of its changes
	uint64_t epilogue_due;   // the time of the next
	struct sj_recorded_kernel kernel;
	uint64_t kernel_since; // when the kernel's next plan takes effect
	// While the plan may be postponed, BPF programs wait here, since it would sweep them away.
	bool may_postpone;
	SJ_VEC(struct symjet_event) programs;
	struct sj_arena program_names;
	struct sj_tasks tasks;
	struct sj_overlays overlays; // kept only if there may be summed waits
	uint32_t map_flags;          // these two are known once the kernel is planned
	struct sj_source source;
	struct sj_past_looks past_looks;
	uint64_t first_time, last_time; // as recorded; 0 until a record has one
	uint64_t clock;
	bool sampled; // at `clock`
	uint64_t last_sample, late_samples;
	bool was_late;
	bool shows_vdsos; // some process has mapped one
	// As of the last flush: whether any code has had no build-id, as JIT code has none.
	bool may_have_jit;
	uint32_t has_no_perf_map; // the last pid that was found to have none

	// Not yet applied. Each event's path and build-id are in `strings`.
	SJ_VEC(struct symjet_event) events;
	SJ_VEC(struct sj_event_detail) details; // one for each
	struct sj_arena strings;
	size_t since_retiring; // changes
};

// Fills a zeroed timeline, once the reader has read the header.
void sj_timeline_init(struct sj_timeline *timeline, struct symjet_engine *engine,
		      const struct sj_perf_reader *reader);
void sj_timeline_deinit(struct sj_timeline *timeline);

// Before the first change. The timeline then follows threads, and tells the engine nothing.
void sj_timeline_drop_maps(struct sj_timeline *timeline);

// Applies those changes of the epilogue that held before `time`. Call it before each sample
// and change that is later than `epilogue_due`.
enum symjet_result sj_timeline_catch_up(struct sj_timeline *timeline, uint64_t time);

enum symjet_result sj_timeline_change(struct sj_timeline *timeline,
				      const struct sj_perf_change *change, uint64_t time);

// The engine's time for a sample.
uint64_t sj_timeline_sample(struct sj_timeline *timeline, uint64_t time);

// Call it before a wait that perf has summed, which may be from any time. It unmaps the addresses
// at which the process has had different code. Such waits come last, so no other sample loses by
// it.
enum symjet_result sj_timeline_unmap_doubts(struct sj_timeline *timeline, uint32_t pid);

// Publishes the changes so far. Samples may be resolved only after that.
enum symjet_result sj_timeline_flush(struct sj_timeline *timeline);

// Ends `may_postpone`. `kernel` is needed if it was postponed, and no sample can be
// resolved before this then.
enum symjet_result sj_timeline_end_postponing(struct sj_timeline *timeline,
					      const struct sj_prepared_kernel *kernel);

// Now and then, frees what no sample taken since the clock read `oldest` can need.
enum symjet_result sj_timeline_retire(struct sj_timeline *timeline, uint64_t oldest);
