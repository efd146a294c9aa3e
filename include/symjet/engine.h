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
