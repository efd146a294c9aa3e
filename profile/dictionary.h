// All that a profile's stacks refer to. Each kind of record is interned and known by its number,
// and refers to others by theirs. Number 0 of each kind is a zeroed record, which stands for none.
//
// Numbers are given as threads meet the records, so no report may let them show.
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
	uint32_t mangled, name; // texts, which are the same one unless it has been demangled
	uint32_t kind;          // an enum sj_function_kind
};

// Maps of one part of a file are one, whatever their process. Its start is kept apart.
struct sj_profile_map {
	uint64_t pgoff, last; // the second counts from the map's start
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

// What a stack is of.
struct sj_profile_origin {
	uint32_t event, comm; // the second is a text
	uint32_t pid, tid;
	uint32_t is_baseline;
};

// What is known of an event besides. It does not tell events apart.
struct sj_event_facts {
	uint64_t order;  // as sj_order_of() gives it: the earliest
	uint64_t period; // that was asked for there; else 0
};

// It has no lock of its own.
struct sj_dictionary {
	struct sj_strings texts, files, functions, maps, frames, events, origins;
	SJ_VEC(uint64_t) map_starts; // the lowest that each has had
	SJ_VEC(struct sj_event_facts) event_facts;
};

// Fills a zeroed one, which needs deinit either way.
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

// Finds or adds.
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

// The level that holds the code of this one.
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
