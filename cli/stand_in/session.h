// What the stand-ins for addr2line and llvm-symbolizer share: questions come in as arguments or as
// lines, and each gets its answer before more input is awaited.
#pragma once

#include "base/text.h"
#include "cli/options.h"
#include "cli/symbol_starts.h"

enum question_kind {
	ABOUT_CODE,
	ABOUT_DATA,
	ABOUT_FRAME, // a stack frame's local variables, of which symjet knows nothing
};

struct module {
	const char *name; // as it was asked for
	uint32_t dso;     // 0 if it is unusable
	const char *problem;
	bool is_32_bit;
	// The section that addresses count from. Without one, they are 0 and UINT64_MAX.
	uint64_t base, size;
	struct symbol_starts symbols;
};

struct question {
	enum question_kind kind;
	struct module *module;
	uint64_t addr;
	bool has_addr; // false for a line that only marks the end of an answer, or cannot be read
};

struct answer {
	// Function names are mangled. The last level's function is the symbol, or NULL.
	const struct symjet_level *levels;
	size_t depth;
	const char *source_name; // what the debug information calls that last function, or NULL
	uint64_t start, size;    // of the symbol; `size` is set only for data
};

struct session;

// What the flags of either program ask for.
struct manner {
	bool shows_addresses, shows_functions, shows_inlined;
	bool demangles, is_pretty, cuts_paths;
	enum style {
		STYLE_ADDR2LINE,
		STYLE_LLVM,
		STYLE_LLVM_GNU,
		STYLE_JSON
	} style;
	uint64_t slide; // is taken off each address
	// Fills a zeroed question from one line or argument.
	enum symjet_result (*parse)(struct session *session, struct sj_text line,
				    struct question *question);
	enum symjet_result (*print)(struct session *session, const struct question *question,
				    const struct answer *answer);
};

// Zeroed at first. Set `manner` and `options`, and then start it.
struct session {
	struct manner manner;
	struct options options; // for the engine
	struct symjet_engine *engine;
	struct module *fixed;    // the module that the flags name, if any
	struct module file;      // what `fixed` points at, if the flags name a file
	struct sj_strings names; // of modules
	SJ_VEC(struct module *) modules;
	struct sj_arena arena;
	sj_bytes out, scratch;
	bool is_of_arguments;
	uint64_t answered;
};

void session_deinit(struct session *session);
enum symjet_result session_start(struct session *session);

// Finds or opens the module for a path, or with `by_id` for a build-id. An unusable module is no
// failure: it has a `problem`, which is printed once.
enum symjet_result session_find_module(struct session *session, struct sj_text name, bool by_id,
				       struct module **module);

// Opens the file as the `fixed` module, and fails if it is unusable. `section` may be NULL.
enum symjet_result session_fix_file(struct session *session, const char *path, const char *section);

// Reads SYMBOL or SYMBOL+OFFSET. It leaves `has_addr` false unless one symbol has that name.
enum symjet_result session_find_symbol(struct session *session, struct sj_text text,
				       struct question *question);

// Answers the arguments, or with none standard input.
enum symjet_result session_run(struct session *session, char *const *arguments);

// Both append to `out` as `manner` asks, escaped.
bool session_put_function(struct session *session, const char *name);
bool session_put_path(struct session *session, const char *path);
