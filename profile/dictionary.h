// The dictionary has all that a profile's stacks refer to. Each record is interned and known by its
// number, and refers to other records by their numbers. Number 0 of each kind is a zeroed record,
// which stands for none.
//
// Numbers depend on which thread met a record first, so they must not affect any report.
#pragma once

#include "base/strings.h"
#include "engine/resolve/row_places.h"

#define SJ_UNKNOWN_NAME "[unknown]"

// Records are compared as bytes, so none has padding.
struct sj_profile_file {
	uint32_t name, build_id; // texts; the second is in hex
	uint16_t kind;           // an enum symjet_dso_kind
	uint16_t is_baseline;    // only while two profiles are compared
};

enum sj_function_kind {
	SJ_UNNAMED,
	SJ_SYMBOL,
	SJ_FROM_DEBUG_INFO, // it was inlined, or has no symbol
};

struct sj_profile_function {
	// Its objdump address, or in the kernel its distance from the start of its map, which
	// holds across boots. Else SJ_NO_START, as for JIT code, which its name alone identifies.
	uint64_t start;
	uint32_t file;
	uint32_t mangled, name; // texts; equal unless the name has been demangled
	uint32_t kind;          // an enum sj_function_kind
};

// Maps of the same part of a file share one record, whatever their process. So the start is not in
// the record, but in `map_starts`.
struct sj_profile_map {
	uint64_t pgoff, last; // `last` counts from the map's start
	uint32_t file, reserved;
};

// One level of a chain. A stack lists only the innermost level of each row.
struct sj_profile_frame {
	uint64_t addr; // from its map's start. A caller's lies in the call
	uint32_t map, function;
	uint32_t outer;  // the frame that it was inlined into
	uint32_t source; // a text
	uint32_t line, column;
};

struct sj_profile_event {
	uint32_t name;      // a text
	uint32_t namesakes; // how many earlier events of its recording have that name
};

// The event type and thread that a stack was sampled from.
struct sj_profile_origin {
	uint32_t event, comm; // the second is a text
	uint32_t pid, tid;
	uint32_t is_baseline;
};

// What else is known of an event type. These facts are not part of its record's identity.
struct sj_event_facts {
	uint64_t order;  // the earliest that the event has had, as sj_order_of() gives it
	uint64_t period; // the period that was asked for in that recording, or 0
};

// The dictionary has no lock of its own: the profile's lock guards it.
struct sj_dictionary {
	struct sj_strings texts, files, functions, maps, frames, events, origins;
	SJ_VEC(uint64_t) map_starts; // by map: the lowest start that it has had
	SJ_VEC(struct sj_event_facts) event_facts;
};

// Fills a zeroed dictionary, which needs deinit even if this fails.
enum symjet_result sj_dictionary_init(struct sj_dictionary *dictionary);
void sj_dictionary_deinit(struct sj_dictionary *dictionary);

static inline enum symjet_result sj_number_bytes(struct sj_strings *table, const void *bytes,
						 size_t size, uint32_t *number)
{
	const struct sj_string *known = sj_strings_intern(table, bytes, size);
	SJ_TRY_ALLOC(known);
	*number = known->number;
	return SYMJET_OK;
}

// Finds or adds a record, and gives its number.
#define sj_number_record(table, record, number) \
	sj_number_bytes(table, record, sizeof *(record), number)

static inline enum symjet_result sj_number_text(struct sj_strings *texts, const char *text,
						uint32_t *number)
{
	return sj_number_bytes(texts, text, strlen(text), number);
}

enum symjet_result sj_number_map(struct sj_dictionary *dictionary, const struct sj_profile_map *map,
				 uint64_t start, uint32_t *number);
enum symjet_result sj_number_event(struct sj_dictionary *dictionary,
				   const struct sj_profile_event *event,
				   struct sj_event_facts facts, uint32_t *number);

static inline const void *sj_record_at(const struct sj_strings *table, size_t number)
{
	return table->list.at[number]->text;
}

static inline const char *sj_text_at(const struct sj_dictionary *dictionary, size_t number)
{
	return sj_record_at(&dictionary->texts, number);
}

static inline const struct sj_profile_file *sj_file_at(const struct sj_dictionary *dictionary,
						       size_t number)
{
	return sj_record_at(&dictionary->files, number);
}

static inline const struct sj_profile_function *
sj_function_at(const struct sj_dictionary *dictionary, size_t number)
{
	return sj_record_at(&dictionary->functions, number);
}

static inline const struct sj_profile_frame *sj_frame_at(const struct sj_dictionary *dictionary,
							 size_t number)
{
	return sj_record_at(&dictionary->frames, number);
}

static inline const struct sj_profile_origin *sj_origin_at(const struct sj_dictionary *dictionary,
							   size_t number)
{
	return sj_record_at(&dictionary->origins, number);
}

// The outermost level of `frame`'s chain: the function that holds its code.
static inline uint32_t sj_outermost(const struct sj_dictionary *dictionary, uint32_t frame)
{
	while (sj_frame_at(dictionary, frame)->outer)
		frame = sj_frame_at(dictionary, frame)->outer;
	return frame;
}

static inline bool sj_is_kernel_kind(enum symjet_dso_kind kind)
{
	return kind == SYMJET_DSO_KERNEL || kind == SYMJET_DSO_MODULE || kind == SYMJET_DSO_BPF;
}
