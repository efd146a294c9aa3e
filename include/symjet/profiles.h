/* SPDX-License-Identifier: MIT */
/* Counting stacks, and writing their totals. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

/* ---- Counting ---- */

/**
 * Stacks and their weights. It has its own copy of every name, so it may outlast its engines and
 * hold stacks from several engines. It grows with the number of distinct stacks.
 */
struct symjet_profile;

/** What a profile tells apart. The fewer details, the faster and smaller the profile. */
enum symjet_detail {
	SYMJET_DETAIL_COMMS = 1 << 0,
	SYMJET_DETAIL_PIDS = 1 << 1,
	SYMJET_DETAIL_TIDS = 1 << 2,
	SYMJET_DETAIL_DSOS = 1 << 3,    /* without it, nothing is resolved */
	SYMJET_DETAIL_SYMBOLS = 1 << 4, /* implies DSOS, and each below implies this */
	SYMJET_DETAIL_UNNAMED = 1 << 5, /* functions without a name, by their start in .eh_frame */
	SYMJET_DETAIL_INLINES = 1 << 6,
	SYMJET_DETAIL_LINES = 1 << 7,     /* implies INLINES */
	SYMJET_DETAIL_ADDRESSES = 1 << 8, /* with their maps */
};
#define SYMJET_ALL_DETAILS 0x1ff

/** `details` is of enum symjet_detail. symjet_report_details() tells those that a report uses. */
SYMJET_API enum symjet_result symjet_profile_create(uint32_t details,
						    struct symjet_profile **profile);

/** Destroy its counters first. Accepts NULL. */
SYMJET_API void symjet_profile_destroy(struct symjet_profile *profile);

/** Replays a recording into the profile, on `threads` threads or by default on all CPUs. */
SYMJET_API enum symjet_result symjet_profile_add_recording(struct symjet_profile *profile,
							   struct symjet_recording *recording,
							   uint32_t threads);

/** One thread's way of adding stacks to a profile. Any number may work at once. */
struct symjet_counter;

/**
 * `recording` names the samples' events and dates them. If it is NULL, all samples are of one
 * event.
 */
SYMJET_API enum symjet_result symjet_counter_create(struct symjet_profile *profile,
						    struct symjet_engine *engine,
						    struct symjet_recording *recording,
						    struct symjet_counter **counter);

/**
 * The counter's stacks stay in the profile. Call it before the engine is destroyed and the
 * recording closed. Accepts NULL.
 */
SYMJET_API void symjet_counter_destroy(struct symjet_counter *counter);

/**
 * Counts samples, each with its `period` as its weight. Reports list stacks in the order of
 * their first sample's `number`, which is below 2^44. After a failure, some of the samples may have
 * been counted.
 *
 * `interned` may be NULL. Else it is set as by symjet_intern() with SYMJET_INTERN_MISSES, or to
 * NULL if nothing is resolved.
 */
SYMJET_API enum symjet_result symjet_counter_add(struct symjet_counter *counter,
						 const struct symjet_samples *samples,
						 const struct symjet_interned **interned);

/** Adds the stacks of another profile with the same details. Neither may have a counter. */
SYMJET_API enum symjet_result symjet_profile_merge(struct symjet_profile *profile,
						   const struct symjet_profile *other);

/* ---- Writing ---- */

enum symjet_report_format {
	SYMJET_REPORT_TOP = 0,    /* a table */
	SYMJET_REPORT_FOLDED = 1, /* a line for each stack */
	SYMJET_REPORT_PPROF = 2,  /* gzipped */
	SYMJET_REPORT_SVG = 3,    /* a flame graph */
};

/** What a table's rows are. */
enum symjet_key {
	SYMJET_KEY_SYMBOL = 1,   /* the function that holds the code */
	SYMJET_KEY_FUNCTION = 2, /* each function, inlined or not */
	SYMJET_KEY_LINE = 3,
	SYMJET_KEY_DSO = 4,
	SYMJET_KEY_COMM = 5,
	SYMJET_KEY_PID = 6,
	SYMJET_KEY_TID = 7,
};
#define SYMJET_MAX_KEYS 8

enum symjet_report_option {
	SYMJET_REPORT_BY_SAMPLES = 1 << 0, /* every sample weighs 1, not its period */
	SYMJET_REPORT_NO_INLINES = 1 << 1, /* stacks have neither inlined functions nor lines */
	SYMJET_REPORT_MANGLED = 1 << 2,
	SYMJET_REPORT_NORMALIZE = 1 << 3, /* the baseline is scaled to the profile's total */
	/* For tables: */
	SYMJET_REPORT_BY_TOTAL = 1 << 4,   /* rows are ranked by total weight, not their own */
	SYMJET_REPORT_FULL_NAMES = 1 << 5, /* long template arguments are kept */
};

/** Gets a report in pieces, in order, one call at a time but from any thread. */
typedef enum symjet_result symjet_write_fn(void *context, const void *bytes, size_t size);

struct symjet_report {
	size_t size;
	enum symjet_report_format format;
	uint32_t options; /* of enum symjet_report_option */
	symjet_write_fn *write;
	void *context;
	/**
	 * Events are never summed. The default is the first event with samples. "" is the event of
	 * samples that came from no recording.
	 */
	const char *event;
	/** Shows the change from this profile, which has the same details. Not for pprof. */
	const struct symjet_profile *baseline;
	uint32_t threads; /* by default, all CPUs */

	/* For tables: */
	uint32_t limit;                        /* the most rows; by default all */
	enum symjet_key keys[SYMJET_MAX_KEYS]; /* up to the first 0; by default the symbol */
	/** One of these may name a function. The rows are then what calls it, or what it calls. */
	const char *callers_of, *callees_of;
};

/**
 * The details that a report shows. A table needs all of them. Other formats show whichever the
 * profile has.
 */
SYMJET_API uint32_t symjet_report_details(const struct symjet_report *report);

struct symjet_report_info {
	size_t size;
	uint64_t samples, weight;
	uint64_t left_out;    /* rows past `limit`, or boxes that a flame graph has no room for */
	uint32_t event_count; /* with samples in the profile */
	uint32_t reserved;
	char event[256]; /* the one shown; "" if its samples are of no recording */
};

/**
 * Writes a report, the same bytes for any number of threads and counters. The profile must have no
 * counter during the call, but can gain stacks afterwards. `info` may be NULL. If the report names
 * an event or a function that has no samples, the call fails with SYMJET_NOT_FOUND, and the message
 * tells what the profile does have.
 */
SYMJET_API enum symjet_result symjet_profile_write(const struct symjet_profile *profile,
						   const struct symjet_report *report,
						   struct symjet_report_info *info);
