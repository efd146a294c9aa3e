/* SPDX-License-Identifier: MIT */
/* Reading perf.data. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

/** A perf.data file, pipe or directory, being read. */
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
	/**
	 * If this is NULL, the recorded kernel is looked for by its build-id, and this machine's
	 * own kernel is among the candidates.
	 */
	const struct symjet_kernel *kernel;
	/** The most bytes of records that may wait to be put in order. The default is 2 GiB. */
	size_t reorder_limit;
	/**
	 * A file, a pipe, or the directory of `perf record --threads`. It stays the caller's, and
	 * open until the recording is closed.
	 */
	int fd;
	/**
	 * Set it to 1 to look at the samples alone. The engine then gets no maps and no kernel, and
	 * opens no other file, so no address has a name and no saved stack is unwound.
	 */
	uint32_t without_maps;
};

/** Reads the header. */
SYMJET_API enum symjet_result symjet_recording_open(struct symjet_engine *engine,
						    const struct symjet_recording_options *options,
						    struct symjet_recording **recording);

/** Accepts NULL. */
SYMJET_API void symjet_recording_close(struct symjet_recording *recording);

/** What became of the user part of a sample's stack. */
enum symjet_stack_end {
	SYMJET_STACK_RECORDED = 0, /* it is as the kernel gave it, or there is none */
	/* It was saved by --call-graph dwarf, and unwound: */
	SYMJET_STACK_WHOLE = 1,      /* to its outermost function */
	SYMJET_STACK_SHORT_COPY = 2, /* as far as the event's `stack_size` reaches */
	SYMJET_STACK_UNREADABLE = 3, /* as far as the kernel could copy, which was less */
	SYMJET_STACK_NO_FILE = 4,    /* to code whose file is missing, or that has no map */
	SYMJET_STACK_NO_RULES = 5,   /* to code for which nothing tells the caller */
	/* It was saved, and not unwound: */
	SYMJET_STACK_IN_EXEC = 6,      /* the registers were the previous program's, or may be */
	SYMJET_STACK_OTHER_CPU = 7,    /* not known to be of x86-64, i386 or AArch64 */
	SYMJET_STACK_NO_REGISTERS = 8, /* no program counter or stack pointer can be read */
	/* It was deferred to a later record, which did not come in time: */
	SYMJET_STACK_NEVER_CAME = 9,
	/* It was unwound to where it goes on in another stack, which was not saved: */
	SYMJET_STACK_SWITCHED = 10,
};
#define SYMJET_STACK_END_COUNT 11

/** Fields that an event's samples lack are 0; a period is then the event's fixed one, or 1. */
struct symjet_sample {
	uint64_t number; /* from 0, in time order */
	uint64_t time;   /* nanoseconds */
	uint64_t period;
	uint32_t pid, tid, cpu;
	uint32_t event;
	uint32_t first, depth; /* its rows in the batch: the sampled instruction, then callers */
	char comm[16];         /* padded with NULs, and always ends with one */
	uint32_t stack_end;    /* an enum symjet_stack_end */
	uint32_t end_dso;      /* where unwinding stopped, or 0 */
	uint64_t reserved;
};

/** Consecutive samples. Those of a replay are valid until the callback that gets them returns. */
struct symjet_samples {
	size_t count;
	const struct symjet_sample *at;
	/**
	 * Their stacks, ready for symjet_resolve(). A stack's rows have one process and one time.
	 */
	struct symjet_batch batch;
	/**
	 * A caller may leave `at` NULL. Each row is then a sample of period 1, and these samples
	 * are numbered from `first_number`.
	 */
	uint64_t first_number;
};

/** The `work` and `write` stages of a struct symjet_pool. The library is the `read` stage. */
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
 * Gives the recording's maps to the engine, and its samples to the callbacks. A recording can be
 * replayed once. The engine first forgets its processes and its kernel, and replays one recording
 * at a time. History is retired on the way, so hold names that are needed after `write`. If the
 * input is cut or damaged, every whole sample before that is delivered, and then the call fails.
 */
SYMJET_API enum symjet_result symjet_recording_replay(struct symjet_recording *recording,
						      const struct symjet_replay *replay);

/** What a recording may hold that a replay does not deliver. */
enum symjet_omission {
	SYMJET_OMITS_PAYLOADS = 1 << 0, /* of tracepoints, probes and other raw data */
	SYMJET_OMITS_BRANCHES = 1 << 1, /* branch records that are no call stack */
	SYMJET_OMITS_TRACES = 1 << 2,   /* AUX data, such as Intel PT or Arm SPE */
	SYMJET_OMITS_DATA = 1 << 3,     /* addresses and sources of data */
	SYMJET_OMITS_WEIGHTS = 1 << 4,
	SYMJET_OMITS_REGISTERS = 1 << 5,
	SYMJET_OMITS_SWITCHES = 1 << 6, /* context switches */
	SYMJET_OMITS_COUNTS = 1 << 7,   /* counters that are no sample's period */
	SYMJET_OMITS_CGROUPS = 1 << 8,
	SYMJET_OMITS_NAMESPACES = 1 << 9,
	SYMJET_OMITS_PAGE_SIZES = 1 << 10,
	SYMJET_OMITS_TRANSACTIONS = 1 << 11,
	SYMJET_OMITS_THROTTLING = 1 << 12, /* times when the kernel paused sampling */
	SYMJET_OMITS_UNKNOWN = 1 << 13,    /* fields or records of a newer kernel */
};

struct symjet_recording_info {
	size_t size;
	uint64_t bytes_read;
	/**
	 * Lost by the kernel, while recording. No loss is counted in both fields, and most lost
	 * records are samples.
	 */
	uint64_t lost_records, lost_samples;
	uint64_t raw_stacks;   /* saved user stacks of another CPU, or without registers */
	uint64_t late_samples; /* recorded too late to be put in time order */
	uint32_t event_count;
	uint32_t has_clock_data;   /* `clock_origin` was recorded, and is no estimate */
	uint64_t stack_ends[16];   /* the samples written so far, by enum symjet_stack_end */
	uint64_t filtered_samples; /* dropped on purpose, by `perf record --filter` */
	uint64_t omissions;        /* of enum symjet_omission */
	/**
	 * When the samples' clock read 0, in nanoseconds since 1970, or 0 if nothing tells. Without
	 * `perf record -k` it is worked out from the file's mtime, and is valid only after the
	 * replay.
	 */
	uint64_t clock_origin;
};

/** Where an event's user frames come from. */
enum symjet_stack_source {
	SYMJET_SOURCE_NONE = 0,
	SYMJET_SOURCE_CHAIN = 1,    /* the kernel's call chain: --call-graph fp */
	SYMJET_SOURCE_DEFERRED = 2, /* the same, in a later record */
	SYMJET_SOURCE_SAVED = 3,    /* a copy of the stack: --call-graph dwarf */
	SYMJET_SOURCE_BRANCHES = 4, /* the CPU's branch records: --call-graph lbr */
	SYMJET_SOURCE_OFF_CPU = 5,  /* a BPF program: --off-cpu */
};

struct symjet_event_type {
	size_t size;
	char name[256];
	bool has_time, has_cpu, has_period, has_stacks;
	uint32_t stack_size; /* the most bytes of user stack that a sample saves */
	/** As given to perf: events a sample, or samples a second. One of the two is 0. */
	uint64_t period, frequency;
	enum symjet_stack_source stack_source;
};

/** Both tell what has been read so far, and may be called during a replay. */
SYMJET_API enum symjet_result symjet_recording_info(struct symjet_recording *recording,
						    struct symjet_recording_info *info);
SYMJET_API enum symjet_result symjet_recording_event(struct symjet_recording *recording,
						     uint32_t event,
						     struct symjet_event_type *type);
