// What the Python package calls besides symjet.h: whole columns in, Arrow buffers out.
// symjet/_abi.py mirrors these declarations.
#pragma once

#include <symjet.h>

// Integers of 1, 2, 4 or 8 bytes, in the caller's memory. A stride of 0 repeats one value.
struct sjpy_column {
	const char *values;
	const uint8_t *validity; // Arrow's bitmap, or NULL
	size_t first_bit;
	ptrdiff_t stride;
	size_t width;
};

struct sjpy_input {
	size_t count;
	struct sjpy_column addrs, owners, flags, times; // an owner is a pid or a DSO id
};

// Columns in which a row is a list, with a value for each level of its chain.
enum sjpy_list {
	SJPY_LIST_FUNCTION,
	SJPY_LIST_FILE,
	SJPY_LIST_LINE,
	SJPY_LIST_COLUMN,
	SJPY_LISTS,
};

// Buffers for all rows of a query; NULL where not wanted. Bitmaps start out all set.
struct sjpy_output {
	int32_t *symbols, *dsos, *build_ids;
	uint8_t *symbol_validity, *dso_validity, *build_id_validity;
	uint64_t *offsets;
	uint8_t *offset_validity;
	int8_t *statuses;
	int32_t *list_offsets; // one more than there are rows
	uint32_t lists;        // a bit for each enum sjpy_list that is wanted
};

// How many strings a dictionary has, and how many bytes they take.
struct sjpy_strings {
	size_t count, size;
};

enum sjpy_dictionary_kind {
	SJPY_SYMBOLS,
	SJPY_DSOS,
	SJPY_BUILD_IDS,
	SJPY_FUNCTIONS,
	SJPY_FILES,
	SJPY_DICTIONARIES,
};

// Rows that share dictionaries: the pieces of one call from Python, or of a series of calls.
struct sjpy_query;

// NULL if memory ran out.
SYMJET_API struct sjpy_query *sjpy_query_create(struct symjet_engine *engine,
						enum symjet_space space, bool demangle);
SYMJET_API void sjpy_query_destroy(struct sjpy_query *query);

// Starts a call's rows and lists. The dictionaries keep their strings.
SYMJET_API void sjpy_query_begin(struct sjpy_query *query, const struct sjpy_output *output);

// About how many bytes it keeps from one call to the next.
SYMJET_API size_t sjpy_query_size(const struct sjpy_query *query);

// Resolves the next rows. After a failure, only the error may be asked for.
SYMJET_API enum symjet_result sjpy_query_append(struct sjpy_query *query,
						const struct sjpy_input *input);
SYMJET_API const char *sjpy_query_error(const struct sjpy_query *query);
SYMJET_API void sjpy_query_strings(const struct sjpy_query *query, enum sjpy_dictionary_kind kind,
				   struct sjpy_strings *strings);

// Fills Arrow's two buffers, of `count` + 1 offsets and `size` bytes, from string `first` on.
SYMJET_API void sjpy_query_copy_strings(const struct sjpy_query *query,
					enum sjpy_dictionary_kind kind, size_t first,
					int32_t *offsets, char *bytes);

// Fills a list's values, as many as the last offset says, and their bitmap.
SYMJET_API void sjpy_query_copy_list(const struct sjpy_query *query, enum sjpy_list list,
				     uint32_t *values, uint8_t *validity);
