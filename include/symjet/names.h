/* SPDX-License-Identifier: MIT */
/* From frames to names, source lines and inlined frames. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

/* ---- Names ---- */

/** A hold on one DSO's names: it keeps them in memory. */
struct symjet_names;

struct symjet_symbol {
	const char *name; /* any bytes but NUL, then a NUL */
	size_t length;
	uint64_t objdump_addr; /* of its first byte */
	uint64_t reserved;
};

/**
 * Keeps `dso`'s table in memory, and its ids and names valid, until released. An evicted table is
 * loaded again; if its files have changed since, the old symbol ids have expired. If a better table
 * is found while the names are held, the ids of both tables are valid. Threads may share a hold.
 */
SYMJET_API enum symjet_result symjet_names_acquire(struct symjet_engine *engine, uint32_t dso,
						   struct symjet_names **names);
SYMJET_API void symjet_names_release(struct symjet_names *names);

/**
 * Fetches a symbol, or returns SYMJET_NOT_FOUND for an expired id. With `demangle`, C++ and Rust
 * names are demangled, without parameters. Each name is demangled only once.
 */
SYMJET_API enum symjet_result symjet_names_get(struct symjet_names *names, uint32_t symbol,
					       bool demangle, struct symjet_symbol *out);

/** Copies a frame's demangled name or "[unknown]", cut to fit. Convenient, not fast. */
SYMJET_API enum symjet_result symjet_frame_name(struct symjet_engine *engine,
						const struct symjet_frame *frame, char *name,
						size_t capacity);

/**
 * Copies a name, cut to fit. A C++ or Rust name is demangled, with its parameters, as by c++filt.
 */
SYMJET_API enum symjet_result symjet_demangle(const char *name, char *text, size_t capacity);

/* ---- Source lines ---- */

/**
 * A chain is the functions at one address, innermost first: those that were inlined
 * there, and last the one that holds the code. Each is a level of the chain.
 */
struct symjet_chain {
	/** Within the frame's DSO. 0 if the address has no lines: its one level is the symbol. */
	uint64_t id;
	uint32_t depth;   /* its levels: from 1 to SYMJET_MAX_DEPTH */
	uint32_t pending; /* nonzero where SYMJET_NO_WAIT has left the lines to be loaded */
};

#define SYMJET_MAX_DEPTH 255

/**
 * Does what symjet_resolve() does, and also gives each row's chain. A return address gets the chain
 * of its call instruction. Lines come from DWARF, Go's own tables or a jitdump. They are compiled
 * into tables one compilation unit at a time, in parallel, as batches reach them. After that the
 * call allocates and locks as little as symjet_resolve().
 */
SYMJET_API enum symjet_result symjet_resolve_lines(struct symjet_engine *engine,
						   const struct symjet_batch *batch,
						   struct symjet_frame *frames,
						   struct symjet_chain *chains);

/** Strings end with a NUL. What is unknown is NULL or 0. */
struct symjet_level {
	/**
	 * In the last level this is the symbol's name or, without a symbol, the function that the
	 * debug information gives.
	 */
	const char *function;
	const char *file;
	uint32_t function_length, file_length;
	/** Of the instruction in the first level, and of the inlined call in the others. */
	uint32_t line, column;
};

/** A hold on the names and lines of every DSO that is fetched through it. For one thread. */
struct symjet_lines;

SYMJET_API enum symjet_result symjet_lines_create(struct symjet_engine *engine,
						  struct symjet_lines **lines);

/** Releases all that it holds. Call it before the engine is destroyed. Accepts NULL. */
SYMJET_API void symjet_lines_destroy(struct symjet_lines *lines);

/**
 * Fetches `count` chains, one after the other, into `levels`, which has room for the sum of
 * their depths. Strings stay where they are until `lines` is destroyed, so a pointer can
 * serve as the id of its string. What has been evicted is loaded again, and an id whose
 * files have changed since gives SYMJET_NOT_FOUND. Hundreds of rows at once are fastest.
 */
SYMJET_API enum symjet_result symjet_lines_get(struct symjet_lines *lines,
					       const struct symjet_frame *frames,
					       const struct symjet_chain *chains, size_t count,
					       bool demangle, struct symjet_level *levels);

/** Compiles all the lines of these DSOs now, in parallel. A DSO without lines is no error. */
SYMJET_API enum symjet_result symjet_preload_lines(struct symjet_engine *engine,
						   const uint32_t *dsos, size_t count);

enum symjet_line_source {
	SYMJET_NO_LINES = 0,
	SYMJET_LINES_DWARF = 1,
	SYMJET_LINES_GO = 2,
	SYMJET_LINES_JITDUMP = 3,
	SYMJET_LINES_INDEX = 4,
};

struct symjet_line_info {
	size_t size;
	enum symjet_line_source source;
	uint32_t units; /* that have code */
	/* The units compiled so far. The next two count those of them that have no lines. */
	uint32_t compiled_units;
	uint32_t damaged_units; /* their data is damaged */
	uint32_t lacking_units; /* a file that they refer to is missing */
	char path[1024];        /* of the file that holds the lines, cut to fit */
	char problem[256];      /* why lines were first lost; "" if none were, or none exist */
};

/** Tells where a DSO's lines come from. Looks for them if need be, but compiles none. */
SYMJET_API enum symjet_result symjet_dso_line_info(struct symjet_engine *engine, uint32_t dso,
						   struct symjet_line_info *info);

/* ---- From a batch to strings in one call ---- */

struct symjet_answer {
	struct symjet_frame frame;
	const struct symjet_level *levels; /* innermost first */
	uint32_t depth;                    /* at least 1 */
	uint32_t pending;                  /* nonzero if its name or its lines have yet to load */
};

/** `at[i]` answers row i. It owns its levels and strings, and may outlast its engine. */
struct symjet_answers {
	size_t count;
	const struct symjet_answer *at;
};

enum symjet_symbolize_option {
	SYMJET_NAMES_ONLY = 1 << 0, /* one level for each row, and no lines are read */
	SYMJET_MANGLED = 1 << 1,
};

/**
 * Resolves a batch and fetches all its strings. Each DSO's tables are held from resolving its rows
 * until their strings are copied, and no longer. So even under the tightest budget they are loaded
 * only once, and the budget is kept. Rows share one copy of each string, so a string's address can
 * serve as its id.
 */
SYMJET_API enum symjet_result symjet_symbolize(struct symjet_engine *engine,
					       const struct symjet_batch *batch, uint32_t options,
					       struct symjet_answers **answers);

/** Accepts NULL. */
SYMJET_API void symjet_answers_destroy(struct symjet_answers *answers);
