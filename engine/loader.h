// Loads each DSO once, on whichever thread needs it first, while background threads
// work ahead through a queue. The lock is never held while a file is read.
// Callers hold a reference to the DSO, and are outside any read-side section.
#pragma once

#include "engine/dso.h"

struct sj_loader {
	pthread_mutex_t lock; // guards the rest, the budget, and part of each DSO
	pthread_cond_t work_queued, load_ended;
	struct sj_dso *queue, *queue_last; // each holds a reference
	size_t queue_length;
	SJ_VEC(pthread_t) threads;
	size_t idle_threads;
	unsigned parallelism; // immutable; counts the caller
	bool stopping;
	_Atomic uint64_t loads, failed_loads; // these only count
};

void sj_loader_init(struct sj_loader *loader, unsigned parallelism);
void sj_loader_deinit(struct sj_loader *loader);

// Asks for a table in the background. If `must`, fails unless a thread will load
// it; otherwise the caller will pin it soon, and this is only a head start.
enum symjet_result sj_loader_request(struct symjet_engine *engine, struct sj_dso *dso, bool must);

// Loads the table unless it is there or known to be missing, and keeps it there.
// Fails, without pinning, only on a passing fault.
enum symjet_result sj_loader_pin(struct symjet_engine *engine, struct sj_dso *dso);
void sj_loader_unpin(struct symjet_engine *engine, struct sj_dso *dso);

// The same for the headers alone, which need no pin.
enum symjet_result sj_loader_read_headers(struct symjet_engine *engine, struct sj_dso *dso);

// A private copy of what the finder needs; its paths are in `strings`.
enum symjet_result sj_loader_wanted(struct symjet_engine *engine, struct sj_dso *dso,
				    struct sj_arena *strings, struct sj_wanted *wanted);

// Remembers one more place for the DSO's file, and looks again if that may help.
enum symjet_result sj_loader_note_sighting(struct symjet_engine *engine, struct sj_dso *dso,
					   const struct sj_sighting *seen);

// Makes the next use search again, if files were missing.
void sj_loader_look_again(struct symjet_engine *engine, struct sj_dso *dso);

// For a DSO that has left the registry: its table goes as soon as nothing pins it.
void sj_loader_forget(struct symjet_engine *engine, struct sj_dso *dso);
