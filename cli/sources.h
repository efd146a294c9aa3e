// From the options to an engine that knows the maps.
#pragma once

#include "base/hash.h"
#include "cli/live.h"

// What a chunk of plain addresses is resolved against.
struct view {
	uint64_t time; // 0 unless processes are followed
	uint32_t dso;  // the DSO that all addresses belong to, if any
	bool is_new;   // the maps have changed since the chunk before
};

struct sources {
	struct symjet_engine *engine;
	struct symjet_recording *recording;

	struct live live;
	bool follows_processes;
	const char *mapped_path;  // the name by which `dso` was found among the maps, if it was
	uint32_t dso;             // the DSO that all addresses belong to, if any
	struct sj_map known_pids; // those with maps
	uint32_t default_pid;     // for rows that name none
	bool has_fallback;        // the maps of NO_PID also serve unknown pids
	char kernel_note[SJ_MESSAGE_MAX]; // why the running kernel is not used
};

// Creates the engine. Fails now, rather than after waiting for input, on a file that is
// not there. Needs deinit even if it fails.
enum symjet_result sources_init(struct sources *sources, const struct options *options);
void sources_deinit(struct sources *sources);

// Opens the recording, or adds the kernel and the processes.
enum symjet_result sources_add(struct sources *sources, const struct options *options,
			       const struct input *input);

// For the read stage: the view for a chunk of `size` bytes that has just been read.
enum symjet_result sources_view(struct sources *sources, const struct input *input, size_t size,
				struct view *view);

// For the write stage: frees the maps that only earlier views could see.
enum symjet_result sources_retire_before(struct sources *sources, const struct view *view);

// Fails unless the files that the options name can be read, and -o is none of them.
enum symjet_result sources_check_files(const struct options *options);

enum symjet_result sources_create_engine(const struct options *options,
					 struct symjet_engine **engine);

// Opens a file that the user named, and fails if it is unusable.
enum symjet_result sources_open_elf(struct symjet_engine *engine, const char *path,
				    bool with_symbols, uint32_t *dso);
