// Turns an engine's frames into frames of a profile's dictionary. Each thread has its own
// translator. Asking the dictionary takes the profile's lock, so the translator remembers the
// answers.
#pragma once

#include "profile/profile.h"

// Set `profile` and `engine`, and zero the rest.
struct sj_translator {
	struct symjet_profile *profile;
	struct symjet_engine *engine;
	// The answers so far: the dictionary's numbers of files and frames.
	struct sj_map files;   // by DSO id
	struct sj_map symbols; // by DSO id and symbol id, where nothing else tells frames apart
	struct sj_strings keys;
	SJ_VEC(uint32_t) by_key;
	// These hold tables until sj_translator_run() returns.
	struct sj_map names; // by DSO id
	struct symjet_lines *lines;
};

void sj_translator_deinit(struct sj_translator *translator);

// Gives the frame of each new number of a batch that has been interned.
enum symjet_result sj_translator_run(struct sj_translator *translator,
				     const struct symjet_batch *batch,
				     const struct symjet_interned *interned, uint32_t *frames);

// The frame of an address that nothing is known of.
enum symjet_result sj_translator_unknown(struct sj_translator *translator, uint32_t *frame);
