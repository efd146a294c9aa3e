/* SPDX-License-Identifier: MIT */
/* Caches and engines, and their options. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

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

/**
 * Parses `length` characters. False if they are none of these three kinds of id:
 *
 *   hex digits   a GNU build-id. A file must have it in its note.
 *   A/B/C/D      Go's build id, as `go tool buildid` prints it. A file must have that too.
 *   hash:HEX     up to 48 bytes of the caller's own, such as OpenTelemetry's file id. Nothing
 *                in a file shows it, so the caller vouches for what it gives under that id.
 *
 * A Go id or a hash takes all 64 bytes, in a form that only this call and symjet_build_id_format()
 * know.
 */
SYMJET_API bool symjet_build_id_parse(const char *text, size_t length, struct symjet_build_id *id);

/** Writes an id in the form that is parsed, with lower-case hex and a NUL. Returns `text`. */
SYMJET_API char *symjet_build_id_format(const struct symjet_build_id *id,
					char text[2 * SYMJET_BUILD_ID_MAX + 1]);

/**
 * What `supply` returns in place of a descriptor. Any other negative number means
 * SYMJET_SUPPLY_NONE. After LATER or AGAIN, the files that are at hand are used, and rows that they
 * leave without a name or lines are pending. No call waits for the file.
 */
enum symjet_supply_answer {
	SYMJET_SUPPLY_NONE = -1,
	/**
	 * It is being fetched, and symjet_cache_add_file() or symjet_cache_rescan() will follow.
	 * Failing that, `supply` is asked again after `retry_ms`.
	 */
	SYMJET_SUPPLY_LATER = -5000,
	/** A temporary failure. The next call that needs the file asks again. */
	SYMJET_SUPPLY_AGAIN = -5001,
};

/**
 * Supplies a file from the caller's own storage: the DSO's split debug file if `debug`, else the
 * file that was mapped. Only two sources are tried before it: a file that is shown to be the very
 * one mapped, and a file from symjet_cache_add_file(). `path` may be "" and `id` may be empty.
 * Returns a descriptor of a regular file or memfd, which the cache checks, reads and closes, or a
 * symjet_supply_answer. Runs on any thread, several at once, with no lock held, and may make the
 * calls of supplying.h. It may block: that delays only the calls that wait for this file.
 */
typedef int symjet_supply_fn(void *context, const char *path, const struct symjet_build_id *id,
			     bool debug);

enum symjet_download_state {
	SYMJET_DOWNLOAD_RUNNING = 0,
	SYMJET_DOWNLOAD_DONE = 1,    /* its build-id has yet to be checked */
	SYMJET_DOWNLOAD_MISSING = 2, /* no server has it */
	SYMJET_DOWNLOAD_FAILED = 3,
};

struct symjet_download {
	enum symjet_download_state state;
	bool debug; /* as for `supply` */
	const struct symjet_build_id *id;
	const char *name;      /* of the DSO that needs the file */
	uint64_t bytes, total; /* each 0 if unknown, or if it was in libdebuginfod's cache */
	const char *problem;   /* why it failed; else "" */
};

/**
 * Downloads what no local place has, by GNU build-id, from the servers in $DEBUGINFOD_URLS.
 * libdebuginfod.so.1 is loaded when it is first needed. A failed download leaves addresses unnamed,
 * but fails no call.
 */
struct symjet_debuginfod {
	size_t size;
	/**
	 * Is called at least once a second while a download runs, and once when it has ended.
	 * False cancels it. Runs on any thread, several at once. May be NULL.
	 */
	bool (*progress)(void *context, const struct symjet_download *download);
	void *context;
	/** How long a server may stall. The default is $DEBUGINFOD_TIMEOUT, or else 15 s. */
	uint64_t timeout_ms;
};

struct symjet_cache_options {
	size_t size;
	/** Further trees that hold .build-id/ab/rest[.debug or .symjet]. Ends with NULL. */
	const char *const *debug_dirs;
	/** perf's cache. The default is ~/.debug, or .debug under an engine's `symfs`. */
	const char *buildid_dir;
	symjet_supply_fn *supply;
	void *supply_context;
	/**
	 * When tables of symbols and lines take more bytes than this, unused tables are evicted; 0
	 * is no limit. The budget stretches by up to a quarter if that stops tables from evicting
	 * each other over and over. Tables that are held, kernel images and JIT tables count
	 * towards it but stay.
	 */
	size_t memory_budget;
	/** How many tables may be built at once. The default is symjet_default_threads(). */
	uint32_t threads;
	/**
	 * How long a missing file is believed to stay missing. The default is 30 s. If only the
	 * mapped file or only its debug file was found, the other is not looked for again until
	 * symjet_rescan().
	 */
	uint32_t retry_ms;
	const struct symjet_debuginfod *debuginfod; /* NULL leaves it off */
};

/** `options` may be NULL. Fails if a directory that it names is unusable. */
SYMJET_API enum symjet_result symjet_cache_create(const struct symjet_cache_options *options,
						  struct symjet_cache **cache);

/** The cache lasts until its engines are destroyed too. Accepts NULL. */
SYMJET_API void symjet_cache_destroy(struct symjet_cache *cache);

/** Whether an engine's processes ran on the machine that runs the engine. */
enum symjet_machine {
	/**
	 * This machine's files are used unless something contradicts them. A perf map on this
	 * machine is used only for a process that is shown to have run here: by SYMJET_MAP_LIVE, by
	 * still running, or by its recording or maps file.
	 */
	SYMJET_UNKNOWN_MACHINE = 0,
	SYMJET_THIS_MACHINE = 1,
	/** For backends. A file outside `symfs` is used only if it has the map's build-id. */
	SYMJET_OTHER_MACHINE = 2,
};

struct symjet_options {
	size_t size;
	/** The profiled machine's root. No path can lead out of it. Needs Linux 5.6. */
	const char *symfs;
	const char *const *debug_dirs; /* see `cache` */
	const char *buildid_dir;       /* see `cache` */
	/** vDSO images, matched to processes by ELF class (32 or 64 bits). Ends with NULL. */
	const char *const *vdsos;
	symjet_supply_fn *supply; /* this and the next four: see `cache` */
	void *supply_context;
	size_t memory_budget;
	uint32_t threads;
	uint32_t retry_ms;
	enum symjet_search search;
	enum symjet_machine machine;
	/**
	 * If this is NULL, the engine makes a cache of its own from the fields marked "see
	 * `cache`", which struct symjet_cache_options describes. Otherwise those fields must be
	 * zero.
	 */
	struct symjet_cache *cache;
	/** Beyond so many processes, symjet_retire() drops quiet ones. The default is 65,536. */
	size_t process_limit;
	const struct symjet_debuginfod *debuginfod; /* see `cache` */
};

/** `options` may be NULL. Fails if a directory or vDSO that it names is unusable. */
SYMJET_API enum symjet_result symjet_engine_create(const struct symjet_options *options,
						   struct symjet_engine **engine);

/** Release all names and lines first. Accepts NULL. */
SYMJET_API void symjet_engine_destroy(struct symjet_engine *engine);

/** The number of CPUs that this process may use. */
SYMJET_API unsigned symjet_default_threads(void);
