/* SPDX-License-Identifier: MIT */
/* Saying what is mapped where. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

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
	/** The process ran on this machine's kernel, so it had this machine's vDSO. */
	SYMJET_MAP_HOST_KERNEL = 1 << 2,
	/** Times are not CLOCK_MONOTONIC, so an address that a jitdump reuses gets no name. */
	SYMJET_MAP_OTHER_CLOCK = 1 << 3,
	/** `pgoff` is the objdump address of `start`. */
	SYMJET_MAP_OBJDUMP = 1 << 4,
	/** The file now at `path` is known not to be the one that was mapped. */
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
	uint32_t generation; /* of the inode */
	uint32_t flags;      /* of enum symjet_map_flag */
	uint32_t parent;     /* for SYMJET_EVENT_FORK */
	uint32_t dso;        /* instead of `path`: from symjet_dso_open() */
	uint32_t uid;        /* a user besides the caller and root who may own the JIT map */
	uint32_t reserved[3];
};

/**
 * Applies `count` events and publishes them together: all, or on failure none. They take effect in
 * time order, equal times in the order given. An event that is older than others of its process
 * costs a replay of everything since, and an event older than the watermark of symjet_retire() is
 * refused. The call looks at each mapped path, to note which file is there now. Never blocks
 * readers, and loads no table.
 */
SYMJET_API enum symjet_result symjet_update(struct symjet_engine *engine,
					    const struct symjet_event *events, size_t count);

/** Replaces `pid`'s maps, from `time` on, with those in a copy of /proc/PID/maps. */
SYMJET_API enum symjet_result symjet_add_maps(struct symjet_engine *engine, uint32_t pid,
					      uint64_t time, const char *path);

/**
 * As symjet_add_maps(), but for a running process, whose files may be deleted or in another
 * namespace. Call it again, or send events, when the process's maps change.
 */
SYMJET_API enum symjet_result symjet_add_process(struct symjet_engine *engine, uint32_t pid,
						 uint64_t time);

/**
 * Promises that no later event or query is older than `watermark`, and frees what only older
 * queries could see: replaced maps, and processes that have exited. The ids of those processes' JIT
 * code expire. Up to 16,384 files that are no longer mapped keep their ids; beyond that, the oldest
 * expire. Takes time in proportion to the processes and DSOs known.
 *
 * Exit events may get lost, so two more kinds of process are dropped. The first is a process from
 * symjet_add_process(), or with a SYMJET_MAP_LIVE map, that no longer runs. It goes once the
 * watermark, read as nanoseconds of the monotonic or the wall clock, has passed its end. Second,
 * while there are more than `process_limit` processes, the quietest go: those that have had no
 * event and no query for the most calls of symjet_retire().
 */
SYMJET_API enum symjet_result symjet_retire(struct symjet_engine *engine, uint64_t watermark);

/* ---- The kernel ---- */

struct symjet_kernel {
	size_t size;
	const char *kallsyms; /* a copy of /proc/kallsyms, or System.map */
	/**
	 * If both are given, sizes come from `vmlinux`, and the slide and modules from `kallsyms`.
	 */
	const char *vmlinux;
	const char *modules;         /* a copy of /proc/modules */
	const char *module_sections; /* lines of /sys/module/NAME/sections/SECTION:ADDRESS */
	uint64_t slide;              /* added to the addresses in `vmlinux`, else in `kallsyms` */
	uint64_t has_slide;          /* nonzero if `slide` is given */
	/**
	 * The maps of the kernel and its modules that a profiler noted, as perf does: the path
	 * "[kernel.kallsyms]_text" has that symbol's address as `pgoff`, and a module starts at its
	 * load address. They tell where the kernel was loaded, as a recording's maps do. Files that
	 * contradict them are refused, and if no files are given, symjet looks for the kernel's. A
	 * recording ignores this field and uses its own maps.
	 */
	const struct symjet_event *maps;
	size_t map_count;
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

/**
 * Reports each function of `vmlinux` that `kallsyms` lacks, and sets `*compared` to the number of
 * functions that were compared.
 */
SYMJET_API enum symjet_result symjet_check_kernel(const char *vmlinux, const char *kallsyms,
						  symjet_difference_fn *report, void *context,
						  size_t *compared);
