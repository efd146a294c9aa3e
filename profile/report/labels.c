// Each item starts with its shortest label, and climbs a ladder of longer ones. Each rung offers an
// item a label with more detail. Items whose labels still clash take the offer, unless it is the
// same for all of them.
#include "profile/report/labels.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/text.h"
#include "io/demangle.h"
#include "io/file.h"
#include "profile/report/short_name.h"

enum {
	LONGEST_WHOLE_NAME = 60
};

enum function_rung {
	NO_ARGUMENTS,
	OUTER_ARGUMENTS,
	INNER_ARGUMENTS,
	WHOLE_NAME,
	SHORT_PARAMETERS,
	PARAMETERS,
	FILE_NAME,
	SOURCE_NAME,
	SOURCE_PATH,
	START,
	MANGLED_NAME,
	FUNCTION_RUNGS,
};

enum file_rung {
	LAST_NAME,
	PATH,
	BUILD_ID,
	FILE_RUNGS,
};

// An item whose label may still clash.
struct climber {
	uint32_t item, group;
	const char *offer;
};

struct ladder {
	struct sj_labels *labels;
	const struct sj_report *report;
	const struct sj_classes *classes; // NULL for files
	const char **of_items;
	// Appends an item's label at a rung, or nothing if it stays as it is.
	enum symjet_result (*offer)(const struct ladder *ladder, uint32_t item, int rung,
				    sj_bytes *out);
	SJ_VEC(struct climber) climbers;
	sj_bytes text;
};

struct group {
	uint32_t size;
	bool offers_differ;
	const char *offer; // the offer to its first member
};

static void ladder_deinit(struct ladder *ladder)
{
	free(ladder->climbers.at);
	free(ladder->text.at);
}

void sj_labels_deinit(struct sj_labels *labels)
{
	free(labels->files);
	free(labels->symbols);
	free(labels->functions);
	sj_arena_deinit(&labels->arena);
}

static enum symjet_result take_offer(struct ladder *ladder, uint32_t item, int rung,
				     const char **label)
{
	sj_bytes *text = &ladder->text;
	text->count = 0;
	SJ_TRY(ladder->offer(ladder, item, rung, text));
	if (text->count)
		SJ_TRY_ALLOC(*label = sj_arena_copy(&ladder->labels->arena, text->at, text->count));
	return SYMJET_OK;
}

static bool is_table(const struct sj_report *report)
{
	return report->options.format == SYMJET_REPORT_TOP;
}

// Puts climbers whose labels clash into one group. Only hashes are compared: a collision merely
// makes two labels longer.
static enum symjet_result find_groups(struct ladder *ladder, struct group *groups)
{
	SJ_AUTO(sj_map_deinit) struct sj_map numbers = {0};
	SJ_EACH (climber, &ladder->climbers) {
		const char *label = ladder->of_items[climber->item];
		uint32_t scope = ladder->classes && is_table(ladder->report)
					 ? ladder->classes->list.at[climber->item].file
					 : 0;
		uint64_t hash = sj_hash_bytes(scope, label, strlen(label));
		if (!(climber->group = (uint32_t)sj_map_get(&numbers, hash)))
			SJ_TRY_ALLOC(sj_map_set(&numbers, hash,
						climber->group = (uint32_t)numbers.count + 1));
		groups[climber->group].size++;
	}
	return SYMJET_OK;
}

static enum symjet_result climb(struct ladder *ladder, int rung)
{
	SJ_AUTO_FREE struct group *groups = calloc(ladder->climbers.count + 1, sizeof *groups);
	SJ_TRY_ALLOC(groups);
	SJ_TRY(find_groups(ladder, groups));
	size_t kept = 0;
	SJ_EACH (climber, &ladder->climbers) {
		struct group *group = &groups[climber->group];
		if (group->size == 1)
			continue;
		climber->offer = ladder->of_items[climber->item];
		SJ_TRY(take_offer(ladder, climber->item, rung, &climber->offer));
		group->offer = group->offer ? group->offer : climber->offer;
		group->offers_differ |= strcmp(group->offer, climber->offer) != 0;
		ladder->climbers.at[kept++] = *climber;
	}
	ladder->climbers.count = kept;
	SJ_EACH (climber, &ladder->climbers)
		if (groups[climber->group].offers_differ)
			ladder->of_items[climber->item] = climber->offer;
	return SYMJET_OK;
}

static enum symjet_result step_on(struct ladder *ladder, uint32_t item, const char *label, int rung)
{
	ladder->of_items[item] = label;
	SJ_TRY_ALLOC(sj_vec_push(&ladder->climbers, (struct climber){.item = item}));
	return take_offer(ladder, item, rung, &ladder->of_items[item]);
}

static enum symjet_result offer_for_file(const struct ladder *ladder, uint32_t item, int rung,
					 sj_bytes *out)
{
	const struct sj_dictionary *dictionary = ladder->report->dictionary;
	const struct sj_profile_file *file = sj_file_at(dictionary, item);
	const char *path = sj_text_at(dictionary, file->name);
	if (file->kind == SYMJET_DSO_JIT && ladder->report->options.baseline)
		SJ_TRY_ALLOC(sj_append_format(out, "[JIT]"));
	else if (rung != BUILD_ID)
		SJ_TRY_ALLOC(sj_append_format(out, "%s", rung == PATH ? path : sj_base_name(path)));
	else if (file->build_id)
		SJ_TRY_ALLOC(sj_append_format(out, "%s#%.12s", ladder->of_items[item],
					      sj_text_at(dictionary, file->build_id)));
	return SYMJET_OK;
}

enum symjet_result sj_label_files(struct sj_labels *labels, const struct sj_report *report,
				  const struct sj_identity *identity, bool by_path)
{
	const size_t count = report->dictionary->files.list.count;
	SJ_TRY_ALLOC(labels->files = calloc(count, sizeof *labels->files));
	SJ_AUTO(ladder_deinit)
	struct ladder ladder = {labels, report, NULL, labels->files, .offer = offer_for_file};
	int rung = by_path ? PATH : LAST_NAME;
	labels->files[0] = "";
	for (uint32_t i = 1; i < count; i++)
		if (identity->files[i] == i)
			SJ_TRY(step_on(&ladder, i, "", rung));
	while (++rung < FILE_RUNGS)
		SJ_TRY(climb(&ladder, rung));
	return SYMJET_OK;
}

bool sj_append_unnamed(sj_bytes *out, const struct sj_dictionary *dictionary, uint32_t file,
		       uint64_t start)
{
	struct sj_text name = sj_text_of(
		sj_base_name(sj_text_at(dictionary, sj_file_at(dictionary, file)->name)));
	if (sj_text_take(&name, "["))
		sj_text_drop(&name, "]");
	return sj_append_format(out, "[%.*s", (int)sj_text_length(name), name.at) &&
	       (start == SJ_NO_START || sj_append_format(out, "+0x%" PRIx64, start)) &&
	       sj_append_format(out, "]");
}

static bool may_shorten(const struct sj_report *report, const char *name)
{
	return is_table(report) && !(report->options.options & SYMJET_REPORT_FULL_NAMES) &&
	       strnlen(name, LONGEST_WHOLE_NAME + 1) > LONGEST_WHOLE_NAME && strchr(name, '<');
}

static enum symjet_result offer_name(const struct sj_report *report,
				     const struct sj_profile_function *function, int rung,
				     sj_bytes *out)
{
	const char *name = sj_text_at(report->dictionary, function->name);
	if (sj_name_text(report, function) == function->mangled)
		return SYMJET_OK;
	if (rung <= WHOLE_NAME) {
		size_t depth = rung == WHOLE_NAME ? SIZE_MAX : (size_t)rung;
		SJ_TRY_ALLOC(!may_shorten(report, name) || sj_append_short_name(out, name, depth));
		return SYMJET_OK;
	}
	SJ_AUTO_FREE sj_bytes signature = {0};
	SJ_TRY(sj_demangle_signature(sj_text_at(report->dictionary, function->mangled),
				     &signature));
	SJ_TRY_ALLOC(sj_vec_push(&signature, '\0'));
	bool is_short = rung == SHORT_PARAMETERS && may_shorten(report, signature.at);
	SJ_TRY_ALLOC(sj_append_short_name(out, signature.at, is_short ? 0 : SIZE_MAX));
	return SYMJET_OK;
}

// Rust's older mangling leaves out type arguments, and ends with a hash in their place.
static struct sj_text telling_part(const char *mangled)
{
	const size_t digits = 16;
	for (const char *at = mangled; (at = strstr(at, "17h")); at++)
		if (strspn(at + 3, "0123456789abcdef") == digits && at[3 + digits] == 'E')
			return (struct sj_text){at + 2, at + 3 + digits};
	return sj_text_of(mangled);
}

static enum symjet_result offer_mangled(const struct sj_report *report,
					const struct sj_profile_function *function,
					const char *label, sj_bytes *out)
{
	struct sj_text part = telling_part(sj_text_at(report->dictionary, function->mangled));
	SJ_TRY_ALLOC(sj_name_text(report, function) == function->mangled ||
		     sj_append_format(out, "%s [%.*s]", label, (int)sj_text_length(part), part.at));
	return SYMJET_OK;
}

static enum symjet_result offer_for_function(const struct ladder *ladder, uint32_t item, int rung,
					     sj_bytes *out)
{
	const struct sj_report *report = ladder->report;
	const struct sj_function_class *class = &ladder->classes->list.at[item];
	const char *label = ladder->of_items[item],
		   *source = sj_text_at(report->dictionary, class->source);
	if (class->function->kind == SJ_UNNAMED) {
		if (rung == NO_ARGUMENTS)
			SJ_TRY_ALLOC(
				sj_append_unnamed(out, report->dictionary, class->file,
						  is_table(report) ? class->start : SJ_NO_START));
		return SYMJET_OK;
	}
	if (rung <= PARAMETERS)
		return offer_name(report, class->function, rung, out);
	if (rung == MANGLED_NAME)
		return offer_mangled(report, class->function, label, out);
	const char *more = rung == FILE_NAME     ? ladder->labels->files[class->file]
			   : rung == SOURCE_NAME ? sj_base_name(source)
			   : rung == SOURCE_PATH ? source
						 : "";
	if (*more)
		SJ_TRY_ALLOC(sj_append_format(out, "%s [%s]", label, more));
	else if (rung == START && class->start != SJ_NO_START)
		SJ_TRY_ALLOC(sj_append_format(out, "%s [0x%" PRIx64 "]", label, class->start));
	return SYMJET_OK;
}

enum symjet_result sj_label_functions(struct sj_labels *labels, const struct sj_report *report,
				      const struct sj_classes *classes, const char ***out)
{
	SJ_TRY_ALLOC(*out = calloc(classes->list.count, sizeof **out));
	SJ_AUTO(ladder_deinit)
	struct ladder ladder = {labels, report, classes, *out, .offer = offer_for_function};
	(*out)[0] = "";
	for (uint32_t i = 1; i < classes->list.count; i++) {
		uint32_t name = sj_name_text(report, classes->list.at[i].function);
		SJ_TRY(step_on(&ladder, i, sj_text_at(report->dictionary, name), NO_ARGUMENTS));
	}
	for (int rung = NO_ARGUMENTS + 1; rung < FUNCTION_RUNGS; rung++)
		SJ_TRY(climb(&ladder, rung));
	return SYMJET_OK;
}
