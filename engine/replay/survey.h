// What only a look at the whole of a recording can tell.
//
// The survey is a second pass, over the changes alone. It runs at most once, when the first
// question is asked, and finds nothing in a pipe. If the recording is damaged, the survey keeps
// what it found before the damage. It belongs to the thread that is reading the recording.
#pragma once

#include "engine/locate/evidence.h"
#include "engine/replay/epilogue.h"
#include "engine/replay/lives.h"
#include "io/perf/reader.h"

typedef SJ_VEC(struct sj_perf_change) sj_kernel_maps;

// The file that a path was last mapped from.
struct sj_last_file {
	uint64_t time, inode;
	uint32_t generation;
};

// A zeroed struct with `reader` set is ready.
struct sj_survey {
	const struct sj_perf_reader *reader;
	bool is_done;
	struct sj_strings names;                // of paths, threads and programs
	SJ_VEC(struct sj_last_file) last_files; // numbered as `names` is
	sj_kernel_maps kernel_maps;
	sj_dated_changes epilogue;
	struct sj_lives lives;
};

void sj_survey_deinit(struct sj_survey *survey);

// A thread that makes the pass before the first question. Until it is joined, nobody may use the
// survey or advance its reader. If it fails, that question makes the pass again.
struct sj_surveyor {
	pthread_t thread;
	bool is_running;
};

void sj_surveyor_start(struct sj_surveyor *surveyor, struct sj_survey *survey);
void sj_surveyor_join(struct sj_surveyor *surveyor); // accepts a zeroed one

// The maps of the kernel and its modules, wherever in the recording they are.
enum symjet_result sj_survey_kernel_maps(struct sj_survey *survey, const sj_kernel_maps **maps);

// The rest of the epilogue, dated. This takes no pass unless the reader expects an epilogue.
enum symjet_result sj_survey_epilogue(struct sj_survey *survey, const sj_dated_changes **changes);

// As sj_lives_end().
enum symjet_result sj_survey_end(struct sj_survey *survey, uint32_t pid, uint64_t time,
				 uint64_t *ended);

// The file of the latest map of a path, unless that is the one that was seen. A generation of 0 on
// either side matches any. None is found where nothing tells: without inodes, or in a pipe.
enum symjet_result sj_survey_successor(struct sj_survey *survey, const struct sj_sighting *seen,
				       struct sj_successor *successor);
