// The command line, parsed.
#pragma once

#include "base/vec.h"
#include "cli/verbs.h"

enum input_format {
	INPUT_ANY,
	INPUT_TEXT,
	INPUT_PERF,
	INPUT_U64,
	INPUT_SAMPLE,
	INPUT_BUILD_ID,
	INPUT_PPROF
};

enum format {
	TSV,
	JSONL,
	BINARY,
	PERF_SCRIPT,
	TOP, // from here on, as in enum symjet_report_format
	FOLDED,
	PPROF,
	SVG
};

enum field {
	FIELD_SAMPLE,
	FIELD_PID,
	FIELD_TID,
	FIELD_CPU,
	FIELD_TIME,
	FIELD_COMM,
	FIELD_EVENT,
	FIELD_PERIOD,
	FIELD_DEPTH,
	FIELD_ADDR,
	FIELD_DSO,
	FIELD_BUILD_ID,
	FIELD_FILE_OFFSET,
	FIELD_OBJDUMP,
	FIELD_LOOKUP,
	FIELD_SYMBOL,
	FIELD_OFFSET,
	FIELD_STATUS,
	FIELD_FUNCTION, // from here on, fields describe one level of the address's chain
	FIELD_FILE,
	FIELD_LINE,
	FIELD_COLUMN,
	FIELD_INLINED,
	FIELD_COUNT,
};

static inline bool is_level_field(enum field field)
{
	return field >= FIELD_FUNCTION;
}

extern const char *const field_names[FIELD_COUNT + 1];
extern const char *const space_names[]; // by enum symjet_space

#define DEFAULT_MEMORY_BUDGET ((size_t)1 << 30)

// The process of a --maps that names none, and of lines that name none.
#define NO_PID 0

struct maps_option {
	uint32_t pid;
	const char *path;
};

typedef SJ_VEC(uint32_t) id_list;
typedef SJ_VEC(const char *) path_list;

// Strings point into argv.
struct options {
	enum verb verb;
	// Paths, or NULL for standard input. Only report and index take several, and a NULL
	// follows the last of those.
	path_list inputs, baselines;
	const char *input;         // the first input, or the one being read
	const char *output;        // NULL for standard output
	struct symjet_build_id id; // from --id, for the verb index

	const char *elf; // also --dso
	struct symjet_kernel kernel;
	SJ_VEC(struct maps_option) maps;
	id_list pids;
	SJ_VEC(const char *) vdsos, debug_dirs; // each ends with NULL
	const char *symfs, *buildid_dir;
	bool no_debuginfod;

	enum input_format input_format;
	bool decimal;
	bool has_from, has_to;
	enum symjet_space from, to;

	SJ_VEC(const char *) comms;
	id_list tids;
	const char *event_type;
	uint64_t first_time, last_time;

	bool has_format;
	enum format format;
	enum field fields[FIELD_COUNT];
	size_t field_count; // 0 for the default
	bool header, demangle, quiet;
	bool has_inlines, inlines; // unless `has_inlines`, the format decides
	bool force;                // symbolize also redoes locations that have names
	// The report's settings that options give directly. report.c fills in the rest.
	struct symjet_report report;
	bool has_limit;

	bool has_memory_budget;
	size_t memory_budget; // 0 for none
	unsigned threads;
	enum symjet_search search;
};

// Exits on a wrong option or value, and after --help or --version.
void options_parse(struct options *options, int argc, char **argv);
void options_deinit(struct options *options);

bool options_have_key(const struct options *options, enum symjet_key key);
bool options_name_a_kernel(const struct options *options);
bool options_filter_samples(const struct options *options); // by anything but pid
