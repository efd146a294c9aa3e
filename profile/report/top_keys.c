#include "profile/report/top_keys.h"

#include <inttypes.h>

#include "base/escape.h"

enum {
	MOST_SUGGESTIONS = 5
};

void sj_top_keys_deinit(struct sj_top_keys *keys)
{
	sj_identity_deinit(&keys->identity);
	sj_labels_deinit(&keys->labels);
	sj_strings_deinit(&keys->places);
	sj_strings_deinit(&keys->threads);
	free(keys->levels);
	free(keys->of_origins);
}

static bool has_key(const struct sj_report *report, enum symjet_key key)
{
	for (size_t i = 0; i < SYMJET_MAX_KEYS && report->options.keys[i]; i++)
		if (report->options.keys[i] == key)
			return true;
	return false;
}

static bool counts_inlined(const struct sj_report *report)
{
	return has_key(report, SYMJET_KEY_FUNCTION) || has_key(report, SYMJET_KEY_LINE);
}

static bool list_columns(struct sj_top_keys *keys)
{
	const enum symjet_key *wanted = keys->report->options.keys;
	bool has_files = has_key(keys->report, SYMJET_KEY_DSO);
	for (size_t i = 0; i < SYMJET_MAX_KEYS && wanted[i]; i++) {
		if (!has_files && wanted[i] < SYMJET_KEY_DSO) {
			keys->columns[keys->column_count++] = SYMJET_KEY_DSO;
			has_files = true;
		}
		keys->columns[keys->column_count++] = wanted[i];
	}
	return has_files;
}

// In a table by line, code without a line is listed by its function, unless the row shows its
// symbol.
static struct sj_place place_of(const struct sj_top_keys *keys, uint32_t number)
{
	const struct sj_report *report = keys->report;
	const struct sj_identity *identity = &keys->identity;
	const struct sj_profile_frame *frame = sj_frame_at(report->dictionary, number);
	struct sj_place place = {
		.file = identity->files[sj_function_at(report->dictionary, frame->function)->file]};
	bool has_line = has_key(report, SYMJET_KEY_LINE) && frame->line;
	if (has_line) {
		place.source = identity->paths[frame->source];
		place.line = frame->line;
	}
	if (has_key(report, SYMJET_KEY_SYMBOL)) {
		place.symbol = identity->symbols.of_frames[number];
		place.file = identity->symbols.list.at[place.symbol].file;
	}
	if (has_key(report, SYMJET_KEY_FUNCTION) ||
	    (has_key(report, SYMJET_KEY_LINE) && !has_line && !place.symbol)) {
		place.function = identity->functions.of_frames[number];
		place.file = identity->functions.list.at[place.function].file;
	}
	return place;
}

static enum symjet_result place_frames(struct sj_top_keys *keys, bool has_files)
{
	const struct sj_dictionary *dictionary = keys->report->dictionary;
	bool with_inlined = counts_inlined(keys->report);
	uint32_t none;
	SJ_TRY_ALLOC(keys->levels = calloc(dictionary->frames.list.count, sizeof *keys->levels));
	SJ_TRY(sj_number_record(&keys->places, &(struct sj_place){0}, &none));
	for (uint32_t i = 1; i < dictionary->frames.list.count; i++) {
		struct sj_place place = has_files ? place_of(keys, i) : (struct sj_place){0};
		SJ_TRY(sj_number_record(&keys->places, &place, &keys->levels[i].place));
		keys->levels[i].outer = with_inlined ? sj_frame_at(dictionary, i)->outer : 0;
	}
	return SYMJET_OK;
}

static enum symjet_result number_threads(struct sj_top_keys *keys)
{
	const struct sj_report *report = keys->report;
	const size_t count = report->dictionary->origins.list.count;
	SJ_TRY_ALLOC(keys->of_origins = calloc(count, sizeof *keys->of_origins));
	for (size_t i = 0; i < count; i++) {
		const struct sj_profile_origin *origin = sj_origin_at(report->dictionary, i);
		struct sj_profile_origin thread = {
			.comm = has_key(report, SYMJET_KEY_COMM) ? origin->comm : 0,
			.pid = has_key(report, SYMJET_KEY_PID) ? origin->pid : 0,
			.tid = has_key(report, SYMJET_KEY_TID) ? origin->tid : 0};
		SJ_TRY(sj_number_record(&keys->threads, &thread, &keys->of_origins[i]));
	}
	return SYMJET_OK;
}

static int compare_by_length(const char *a, const char *b)
{
	int order = SJ_ORDER(strlen(a), strlen(b));
	return order ? order : strcmp(a, b);
}

// Fails for want of a function called `name`, and suggests the shortest labels that contain the
// name, ignoring case. Some labels are NULL.
static enum symjet_result suggest(const char *name, const char *const *labels, size_t count)
{
	SJ_AUTO_FREE sj_bytes list = {0};
	const char *last = "";
	for (size_t shown = 0; shown < MOST_SUGGESTIONS; shown++) {
		const char *next = NULL;
		for (size_t i = 1; i < count; i++)
			if (labels[i] && strcasestr(labels[i], name) &&
			    compare_by_length(labels[i], last) > 0 &&
			    (!next || compare_by_length(labels[i], next) < 0))
				next = labels[i];
		if (!(last = next))
			break;
		SJ_TRY_ALLOC(
			sj_append_format(&list, "%s%.120s", shown ? ", " : "; there are ", last));
	}
	return sj_fail(SYMJET_NOT_FOUND, "no function named %s has samples%.*s", name,
		       (int)list.count, list.count ? list.at : "");
}

// Tells, by frame, whether the report's stacks have it: the dictionary also has the frames of other
// events. NULL when memory runs out.
static bool *find_sampled(const struct sj_top_keys *keys)
{
	bool *is_sampled = calloc(keys->report->dictionary->frames.list.count, sizeof *is_sampled);
	if (!is_sampled)
		return NULL;
	SJ_EACH (stack, &keys->report->stacks)
		for (size_t i = 0; i < (*stack)->key[SJ_KEY_DEPTH]; i++)
			for (uint32_t frame = (*stack)->key[SJ_KEY_FRAMES + i];
			     frame && !is_sampled[frame]; frame = keys->levels[frame].outer)
				is_sampled[frame] = true;
	return is_sampled;
}

static bool has_name(const struct sj_dictionary *dictionary,
		     const struct sj_profile_function *function, const char *name)
{
	return function->kind != SJ_UNNAMED &&
	       (!strcmp(name, sj_text_at(dictionary, function->name)) ||
		!strcmp(name, sj_text_at(dictionary, function->mangled)));
}

// A label copied from a table by symbol also selects its function in a table by function or line.
static bool has_symbol_label(const struct sj_top_keys *keys, size_t frame, const char *name)
{
	return !keys->levels[frame].outer &&
	       !strcmp(name, keys->labels.symbols[keys->identity.symbols.of_frames[frame]]);
}

static enum symjet_result find_focus(struct sj_top_keys *keys, const char *name)
{
	const struct sj_dictionary *dictionary = keys->report->dictionary;
	bool with_inlined = counts_inlined(keys->report);
	const struct sj_classes *classes =
		with_inlined ? &keys->identity.functions : &keys->identity.symbols;
	const char **labels = with_inlined ? keys->labels.functions : keys->labels.symbols;
	SJ_AUTO_FREE bool *is_sampled = find_sampled(keys);
	SJ_AUTO_FREE bool *is_focus = calloc(classes->list.count, sizeof *is_focus);
	SJ_AUTO_FREE const char **sampled_labels =
		calloc(classes->list.count, sizeof *sampled_labels);
	SJ_TRY_ALLOC(is_sampled && is_focus && sampled_labels);
	for (size_t i = 1; i < dictionary->frames.list.count; i++) {
		uint32_t class = classes->of_frames[i];
		if (!is_sampled[i] || is_focus[class])
			continue;
		sampled_labels[class] = labels[class];
		is_focus[class] = !strcmp(name, labels[class]) || has_symbol_label(keys, i, name) ||
				  has_name(dictionary, classes->list.at[class].function, name);
		keys->focus_count += is_focus[class];
	}
	for (size_t i = 1; i < dictionary->frames.list.count; i++)
		keys->levels[i].is_focus = is_focus[classes->of_frames[i]];
	return keys->focus_count ? SYMJET_OK : suggest(name, sampled_labels, classes->list.count);
}

enum symjet_result sj_top_keys_init(struct sj_top_keys *keys, const struct sj_report *report)
{
	struct sj_identity *identity = &keys->identity;
	struct sj_labels *labels = &keys->labels;
	const char *focus = sj_focus_of(&report->options);
	keys->report = report;
	SJ_TRY(sj_identity_init(identity, report, counts_inlined(report)));
	SJ_TRY(sj_label_files(labels, report, identity, has_key(report, SYMJET_KEY_DSO)));
	if (has_key(report, SYMJET_KEY_SYMBOL) || focus)
		SJ_TRY(sj_label_functions(labels, report, &identity->symbols, &labels->symbols));
	if (counts_inlined(report))
		SJ_TRY(sj_label_functions(labels, report, &identity->functions,
					  &labels->functions));
	SJ_TRY(place_frames(keys, list_columns(keys)));
	SJ_TRY(number_threads(keys));
	return focus ? find_focus(keys, focus) : SYMJET_OK;
}

static enum symjet_result number_cell(struct sj_top_keys *keys, const char *before, int64_t number,
				      const char **text)
{
	SJ_AUTO_FREE sj_bytes made = {0};
	SJ_TRY_ALLOC(sj_append_format(&made, "%s%s%" PRId64, before, *before ? ":" : "", number) &&
		     (*text = sj_arena_copy(&keys->labels.arena, made.at, made.count)));
	return SYMJET_OK;
}

enum symjet_result sj_top_cell(struct sj_top_keys *keys, enum symjet_key column, uint32_t place,
			       uint32_t thread, const char **text)
{
	const struct sj_report *report = keys->report;
	const struct sj_place *at = sj_record_at(&keys->places, place);
	const struct sj_profile_origin *of = sj_record_at(&keys->threads, thread);
	const struct sj_labels *labels = &keys->labels;
	if (column == SYMJET_KEY_PID || column == SYMJET_KEY_TID)
		return number_cell(keys, "",
				   (int32_t)(column == SYMJET_KEY_PID ? of->pid : of->tid), text);
	if (column == SYMJET_KEY_LINE && at->line)
		return number_cell(keys, sj_text_at(report->dictionary, at->source), at->line,
				   text);
	bool names_function =
		has_key(report, SYMJET_KEY_SYMBOL) || has_key(report, SYMJET_KEY_FUNCTION);
	if (column == SYMJET_KEY_COMM)
		*text = sj_text_at(report->dictionary, of->comm);
	else if (!place)
		*text = report->options.callers_of ? "[no caller]" : "[itself]";
	else if (column == SYMJET_KEY_DSO)
		*text = labels->files[at->file];
	else if (column == SYMJET_KEY_SYMBOL)
		*text = labels->symbols[at->symbol];
	else
		*text = column == SYMJET_KEY_LINE && names_function
				? ""
				: labels->functions[at->function];
	return SYMJET_OK;
}
