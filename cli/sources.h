// From the options to an engine that knows the maps.
#pragma once

#include "base/hash.h"
#include "cli/input.h"

struct sources {
	struct symjet_engine *engine;
	struct symjet_recording *recording;

	uint32_t dso;                     // that all addresses belong to, if any
	struct sj_map known_pids;         // those with maps
	uint32_t default_pid;             // for rows that name none
	bool has_fallback;                // it also serves pids that are not known
	char kernel_note[SJ_MESSAGE_MAX]; // why the running kernel is not used
};

// Creates the engine. Fails now, rather than after waiting for input, on a file that is
// not there. Needs deinit even if it fails.
enum symjet_result sources_init(struct sources *sources, const struct options *options);
void sources_deinit(struct sources *sources);

// Opens the recording, or adds the kernel and the processes.
enum symjet_result sources_add(struct sources *sources, const struct options *options,
			       const struct input *input);

enum symjet_result sources_create_engine(const struct options *options,
					 struct symjet_engine **engine);

// Opens a file that the user named, and fails if it is unusable.
enum symjet_result sources_open_elf(struct symjet_engine *engine, const char *path,
				    bool with_symbols, uint32_t *dso);
