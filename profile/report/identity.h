// Which files and functions a table or a pprof profile takes for one. Each such set is a class.
//
// In one profile, each file and each symbol is a class of its own. In a comparison, they are
// matched across builds: see matching.h.
//
// Inlined code has no symbol, and debug information names only the source file of each line.
// That is not always the function's. So frames of one name are of one function if they lie in one
// copy of it or in one source file, directly or through other frames.
#pragma once

#include "profile/report/report.h"

struct sj_function_class {
	const struct sj_profile_function *function; // one of them, chosen by what it holds
	uint64_t start;                             // SJ_NO_START unless it tells something
	uint32_t file;                              // that stands for its file's class
	uint32_t source;                            // the text that most of its frames have
};

struct sj_classes {
	SJ_VEC(struct sj_function_class) list; // the first stands for none
	uint32_t *of_frames;
};

struct sj_identity {
	uint32_t *files; // for each, the file that stands for its class
	uint32_t *paths; // as in struct sj_matching; only with functions
	// A frame's symbol is that of its outermost level, and its function is its own.
	struct sj_classes symbols, functions;
};

void sj_identity_deinit(struct sj_identity *identity);

// Fills a zeroed one, which needs deinit either way. Without `with_functions`, it has none.
enum symjet_result sj_identity_init(struct sj_identity *identity, const struct sj_report *report,
				    bool with_functions);
