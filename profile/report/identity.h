// Which files and functions a top table or a pprof profile treats as the same. Each such set is a
// class.
//
// In one profile, each file and each symbol is a class of its own. In a comparison, they are
// matched across builds: see matching.h.
//
// Inlined code has no symbol, and debug information names only the source file of each line, which
// is not always the function's own. So two frames of the same name belong to one function if they
// lie in the same copy of it or in the same source file, directly or through other frames.
#pragma once

#include "profile/report/report.h"

struct sj_function_class {
	const struct sj_profile_function *function; // the member that stands for the class
	uint64_t start;                             // SJ_NO_START if unknown, or if builds differ
	uint32_t file;   // the file that stands for the class of its file
	uint32_t source; // the source file that most of its frames have, as a text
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

// Fills a zeroed `identity`, which needs deinit even if this fails. Without `with_functions`, only
// the classes of files and symbols are made.
enum symjet_result sj_identity_init(struct sj_identity *identity, const struct sj_report *report,
				    bool with_functions);
