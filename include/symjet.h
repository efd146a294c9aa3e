/* SPDX-License-Identifier: MIT */
/**
 * symjet turns instruction addresses into symbols, in bulk.
 *
 * Create an engine, tell it what is mapped where, and resolve batches of
 * addresses into frames. A frame holds ids; names are fetched by id.
 *
 * Addresses. A DSO is one file's symbols, and a map is where it was loaded. The
 * same instruction has an address in each of three spaces:
 *
 *   runtime  what the CPU executed, and what a profiler samples;
 *   offset   its position in the file: runtime - map start + pgoff;
 *   objdump  the ELF virtual address, which objdump, nm and addr2line print.
 *
 * Offset and objdump differ by an amount that each PT_LOAD segment sets for
 * itself. In a kernel module, objdump counts from the start of the section. In
 * vmlinux it is runtime - slide. kallsyms and JIT maps have no file behind
 * them, so all three are equal.
 *
 * Time. Events and queries may carry a time, on any one clock (jitdump files
 * need CLOCK_MONOTONIC nanoseconds). A query sees its process as it was at that
 * time. Time 0 means now.
 *
 * Threads. Any thread may make any call at any moment, without registering;
 * only destroying an object must not race with its use. Callbacks must not call
 * the engine that called them unless their description allows it. No call is
 * async-signal-safe. The library never prints, exits, installs a signal handler
 * or opens a socket, and its loading threads block all signals. One exception:
 * liburcu aborts if it cannot map a page for a thread's first call. A calling thread
 * needs 512 KiB of stack, mostly for the demangler.
 *
 * Fork. A child must neither use nor destroy an engine or a cache of its parent.
 * It may create its own. The library registers liburcu-bp's fork handlers, so the
 * program must not call urcu_bp_before_fork() itself.
 *
 * Ids. A DSO id, or a DSO id and a symbol id together, never comes to mean
 * anything else within one engine. An id can expire: see symjet_retire() and
 * symjet_names_acquire(). Strings and arrays passed in are copied.
 *
 * Errors. A call that fails returns why, describes it in symjet_last_error(),
 * and leaves the engine usable. An address without a name is not an error.
 *
 * ABI. Structs that begin with `size` take their sizeof there; zero in any other
 * field means the default. Enum values are permanent. The soname changes with
 * every incompatible release; the ABI freezes at version 1.0.
 */
#ifndef SYMJET_H
#define SYMJET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SYMJET_API __attribute__((visibility("default")))

/* ---- Results ---- */

enum symjet_result {
	SYMJET_OK = 0,
	SYMJET_NO_MEMORY = 1,
	SYMJET_NO_RESOURCES = 2, /* descriptors or threads ran out: try again later */
	SYMJET_INVALID = 3,      /* the call's arguments are wrong */
	SYMJET_NOT_FOUND = 4,
	SYMJET_IO_ERROR = 5,
	SYMJET_BAD_DATA = 6,
	SYMJET_TOO_LARGE = 7, /* past a stated limit */
	SYMJET_STOPPED = 8,   /* for a callback to end a run */
};

/** Describes this thread's latest failure. Valid until its next symjet call. */
SYMJET_API const char *symjet_last_error(void);

/** The library's version, as "MAJOR.MINOR.PATCH". */
SYMJET_API const char *symjet_version(void);

/* ---- Caches and engines ---- */

/** A cache holds what has been read of files. Any number of engines can share one. */
struct symjet_cache;

/** An engine is one machine: its processes, its kernel, and ids for what they map. */
struct symjet_engine;

/** Search routines. All give the same answers. */
enum symjet_search {
	SYMJET_SEARCH_AUTO = 0, /* the fastest that this CPU runs */
	SYMJET_SEARCH_SCALAR = 1,
	SYMJET_SEARCH_AVX2 = 2,
	SYMJET_SEARCH_AVX512 = 3,
	SYMJET_SEARCH_NEON = 4,
};

SYMJET_API bool symjet_search_supported(enum symjet_search search);

/** "auto", "scalar", "avx2", "avx512" or "neon"; NULL past the last. */
SYMJET_API const char *symjet_search_name(enum symjet_search search);

#define SYMJET_BUILD_ID_MAX 64

struct symjet_build_id {
	uint32_t length; /* 0 if unknown */
	uint8_t bytes[SYMJET_BUILD_ID_MAX];
};

/** Parses `length` hex digits of either case. False if they are no build-id. */
SYMJET_API bool symjet_build_id_parse(const char *hex, size_t length, struct symjet_build_id *id);

/** Writes lower-case hex and a NUL, and returns `hex`. */
SYMJET_API char *symjet_build_id_format(const struct symjet_build_id *id,
					char hex[2 * SYMJET_BUILD_ID_MAX + 1]);

/**
 * Supplies a file from the caller's own storage: the DSO's split debug file if
 * `debug`, else the file that was mapped. Only a file that is shown to be the
 * very one mapped comes before it. `path` may be "" and `id` may be empty.
 * Returns a descriptor of a regular file or memfd, which the cache checks, reads
 * and closes, or -1. Runs on any thread, several at once, with no lock held.
 */
typedef int symjet_supply_fn(void *context, const char *path, const struct symjet_build_id *id,
			     bool debug);

struct symjet_cache_options {
	size_t size;
	/** Further trees that hold .build-id/ab/rest[.debug or .symjet]. Ends with NULL. */
	const char *const *debug_dirs;
	/** perf's cache. The default is ~/.debug, or .debug under an engine's `symfs`. */
	const char *buildid_dir;
	symjet_supply_fn *supply;
	void *supply_context;
	/**
	 * Bytes of symbols and lines above which cold ones are evicted; 0 is no limit.
	 * It stretches by up to a quarter when that stops tables from being
	 * reloaded in turn. Tables that are held, kernel images and JIT tables
	 * count towards it but stay.
	 */
	size_t memory_budget;
	/** Tables built at once. The default is symjet_default_threads(). */
	uint32_t threads;
	/**
	 * How long a missing file is believed to stay missing. The default is 30 s.
	 * A DSO with one of its two files looks for the other after symjet_rescan().
	 */
	uint32_t retry_ms;
};

/** `options` may be NULL. Fails if a directory that it names is unusable. */
SYMJET_API enum symjet_result symjet_cache_create(const struct symjet_cache_options *options,
						  struct symjet_cache **cache);

/** The cache lasts until its engines are destroyed too. Accepts NULL. */
SYMJET_API void symjet_cache_destroy(struct symjet_cache *cache);

/** Whether an engine's processes ran on the machine that runs the engine. */
enum symjet_machine {
	/**
	 * Files here serve unless something contradicts them. A perf map here serves only a
	 * process that is shown to have run here: by SYMJET_MAP_LIVE, by still running, or by
	 * its recording or maps file.
	 */
	SYMJET_UNKNOWN_MACHINE = 0,
	SYMJET_THIS_MACHINE = 1,
	/** Outside `symfs`, a file here serves only if it has the build-id. For backends. */
	SYMJET_OTHER_MACHINE = 2,
};

struct symjet_options {
	size_t size;
	/** The profiled machine's root. No path can lead out of it. Needs Linux 5.6. */
	const char *symfs;
	const char *const *debug_dirs; /* see `cache` */
	const char *buildid_dir;       /* see `cache` */
	/** vDSO images, matched to processes by class. Ends with NULL. */
	const char *const *vdsos;
	symjet_supply_fn *supply; /* this and the next four: see `cache` */
	void *supply_context;
	size_t memory_budget;
	uint32_t threads;
	uint32_t retry_ms;
	enum symjet_search search;
	enum symjet_machine machine;
	/**
	 * Without one, the engine makes a cache of its own from the fields that struct
	 * symjet_cache_options has too. With one, those must be zero.
	 */
	struct symjet_cache *cache;
	/** Beyond so many processes, symjet_retire() drops quiet ones. The default is 65,536. */
	size_t process_limit;
};

/** `options` may be NULL. Fails if a directory or vDSO that it names is unusable. */
SYMJET_API enum symjet_result symjet_engine_create(const struct symjet_options *options,
						   struct symjet_engine **engine);

/** Release all names and lines first. Accepts NULL. */
SYMJET_API void symjet_engine_destroy(struct symjet_engine *engine);

/** The number of CPUs that this process may use. */
SYMJET_API unsigned symjet_default_threads(void);

/* ---- Processes and their maps ---- */

/** The pid of the kernel's maps, which every process shares. */
#define SYMJET_KERNEL_PID UINT32_MAX

enum symjet_event_kind {
	/** `path` is mapped at [start, start + length), over whatever was there. */
	SYMJET_EVENT_MAP = 1,
	SYMJET_EVENT_UNMAP = 2,
	/** `pid` starts with a copy of `parent`'s maps. Not for threads: they share a pid. */
	SYMJET_EVENT_FORK = 3,
	/** Drops every map. */
	SYMJET_EVENT_EXEC = 4,
	/** Later samples still resolve, until the process is retired or its pid reused. */
	SYMJET_EVENT_EXIT = 5,
	/** The range is one function, named `path`: a BPF program or trampoline. */
	SYMJET_EVENT_SYMBOL = 6,
};

enum symjet_map_flag {
	SYMJET_MAP_DATA = 1 << 0, /* not executable */
	/** The process runs on this machine: /proc/PID may serve its files. */
	SYMJET_MAP_LIVE = 1 << 1,
	/** It ran on this machine's kernel, so this machine's vDSO is its own. */
	SYMJET_MAP_HOST_KERNEL = 1 << 2,
	/** Times are not CLOCK_MONOTONIC, so addresses that a jitdump reuses miss. */
	SYMJET_MAP_OTHER_CLOCK = 1 << 3,
	/** `pgoff` is the objdump address of `start`. */
	SYMJET_MAP_OBJDUMP = 1 << 4,
	/** The file now at `path` is known to be another. */
	SYMJET_MAP_REPLACED = 1 << 5,
};

struct symjet_event {
	enum symjet_event_kind kind;
	uint32_t pid;
	uint64_t time; /* 0: after everything known of the process */
	uint64_t start, length, pgoff;
	/** As in /proc/PID/maps. NULL, "", "//anon" and memfds are JIT code. */
	const char *path;
	/** What is known of the file. A file that contradicts it is never used. */
	const struct symjet_build_id *build_id;
	uint64_t inode;
	uint32_t generation;
	uint32_t flags;  /* of enum symjet_map_flag */
	uint32_t parent; /* for SYMJET_EVENT_FORK */
	uint32_t dso;    /* instead of `path`: from symjet_dso_open() */
	uint32_t uid;    /* a user besides the caller and root who may own the JIT map */
	uint32_t reserved[3];
};

/**
 * Applies `count` events and publishes them together: all, or on failure none.
 * They take effect in time order, equal times in the order given. An event that
 * is older than others of its process costs a replay of everything since, and
 * one that is older than the watermark is refused. It looks at each mapped path,
 * to note which file is there now. Never blocks readers, and loads no table.
 */
SYMJET_API enum symjet_result symjet_update(struct symjet_engine *engine,
					    const struct symjet_event *events, size_t count);

/** Replaces `pid`'s maps, from `time` on, with those in a copy of /proc/PID/maps. */
SYMJET_API enum symjet_result symjet_add_maps(struct symjet_engine *engine, uint32_t pid,
					      uint64_t time, const char *path);

/**
 * The same for a running process, whose files may be deleted or in another namespace.
 * Call it again, or send events, when the process's maps change.
 */
SYMJET_API enum symjet_result symjet_add_process(struct symjet_engine *engine, uint32_t pid,
						 uint64_t time);

/**
 * Promises that no later event or query is older than `watermark`, and frees
 * what only older ones could see: replaced maps, and processes that have exited.
 * Ids of their JIT code expire, and so do those of the oldest unmapped files
 * beyond 16,384. Takes time in proportion to the processes and DSOs known.
 *
 * An exit may never be told. So a process from symjet_add_process(), or with a map
 * that says SYMJET_MAP_LIVE, also goes once it has ended and the watermark, as
 * nanoseconds of the monotonic or the wall clock, has passed that. Beyond
 * `process_limit`, so do those that have had neither an event nor a query for the
 * most calls of this.
 */
SYMJET_API enum symjet_result symjet_retire(struct symjet_engine *engine, uint64_t watermark);

/* ---- The kernel ---- */

struct symjet_kernel {
	size_t size;
	const char *kallsyms; /* a copy of /proc/kallsyms, or System.map */
	/** With `kallsyms` too, sizes come from here, and the slide and modules from there. */
	const char *vmlinux;
	const char *modules;         /* a copy of /proc/modules */
	const char *module_sections; /* lines of /sys/module/NAME/sections/SECTION:ADDRESS */
	uint64_t slide;              /* added to the addresses in `vmlinux`, else in `kallsyms` */
	uint64_t has_slide;          /* nonzero if `slide` is given */
};

/**
 * Reads the files now and replaces the kernel's maps. NULL means the running
 * kernel. Fails on a kallsyms that kptr_restrict has zeroed, and on a vmlinux
 * and a kallsyms of different builds.
 */
SYMJET_API enum symjet_result symjet_add_kernel(struct symjet_engine *engine,
						const struct symjet_kernel *kernel);

enum symjet_difference_kind {
	SYMJET_MOVED = 1,
	SYMJET_RENAMED = 2,
	SYMJET_MISSING = 3,
};

struct symjet_difference {
	enum symjet_difference_kind kind;
	const char *name;       /* in vmlinux */
	uint64_t expected_addr; /* its runtime address by vmlinux and the slide */
	const char *found_name; /* in kallsyms; NULL if missing */
	uint64_t found_addr;
};

typedef void symjet_difference_fn(void *context, const struct symjet_difference *difference);

/** Reports each function of `vmlinux` that `kallsyms` lacks, and counts those compared. */
SYMJET_API enum symjet_result symjet_check_kernel(const char *vmlinux, const char *kallsyms,
						  symjet_difference_fn *report, void *context,
						  size_t *compared);

/* ---- Resolving ---- */

enum symjet_space {
	SYMJET_SPACE_RUNTIME = 0,
	SYMJET_SPACE_OFFSET = 1,
	SYMJET_SPACE_OBJDUMP = 2,
};

enum symjet_addr_flag {
	/** With neither of these two, the kernel's maps are tried, then the process's. */
	SYMJET_ADDR_KERNEL = 1 << 0,
	SYMJET_ADDR_USER = 1 << 1,
	SYMJET_ADDR_GUEST = 1 << 2, /* never resolved against the host's maps */
	/**
	 * A caller in a stack. In user code the byte before it is looked up first;
	 * in the kernel, second. Offsets still count to the address as given.
	 */
	SYMJET_ADDR_RETURN = 1 << 3,
};

enum symjet_batch_option {
	/** Answer SYMJET_PENDING where a table must load first, and load it in the background. */
	SYMJET_NO_WAIT = 1 << 0,
	/**
	 * Name JIT code as it is now, whatever the rows' times. For samples that were taken a
	 * moment ago: about the past, an address that a perf map reuses is SYMJET_AMBIGUOUS.
	 */
	SYMJET_LATEST_JIT = 1 << 1,
};

/** Columns of `count` rows. Where a column is NULL, the value beside it serves every row. */
struct symjet_batch {
	size_t size;
	size_t count;
	const uint64_t *addrs;
	enum symjet_space space;
	uint32_t options; /* of enum symjet_batch_option */
	/*
	 * Runtime addresses belong to a process at a time, and the other two to a DSO. A runtime
	 * batch that names a DSO is refused.
	 */
	const uint32_t *pids;
	const uint32_t *dsos;
	const uint32_t *flags; /* of enum symjet_addr_flag */
	const uint64_t *times;
	uint32_t pid;
	uint32_t dso;
	uint32_t flag;
	uint32_t reserved;
	uint64_t time;
};

enum symjet_status {
	SYMJET_RESOLVED = 0,
	SYMJET_NO_MAP = 1,      /* nothing was mapped there then, or the DSO id is unknown */
	SYMJET_NO_FILE = 2,     /* the mapped file was not found */
	SYMJET_WRONG_BUILD = 3, /* only another build of it was */
	SYMJET_BAD_FILE = 4,    /* it is damaged, or no ELF file */
	SYMJET_NO_SYMBOL = 5,   /* no symbol covers the address */
	SYMJET_BAD_INPUT = 6,   /* never from the library: for rows that a caller could not parse */
	SYMJET_PENDING = 7,     /* see SYMJET_NO_WAIT */
	SYMJET_AMBIGUOUS = 8, /* it has several possible names, and nothing tells which is right */
};
#define SYMJET_STATUS_COUNT 9

/**
 * "ok", "no-map", "no-file", "wrong-build", "bad-file", "no-symbol", "bad-input",
 * "pending" or "ambiguous".
 */
SYMJET_API const char *symjet_status_name(enum symjet_status status);

#define SYMJET_FIRST_SYMBOL 16
#define SYMJET_NO_OFFSET UINT64_MAX

struct symjet_frame {
	/** From the symbol's start. After a miss, the file offset or SYMJET_NO_OFFSET. */
	uint64_t offset;
	/** A symbol id within `dso`. Values below SYMJET_FIRST_SYMBOL are a symjet_status. */
	uint32_t symbol;
	uint32_t dso; /* 0 if none */
};

static inline enum symjet_status symjet_frame_status(const struct symjet_frame *frame)
{
	return frame->symbol < SYMJET_FIRST_SYMBOL ? (enum symjet_status)frame->symbol
						   : SYMJET_RESOLVED;
}

/**
 * Resolves a batch: `frames[i]` answers row i. Loads the tables that it reaches,
 * in parallel; once they are loaded it allocates nothing and takes no lock, but
 * for a stat() and a shared lock per process with JIT frames. After a failure
 * the frames are unspecified. Batches of a few thousand rows are fastest.
 */
SYMJET_API enum symjet_result symjet_resolve(struct symjet_engine *engine,
					     const struct symjet_batch *batch,
					     struct symjet_frame *frames);

/* ---- Names ---- */

/** A hold on one DSO's names. */
struct symjet_names;

struct symjet_symbol {
	const char *name; /* any bytes but NUL, then a NUL */
	size_t length;
	uint64_t objdump_addr; /* of its first byte */
	uint64_t reserved;
};

/**
 * Keeps `dso`'s table in memory, and its ids and names valid, until released.
 * An evicted table is loaded again; if its files have changed since, the old
 * symbol ids have expired. If a better table is found meanwhile, the hold serves
 * the ids of both. Threads may share it.
 */
SYMJET_API enum symjet_result symjet_names_acquire(struct symjet_engine *engine, uint32_t dso,
						   struct symjet_names **names);
SYMJET_API void symjet_names_release(struct symjet_names *names);

/**
 * Fetches a symbol, or returns SYMJET_NOT_FOUND for an expired id. C++ and Rust
 * names are demangled once, without parameters, if `demangle`.
 */
SYMJET_API enum symjet_result symjet_names_get(struct symjet_names *names, uint32_t symbol,
					       bool demangle, struct symjet_symbol *out);

/** Copies a frame's demangled name or "[unknown]", cut to fit. Convenient, not fast. */
SYMJET_API enum symjet_result symjet_frame_name(struct symjet_engine *engine,
						const struct symjet_frame *frame, char *name,
						size_t capacity);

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
 * symjet_resolve(), and each row's chain. A caller's chain is that of its call. Lines come
 * from DWARF, Go's own tables or a jitdump. They are compiled unit by unit, in parallel, as
 * batches reach them. After that it allocates and locks as little as symjet_resolve().
 */
SYMJET_API enum symjet_result symjet_resolve_lines(struct symjet_engine *engine,
						   const struct symjet_batch *batch,
						   struct symjet_frame *frames,
						   struct symjet_chain *chains);

/** Strings end with a NUL. What is unknown is NULL or 0. */
struct symjet_level {
	/** In the last level the symbol, or without one what the debug information says. */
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

/** Lets go of all, before the engine is destroyed. Accepts NULL. */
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

/** Compiles all the lines of these DSOs now, in parallel. Having none is no error. */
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
	/* Those compiled so far, and how many of them fell short. */
	uint32_t compiled_units;
	uint32_t damaged_units; /* they have no lines */
	uint32_t lacking_units; /* nor have these, since a file that they refer to is missing */
	char path[1024];        /* of the file that holds the lines, cut to fit */
	char problem[256];      /* the first thing that cost lines, or "". Having none is none */
};

/** Tells where a DSO's lines come from. Looks for them if need be, but compiles none. */
SYMJET_API enum symjet_result symjet_dso_line_info(struct symjet_engine *engine, uint32_t dso,
						   struct symjet_line_info *info);

/* ---- DSOs ---- */

/**
 * Gives the id of a file, for queries by offset or objdump address. `path` is
 * used as given, outside `symfs`; with only `id`, the file is looked for by
 * build-id. Nothing is read yet. The id is valid until closed as often as opened.
 */
SYMJET_API enum symjet_result symjet_dso_open(struct symjet_engine *engine, const char *path,
					      const struct symjet_build_id *id, uint32_t *dso);
SYMJET_API void symjet_dso_close(struct symjet_engine *engine, uint32_t dso);

/** Loads tables now, in parallel. A missing file is no error: see symjet_dso_info(). */
SYMJET_API enum symjet_result symjet_preload(struct symjet_engine *engine, const uint32_t *dsos,
					     size_t count);

/**
 * Makes the next use of each missing file, and of each stripped one, look again. A table
 * is replaced only by a better one, whose symbols have new ids: for every engine that
 * shares the file. The old ids expire unless their names are held. Lines are
 * searched for again too, unless none were lacking.
 */
SYMJET_API void symjet_rescan(struct symjet_engine *engine);

enum symjet_dso_kind {
	SYMJET_DSO_FILE = 0,
	SYMJET_DSO_KERNEL = 1,
	SYMJET_DSO_MODULE = 2,
	SYMJET_DSO_VDSO = 3,
	SYMJET_DSO_JIT = 4,
	SYMJET_DSO_BPF = 5,
	SYMJET_DSO_OTHER = 6, /* [stack], [vsyscall] and the like */
};

struct symjet_segment {
	uint64_t file_offset, file_size;
	uint64_t objdump_addr, memory_size;
	uint32_t flags; /* PF_R, PF_W, PF_X */
	uint32_t reserved;
};

/** Pointers stay valid while the id does, or while its names are held. */
struct symjet_dso_info {
	size_t size;
	const char *name;
	enum symjet_dso_kind kind;
	enum symjet_status status; /* SYMJET_RESOLVED unless its files are known to be unusable */
	/* ELFCLASS*, ELFDATA* and EM_* values; each 0 when no file was found. */
	uint8_t elf_class, byte_order;
	uint16_t machine;
	struct symjet_build_id build_id;
	const struct symjet_segment *segments;
	size_t segment_count;
	bool has_offsets; /* false with only a split debug file, whose file offsets are lost */
	bool loaded;      /* the next two hold only if so */
	bool stripped;    /* no full symbol table was found */
	size_t symbol_count;
	char problem[256]; /* what stands in the way of names, or "" */
};

/** Describes a DSO. Reads its headers if that has not happened, but never its symbols. */
SYMJET_API enum symjet_result symjet_dso_info(struct symjet_engine *engine, uint32_t dso,
					      struct symjet_dso_info *info);

struct symjet_place {
	const char *path;
	enum symjet_status status; /* SYMJET_RESOLVED if the file there is used */
	const char *finding;       /* in words */
};

typedef void symjet_place_fn(void *context, const struct symjet_place *place);

/** Searches for an ELF DSO's files afresh, and reports every place tried, in order. */
SYMJET_API enum symjet_result symjet_dso_places(struct symjet_engine *engine, uint32_t dso,
						symjet_place_fn *report, void *context);

struct symjet_collection {
	size_t size;
	/** Made, for its owner alone, if it is not there. It then serves as `symfs`. */
	const char *directory;
	symjet_place_fn *report; /* of each file copied or missing; may be NULL */
	void *context;
	uint64_t names_only; /* nonzero leaves out the files that only source lines need */
};

/**
 * Copies the files behind a DSO, or behind all the code of a process and the kernel.
 * Each appears whole or not at all. Recordings can share a directory, but a file
 * that is known only by its path never replaces another: that fails instead.
 */
SYMJET_API enum symjet_result symjet_collect_names(struct symjet_names *names,
						   const struct symjet_collection *to);
SYMJET_API enum symjet_result symjet_collect_process(struct symjet_engine *engine, uint32_t pid,
						     const struct symjet_collection *to);

/* ---- Converting addresses ---- */

/** perf's map_ip, for a map that starts at `start` with file offset `pgoff`. */
static inline uint64_t symjet_map_ip(uint64_t start, uint64_t pgoff, uint64_t runtime_addr)
{
	return runtime_addr - start + pgoff;
}

/** perf's unmap_ip: the inverse. */
static inline uint64_t symjet_unmap_ip(uint64_t start, uint64_t pgoff, uint64_t file_offset)
{
	return file_offset - pgoff + start;
}

struct symjet_location {
	uint64_t addr;
	enum symjet_status status; /* SYMJET_NO_SYMBOL if the address has no equal in that space */
	uint32_t dso;
};

/**
 * Converts a batch to the space `to`, from headers alone: no table is loaded.
 * Offset to objdump is perf's map__rip_2objdump, the reverse map__objdump_2rip,
 * and objdump to runtime map__objdump_2mem. Towards runtime, rows need a process
 * as well as a DSO, and each costs a walk over that process's maps; where several
 * hold the offset, the map of its own segment is used.
 */
SYMJET_API enum symjet_result symjet_convert(struct symjet_engine *engine,
					     const struct symjet_batch *batch, enum symjet_space to,
					     struct symjet_location *locations);

/** Finds the DSO that `pid` or the kernel maps at `time` with this name, path or build. */
SYMJET_API enum symjet_result symjet_dso_find(struct symjet_engine *engine, uint32_t pid,
					      uint64_t time, const char *path, uint32_t *dso);

/* ---- Counters ---- */

struct symjet_stats {
	size_t size;
	uint64_t frames[SYMJET_FIRST_SYMBOL]; /* answers of symjet_resolve(), by status */
	/* These six are the cache's. */
	uint64_t loads, failed_loads, evictions;
	uint64_t table_bytes; /* in memory now, names included */
	uint64_t name_bytes;  /* the names' share of that, for all but JIT tables */
	uint64_t symbols;     /* in those tables */
	uint64_t dsos, processes;
	uint64_t dropped_processes; /* by symjet_retire(), with no exit told */
	uint64_t garbage_bytes;     /* an estimate of what waits for readers to leave it */
	/* These two are the cache's. */
	uint64_t line_bytes; /* the share of `table_bytes` that lines take */
	uint64_t compiled_units;
};

SYMJET_API enum symjet_result symjet_engine_stats(struct symjet_engine *engine,
						  struct symjet_stats *stats);

/* ---- Stored indexes ---- */

enum symjet_index_outcome {
	SYMJET_INDEX_WRITTEN = 0,
	SYMJET_INDEX_KEPT = 1,    /* the directory has one that knows more */
	SYMJET_INDEX_SKIPPED = 2, /* a file in a folder cannot be indexed */
	SYMJET_INDEX_FAILED = 3,  /* nor can one that was named */
};

/** What became of one build. The last five are of the new index, whether it was written or not. */
struct symjet_indexed {
	enum symjet_index_outcome outcome;
	const char *path;    /* of the best of its files */
	const char *problem; /* why it has no index, or lacks some lines; else "" */
	const char *index;   /* its path; NULL if there is none */
	uint64_t bytes;
	uint32_t symbol_count;
	enum symjet_line_source lines;
	bool stripped;
};

struct symjet_indexing {
	size_t size;
	/** Made if it is not there. It then serves among `debug_dirs`. */
	const char *directory;
	/** ELF files, and folders that are searched for them. Ends with NULL. */
	const char *const *paths;
	/** Where debug files are, and how many threads work. May be NULL. */
	const struct symjet_cache_options *search;
	/** Unless it is NULL, the files are of one build, which is to be found by this id. */
	const struct symjet_build_id *id;
	/** Called for one build at a time, in the order of their ids. May be NULL. */
	void (*report)(void *context, const struct symjet_indexed *indexed);
	void *context;
};

/**
 * Writes DIRECTORY/.build-id/ab/rest.symjet for each build: its layout, symbols and lines. The
 * same files give the same bytes, and each index appears whole or not at all. If a named file
 * cannot be indexed, the others still are, and the call then gives SYMJET_BAD_DATA.
 */
SYMJET_API enum symjet_result symjet_index(const struct symjet_indexing *indexing);

/* ---- The worker pool ---- */

/** Chunks in flight: the caller keeps one set of buffers for each slot below this. */
#define SYMJET_POOL_SLOTS(threads) (2 * (size_t)(threads))

/** Streams chunks through three stages, which may call the engine. */
struct symjet_pool {
	size_t size;
	void *context;
	/** Fills a slot, one call at a time. Sets `*end` instead when input is over. */
	enum symjet_result (*read)(void *context, unsigned slot, bool *end);
	/** Runs on many slots at once. `worker` is below `threads`, and unique among them. */
	enum symjet_result (*work)(void *context, unsigned slot, unsigned worker);
	/** Runs one call at a time, in the order read, without waiting for more input. */
	enum symjet_result (*write)(void *context, unsigned slot);
	uint32_t threads; /* 1 to 1,024, counting the caller's */
	uint32_t reserved;
};

/** Runs to the end or the first failure. Chunks before a failed one are still written. */
SYMJET_API enum symjet_result symjet_pool_run(const struct symjet_pool *pool);

/* ---- Recordings ---- */

/** A perf.data file or pipe, being read. */
struct symjet_recording;

#define SYMJET_MAGIC_SIZE 8

/** Whether input that starts with these `size` bytes, however few, may be a recording. */
SYMJET_API bool symjet_may_be_recording(const void *bytes, size_t size);

struct symjet_recording_options {
	size_t size;
	const char *name; /* for messages */
	/** Bytes that the caller has already read from `fd`. */
	const void *prefix;
	size_t prefix_size;
	/** Without one, the recorded kernel is looked for by its build-id, here too. */
	const struct symjet_kernel *kernel;
	/** The most bytes of records that may wait to be put in order. The default is 2 GiB. */
	size_t reorder_limit;
	int fd; /* stays the caller's, and open until the recording is closed */
	uint32_t reserved;
};

/** Reads the header. */
SYMJET_API enum symjet_result symjet_recording_open(struct symjet_engine *engine,
						    const struct symjet_recording_options *options,
						    struct symjet_recording **recording);

/** Accepts NULL. */
SYMJET_API void symjet_recording_close(struct symjet_recording *recording);

/** Fields that an event's samples lack are 0; a period is then the event's fixed one, or 1. */
struct symjet_sample {
	uint64_t number; /* from 0, in time order */
	uint64_t time;   /* nanoseconds */
	uint64_t period;
	uint32_t pid, tid, cpu;
	uint32_t event;
	uint32_t first, depth; /* its rows in the batch: the sampled instruction, then callers */
	char comm[16];         /* padded with NULs, and always ends with one */
	/**
	 * Its last `shared` rows resolve just as the last rows of the earlier sample
	 * `at[like]` do. Using this is optional, and often saves most of the work.
	 */
	uint32_t shared, like;
	uint64_t reserved;
};

/** Consecutive samples. Valid until the callback that gets them returns. */
struct symjet_samples {
	size_t count;
	const struct symjet_sample *at;
	/** Their stacks, ready for symjet_resolve() or symjet_convert(). */
	struct symjet_batch batch;
};

/** The last two stages of a struct symjet_pool, whose first reads the recording. */
struct symjet_replay {
	size_t size;
	void *context;
	enum symjet_result (*work)(void *context, const struct symjet_samples *samples,
				   unsigned slot, unsigned worker);
	enum symjet_result (*write)(void *context, unsigned slot); /* may be NULL */
	uint32_t threads;
	/** Nonzero starts loading the files that the recording lists as sampled, at once. */
	uint32_t preload;
};

/**
 * Feeds the engine the recording's maps and the callbacks its samples, once. The engine
 * first forgets its processes and its kernel, and replays one recording at a time. History
 * is retired on the way, so hold names that are needed after `write`. If the input
 * is cut or damaged, every whole sample before that is delivered, and then it fails.
 */
SYMJET_API enum symjet_result symjet_recording_replay(struct symjet_recording *recording,
						      const struct symjet_replay *replay);

struct symjet_recording_info {
	size_t size;
	uint64_t bytes_read;
	uint64_t lost_records, lost_samples; /* by the kernel, while recording */
	uint64_t raw_stacks; /* samples whose user stack was saved for DWARF unwinding, which is not
				done */
	uint64_t late_samples; /* recorded too late to be put in time order */
	uint32_t event_count;
	uint32_t reserved;
};

struct symjet_event_type {
	size_t size;
	char name[256];
	bool has_time, has_cpu, has_period, has_stacks;
};

/** Both tell what has been read so far, and may be called during a replay. */
SYMJET_API enum symjet_result symjet_recording_info(struct symjet_recording *recording,
						    struct symjet_recording_info *info);
SYMJET_API enum symjet_result symjet_recording_event(struct symjet_recording *recording,
						     uint32_t event,
						     struct symjet_event_type *type);

#ifdef __cplusplus
}
#endif

#endif
