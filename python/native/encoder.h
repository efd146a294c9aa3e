// Turns frames into dictionary indexes.
#pragma once

#include "columns.h"
#include "dictionary.h"

// Above every index: so many distinct strings do not fit in a dictionary's 2 GiB.
#define SJPY_NULL (1 << 30)

#define SJPY_RECENT_DSOS 1024

struct sjpy_dso;

struct sjpy_encoder {
	struct symjet_engine *engine;
	bool demangle;
	struct sjpy_dictionary dictionaries[SJPY_DICTIONARIES];
	SJ_VEC(struct sjpy_dso *) dsos;            // the first is for id 0, which is no DSO
	struct sj_map numbers;                     // an id to its index in `dsos` plus one
	struct sjpy_dso *recent[SJPY_RECENT_DSOS]; // by id modulo their number; never NULL
	SJ_VEC(struct symjet_location) locations;  // scratch
	size_t code_count;                         // of all DSOs
	struct sjpy_failure failure;
};

// Needs deinit even if it fails.
bool sjpy_encoder_init(struct sjpy_encoder *encoder, struct symjet_engine *engine, bool demangle);
void sjpy_encoder_deinit(struct sjpy_encoder *encoder);

// Holds the table of each DSO that `batch` reaches, unless one would have to be loaded.
// sjpy_encoder_let_go() must follow in any case.
enum symjet_result sjpy_encoder_hold_loaded(struct sjpy_encoder *encoder,
					    const struct symjet_batch *batch, bool *holds_all);
void sjpy_encoder_let_go(struct sjpy_encoder *encoder);

// Writes an index or SJPY_NULL for each frame. A frame whose symbol id has expired
// since it was resolved is rewritten as a miss.
enum symjet_result sjpy_encode_symbols(struct sjpy_encoder *encoder, struct symjet_frame *frames,
				       size_t count, int32_t *indexes, bool *may_have_nulls);

// The same for SJPY_DSOS or SJPY_BUILD_IDS.
enum symjet_result sjpy_encode_dsos(struct sjpy_encoder *encoder, enum sjpy_dictionary_kind kind,
				    const struct symjet_frame *frames, size_t count,
				    int32_t *indexes);
