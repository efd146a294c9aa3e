// What a recording says of itself: event types, build-ids and the machine. A file has
// this in its header and footer; a pipe sends it as records.
#pragma once

#include "base/arithmetic.h"
#include "base/strings.h"
#include "io/perf/event_type.h"

struct sj_perf_build_id {
	struct symjet_build_id id; // empty if the path is listed with several
	const char *path;
	bool repeated; // the path stood for more than one file
};

// The kernel's architecture, which decides how perf numbers registers.
enum sj_perf_arch {
	SJ_PERF_UNKNOWN_ARCH,
	SJ_PERF_X86,
	SJ_PERF_ARM64,
	SJ_PERF_OTHER_ARCH,
};

// A zeroed struct is empty.
struct sj_perf_meta {
	bool swap;
	uint64_t written; // as sj_written_at() says of its file
	SJ_VEC(struct sj_perf_event_type *) event_types;
	struct sj_map event_type_by_id; // to its number plus one
	SJ_VEC(struct sj_perf_build_id) build_ids;
	struct sj_strings paths; // numbered as `build_ids` is
	struct symjet_build_id kernel_id;
	char host_name[128], release[128];
	enum sj_perf_arch arch;
	bool saves_stacks, defers; // whether any event type does so
	bool has_parts;            // it was recorded with --threads
	bool asks_for_epilogue;    // by perf's command line: see made_up.h
	uint64_t major_version;    // of perf; 0 if unknown
	// One moment, in nanoseconds since 1970 and on the clock of `perf record -k`.
	struct {
		bool is_known;
		uint64_t wall_ns, clock_ns;
	} clock;
};

void sj_perf_meta_deinit(struct sj_perf_meta *meta);

// These fail with SYMJET_BAD_DATA, and no message, on bytes that do not parse.
enum symjet_result sj_perf_add_event_type(struct sj_perf_meta *meta, struct sj_cursor *attr);
enum symjet_result sj_perf_add_event_ids(struct sj_perf_meta *meta,
					 struct sj_cursor ids); // of the type added last
enum symjet_result sj_perf_add_feature(struct sj_perf_meta *meta, uint64_t feature,
				       struct sj_cursor bytes);
enum symjet_result sj_perf_add_record(struct sj_perf_meta *meta, struct sj_perf_record record);

// The event type that an id belongs to. Records that perf made up have no known id, and get the
// first event type. NULL if there is no event type yet.
static inline const struct sj_perf_event_type *
sj_perf_event_type_by_id(const struct sj_perf_meta *meta, uint64_t id)
{
	uint64_t number = meta->event_types.count > 1 ? sj_map_get(&meta->event_type_by_id, id) : 0;
	return meta->event_types.count ? meta->event_types.at[sj_decrement_to_zero(number)] : NULL;
}

// The event type of a sample, or NULL. All samples of one recording have their id in the same
// place, whatever else differs.
static inline const struct sj_perf_event_type *
sj_perf_event_type_of(const struct sj_perf_meta *meta, struct sj_cursor body)
{
	if (!meta->event_types.count)
		return NULL;
	const struct sj_perf_event_type *first = meta->event_types.at[0];
	if (meta->event_types.count == 1 || first->id_at < 0 || !meta->event_type_by_id.count)
		return first;
	uint64_t id = sj_perf_word_at(body, first->id_at),
		 number = sj_map_get(&meta->event_type_by_id, id);
	return number ? meta->event_types.at[number - 1] : id ? NULL : first;
}

// NULL if the path is not listed.
const struct sj_perf_build_id *sj_perf_build_id_of(const struct sj_perf_meta *meta,
						   const char *path);
