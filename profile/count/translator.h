// From an engine's frames to those of a profile's dictionary. A translator is one thread's. It asks
// the dictionary, which takes the profile's lock, only about what it has not met.
#pragma once

#include "profile/profile.h"

// Zeroed, but for the first two.
struct sj_translator {
	struct symjet_profile *profile;
	struct symjet_engine *engine;
	// Each gives the number of a file or a frame.
	struct sj_map files;   // by DSO id
	struct sj_map symbols; // by DSO id and symbol id, where those are all that counts
	struct sj_strings keys;
	SJ_VEC(uint32_t) by_key;
	// These hold tables, until the end of a call.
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
