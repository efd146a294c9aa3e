// Fields may come in any order, so there are three passes, each over what the next one refers to:
// strings, then mappings and functions, then locations.
#include "cli/pprof/decode.h"

#include "base/limits.h"
#include "base/pprof_fields.h"
#include "cli/pprof/salt.h"

typedef enum symjet_result read_fn(struct pprof *profile, const struct sj_wire_field *field);

void pprof_deinit(struct pprof *profile)
{
	free(profile->strings.at);
	free(profile->mappings.at);
	free(profile->functions.at);
	free(profile->locations.at);
	sj_map_deinit(&profile->mapping_numbers);
	sj_map_deinit(&profile->function_numbers);
}

static enum symjet_result damaged(const struct pprof *profile, const char *at, const char *fault)
{
	return sj_fail(SYMJET_BAD_DATA, "no pprof profile, or a damaged one: %s at offset %td",
		       fault, at - profile->bytes.at);
}

static enum symjet_result check_end(const struct pprof *profile, struct sj_text rest)
{
	return rest.at == rest.end ? SYMJET_OK : damaged(profile, rest.at, "a bad or cut field");
}

static enum symjet_result check_type(const struct pprof *profile, const struct sj_wire_field *field,
				     enum sj_wire_type type)
{
	return field->type == type ? SYMJET_OK
				   : damaged(profile, field->raw.at, "a field of the wrong type");
}

static enum symjet_result check_count(size_t count, size_t limit, const char *items)
{
	return count < limit ? SYMJET_OK
			     : sj_fail(SYMJET_TOO_LARGE, "more than %zu %s", limit, items);
}

// Fills `numbers` from a message whose fields 1 to `last` are all numbers.
static enum symjet_result read_numbers(const struct pprof *profile,
				       const struct sj_wire_field *message, uint32_t last,
				       uint64_t *numbers)
{
	SJ_TRY(check_type(profile, message, SJ_WIRE_BYTES));
	struct sj_text rest = message->content;
	for (struct sj_wire_field field; sj_wire_take(&rest, &field);)
		if (field.number <= last) {
			SJ_TRY(check_type(profile, &field, SJ_WIRE_VARINT));
			numbers[field.number] = field.value;
		}
	return check_end(profile, rest);
}

static enum symjet_result check_string(const struct pprof *profile,
				       const struct sj_wire_field *field, uint64_t index)
{
	return index < profile->strings.count
		       ? SYMJET_OK
		       : damaged(profile, field->raw.at, "a reference to a missing string");
}

static enum symjet_result add_id(const struct pprof *profile, const struct sj_wire_field *field,
				 uint64_t id, struct sj_map *numbers)
{
	if (!id || sj_map_get(numbers, id ^ profile->salt))
		return damaged(profile, field->raw.at, "an id that is zero or repeated");
	SJ_TRY_ALLOC(sj_map_set(numbers, id ^ profile->salt, numbers->count + 1));
	return SYMJET_OK;
}

static enum symjet_result read_string_or_time(struct pprof *profile,
					      const struct sj_wire_field *field)
{
	if (field->number == PROFILE_TIME)
		profile->time = field->value;
	if (field->number == PROFILE_DURATION)
		profile->duration = field->value;
	if (field->number != PROFILE_STRING)
		return SYMJET_OK;
	SJ_TRY(check_type(profile, field, SJ_WIRE_BYTES));
	SJ_TRY(check_count(profile->strings.count, SJ_MAX_PROFILE_ITEMS, "strings"));
	SJ_TRY_ALLOC(sj_vec_push(&profile->strings, field->content));
	return SYMJET_OK;
}

static enum symjet_result read_mapping(struct pprof *profile, const struct sj_wire_field *message)
{
	uint64_t numbers[MAPPING_HAS_INLINE_FRAMES + 1] = {0};
	SJ_TRY(check_count(profile->mappings.count, SJ_MAX_PROFILE_MAPPINGS, "mappings"));
	SJ_TRY(read_numbers(profile, message, MAPPING_HAS_INLINE_FRAMES, numbers));
	SJ_TRY(check_string(profile, message, numbers[MAPPING_FILE]));
	SJ_TRY(check_string(profile, message, numbers[MAPPING_BUILD_ID]));
	SJ_TRY(add_id(profile, message, numbers[MAPPING_ID], &profile->mapping_numbers));
	struct pprof_mapping mapping = {.start = numbers[MAPPING_START],
					.limit = numbers[MAPPING_LIMIT],
					.offset = numbers[MAPPING_OFFSET],
					.file = profile->strings.at[numbers[MAPPING_FILE]],
					.build_id = profile->strings.at[numbers[MAPPING_BUILD_ID]]};
	for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINE_FRAMES; flag++)
		mapping.details |= numbers[flag] ? 1U << (flag - MAPPING_HAS_FUNCTIONS) : 0;
	struct sj_text rest = message->content;
	for (struct sj_wire_field field; sj_wire_take(&rest, &field);)
		if (field.number == MAPPING_INODE)
			mapping.inode = field.value;
	SJ_TRY_ALLOC(sj_vec_push(&profile->mappings, mapping));
	return SYMJET_OK;
}

static enum symjet_result read_function(struct pprof *profile, const struct sj_wire_field *message)
{
	uint64_t numbers[FUNCTION_FILE + 1] = {0};
	SJ_TRY(check_count(profile->functions.count, SJ_MAX_PROFILE_ITEMS, "functions"));
	SJ_TRY(read_numbers(profile, message, FUNCTION_FILE, numbers));
	for (unsigned text = FUNCTION_NAME; text <= FUNCTION_FILE; text++)
		SJ_TRY(check_string(profile, message, numbers[text]));
	SJ_TRY(add_id(profile, message, numbers[FUNCTION_ID], &profile->function_numbers));
	struct pprof_function function = {numbers[FUNCTION_ID], (uint32_t)numbers[FUNCTION_NAME],
					  (uint32_t)numbers[FUNCTION_SYSTEM_NAME],
					  (uint32_t)numbers[FUNCTION_FILE]};
	SJ_TRY_ALLOC(sj_vec_push(&profile->functions, function));
	return SYMJET_OK;
}

static enum symjet_result read_mapping_or_function(struct pprof *profile,
						   const struct sj_wire_field *field)
{
	if (field->number == PROFILE_MAPPING)
		return read_mapping(profile, field);
	return field->number == PROFILE_FUNCTION ? read_function(profile, field) : SYMJET_OK;
}

static bool has_text(const struct pprof *profile, uint32_t string)
{
	return sj_text_length(profile->strings.at[string]);
}

// Go writes a line even for an address that it cannot name. That line's function has no name.
static enum symjet_result read_line(const struct pprof *profile,
				    const struct sj_wire_field *message,
				    struct pprof_location *location)
{
	uint64_t numbers[LINE_NUMBER + 1] = {0};
	SJ_TRY(read_numbers(profile, message, LINE_NUMBER, numbers));
	location->details |= numbers[LINE_NUMBER] ? HAS_LINE_NUMBERS : 0;
	location->function = pprof_function_number(profile, numbers[LINE_FUNCTION]);
	if (!location->function) // a dangling id is refused: a new function could get it
		return numbers[LINE_FUNCTION] ? damaged(profile, message->raw.at,
							"a reference to a missing function")
					      : SYMJET_OK;
	const struct pprof_function *function = &profile->functions.at[location->function - 1];
	if (has_text(profile, function->name) || has_text(profile, function->system_name))
		location->details |= HAS_FUNCTIONS;
	location->details |= has_text(profile, function->file) ? HAS_FILES : 0;
	return SYMJET_OK;
}

static enum symjet_result read_location(struct pprof *profile, const struct sj_wire_field *message)
{
	if (message->number != PROFILE_LOCATION)
		return SYMJET_OK;
	uint64_t numbers[LOCATION_ADDRESS + 1] = {0};
	SJ_TRY(check_count(profile->locations.count, SJ_MAX_PROFILE_ITEMS, "locations"));
	SJ_TRY(read_numbers(profile, message, LOCATION_ADDRESS, numbers));
	struct pprof_location location = {
		.addr = numbers[LOCATION_ADDRESS],
		.mapping = (uint32_t)sj_map_get(&profile->mapping_numbers,
						numbers[LOCATION_MAPPING] ^ profile->salt)};
	size_t lines = 0;
	struct sj_text rest = message->content;
	for (struct sj_wire_field field; sj_wire_take(&rest, &field);)
		if (field.number == LOCATION_LINE) {
			SJ_TRY(read_line(profile, &field, &location));
			lines++;
		}
	location.function = lines == 1 ? location.function : 0;
	SJ_TRY_ALLOC(sj_vec_push(&profile->locations, location));
	return SYMJET_OK;
}

static enum symjet_result read_fields(struct pprof *profile, read_fn *read_field)
{
	struct sj_text rest = profile->bytes;
	for (struct sj_wire_field field; sj_wire_take(&rest, &field);)
		SJ_TRY(read_field(profile, &field));
	return check_end(profile, rest);
}

enum symjet_result pprof_decode(struct pprof *profile, struct sj_text bytes)
{
	profile->bytes = bytes;
	profile->salt = hash_salt();
	SJ_TRY(read_fields(profile, read_string_or_time));
	if (!profile->strings.count || has_text(profile, 0))
		return sj_fail(SYMJET_BAD_DATA, "no pprof profile, or a damaged one: it has no "
						"table of strings that starts with an empty one");
	SJ_TRY(read_fields(profile, read_mapping_or_function));
	return read_fields(profile, read_location);
}
