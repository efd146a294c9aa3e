#include "cli/pprof/edit.h"

#include "base/limits.h"
#include "base/pprof_fields.h"

static void ids_deinit(struct pprof_ids *ids)
{
	sj_strings_deinit(&ids->keys);
	free(ids->ids.at);
}

void pprof_edit_deinit(struct pprof_edit *edit)
{
	free(edit->mapping_details);
	free(edit->by_location);
	sj_wire_out_deinit(&edit->lines);
	sj_wire_out_deinit(&edit->appended);
	sj_wire_out_deinit(&edit->scratch);
	ids_deinit(&edit->strings);
	ids_deinit(&edit->functions);
}

// Finds or adds a key, and points at its id. If `*is_new`, the caller sets that id. NULL when
// memory runs out.
static uint64_t *get_id(struct pprof_ids *ids, const void *key, size_t size, bool *is_new)
{
	const struct sj_string *known = sj_strings_intern(&ids->keys, key, size);
	if (!known)
		return NULL;
	*is_new = known->number == ids->ids.count;
	return !*is_new || sj_vec_push(&ids->ids, 0) ? &ids->ids.at[known->number] : NULL;
}

static uint64_t *get_string(struct pprof_edit *edit, struct sj_text text, bool *is_new)
{
	return get_id(&edit->strings, text.at, sj_text_length(text), is_new);
}

static uint64_t *get_function(struct pprof_edit *edit, struct pprof_function function, bool *is_new)
{
	const uint32_t key[] = {function.name, function.system_name, function.file};
	return get_id(&edit->functions, key, sizeof key, is_new);
}

// Notes the profile's own strings and functions for reuse, so that repeating an edit adds nothing.
static enum symjet_result learn_profile(struct pprof_edit *edit)
{
	bool is_new;
	SJ_EACH (text, &edit->profile->strings) {
		uint64_t *index = get_string(edit, *text, &is_new);
		SJ_TRY_ALLOC(index);
		if (is_new)
			*index = edit->string_count;
		edit->string_count++;
	}
	SJ_EACH (known, &edit->profile->functions) {
		uint64_t *id = get_function(edit, *known, &is_new);
		SJ_TRY_ALLOC(id);
		if (is_new || known->id < *id)
			*id = known->id;
	}
	return SYMJET_OK;
}

enum symjet_result pprof_edit_init(struct pprof_edit *edit, const struct pprof *profile)
{
	edit->profile = profile;
	edit->strings.keys.seed = edit->functions.keys.seed = profile->salt;
	edit->mapping_details = calloc(profile->mappings.count + 1, sizeof *edit->mapping_details);
	edit->by_location = calloc(profile->locations.count + 1, sizeof *edit->by_location);
	SJ_TRY_ALLOC(edit->mapping_details && edit->by_location);
	for (size_t i = 0; i < profile->mappings.count; i++)
		edit->mapping_details[i] = profile->mappings.at[i].details;
	return learn_profile(edit);
}

enum symjet_result pprof_edit_string(struct pprof_edit *edit, struct sj_text text, uint32_t *index)
{
	bool is_new;
	uint64_t *known = get_string(edit, text, &is_new);
	SJ_TRY_ALLOC(known);
	if (is_new) {
		*known = edit->string_count++;
		sj_wire_put_bytes(&edit->appended, PROFILE_STRING, text);
	}
	*index = (uint32_t)*known;
	return SYMJET_OK;
}

// Ids may be any numbers, the largest included, so a new one is the least that is free.
static uint64_t append_function(struct pprof_edit *edit, struct pprof_function function)
{
	while (pprof_function_number(edit->profile, ++edit->last_function_id))
		continue;
	sj_wire_put_number(&edit->scratch, FUNCTION_ID, edit->last_function_id);
	sj_wire_put_number(&edit->scratch, FUNCTION_NAME, function.name);
	sj_wire_put_number(&edit->scratch, FUNCTION_SYSTEM_NAME, function.system_name);
	sj_wire_put_number(&edit->scratch, FUNCTION_FILE, function.file);
	sj_wire_put_message(&edit->appended, PROFILE_FUNCTION, &edit->scratch);
	return edit->last_function_id;
}

enum symjet_result pprof_edit_add_line(struct pprof_edit *edit, size_t location,
				       struct pprof_function function, uint32_t line,
				       uint32_t column)
{
	bool is_new;
	uint64_t *id = get_function(edit, function, &is_new);
	SJ_TRY_ALLOC(id);
	if (is_new)
		*id = append_function(edit, function);
	struct new_lines *lines = &edit->by_location[location];
	if (!lines->end)
		lines->start = (uint32_t)edit->lines.bytes.count;
	sj_wire_put_number(&edit->scratch, LINE_FUNCTION, *id);
	sj_wire_put_number(&edit->scratch, LINE_NUMBER, line);
	sj_wire_put_number(&edit->scratch, LINE_COLUMN, column);
	sj_wire_put_message(&edit->lines, LOCATION_LINE, &edit->scratch);
	lines->end = (uint32_t)edit->lines.bytes.count;
	SJ_TRY_ALLOC(!edit->lines.failed && !edit->appended.failed);
	if (edit->lines.bytes.count + edit->appended.bytes.count > SJ_MAX_PROFILE_BYTES)
		return sj_fail(SYMJET_TOO_LARGE, "its names and lines take more than %zu MiB",
			       SJ_MAX_PROFILE_BYTES / SJ_MIB);
	return SYMJET_OK;
}

static void copy_all_but(struct sj_wire_out *out, struct sj_text message, uint32_t first,
			 uint32_t last)
{
	for (struct sj_wire_field field; sj_wire_take(&message, &field);)
		if (field.number < first || field.number > last)
			sj_wire_put_raw(out, field.raw);
}

static void write_mapping(struct pprof_edit *edit, size_t index, const struct sj_wire_field *old,
			  struct sj_wire_out *out)
{
	unsigned details = edit->mapping_details[index];
	if (details == edit->profile->mappings.at[index].details) {
		sj_wire_put_raw(out, old->raw);
		return;
	}
	copy_all_but(&edit->scratch, old->content, MAPPING_HAS_FUNCTIONS,
		     MAPPING_HAS_INLINE_FRAMES);
	for (uint32_t flag = MAPPING_HAS_FUNCTIONS; details; flag++, details >>= 1)
		sj_wire_put_number(&edit->scratch, flag, details & 1);
	sj_wire_put_message(out, PROFILE_MAPPING, &edit->scratch);
}

// The field is_folded describes the old lines, so it is dropped with them.
static void write_location(struct pprof_edit *edit, size_t index, const struct sj_wire_field *old,
			   struct sj_wire_out *out)
{
	struct new_lines lines = edit->by_location[index];
	if (!lines.end) {
		sj_wire_put_raw(out, old->raw);
		return;
	}
	const char *all = edit->lines.bytes.at;
	copy_all_but(&edit->scratch, old->content, LOCATION_LINE, LOCATION_IS_FOLDED);
	sj_wire_put_raw(&edit->scratch, (struct sj_text){all + lines.start, all + lines.end});
	sj_wire_put_message(out, PROFILE_LOCATION, &edit->scratch);
}

enum symjet_result pprof_edit_write(struct pprof_edit *edit, struct sj_wire_out *out)
{
	struct sj_text rest = edit->profile->bytes;
	size_t mappings = 0, locations = 0;
	for (struct sj_wire_field field; sj_wire_take(&rest, &field);)
		if (field.number == PROFILE_MAPPING)
			write_mapping(edit, mappings++, &field, out);
		else if (field.number == PROFILE_LOCATION)
			write_location(edit, locations++, &field, out);
		else
			sj_wire_put_raw(out, field.raw);
	sj_wire_put_raw(out, sj_text_of_bytes(&edit->appended.bytes));
	SJ_TRY_ALLOC(!out->failed && !edit->appended.failed);
	return SYMJET_OK;
}
