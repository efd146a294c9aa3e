#include "profile/report/stack_names.h"

#include "profile/report/labels.h"

void sj_stack_names_deinit(struct sj_stack_names *names)
{
	free(names->frames);
	free(names->origins);
	free(names->list.at);
	free(names->by_text);
	sj_strings_deinit(&names->unnamed);
	free(names->by_unnamed.at);
}

static enum symjet_result name_text(struct sj_stack_names *names,
				    const struct sj_dictionary *dictionary, uint32_t text,
				    uint32_t *id)
{
	if (text && !names->by_text[text]) {
		names->by_text[text] = (uint32_t)names->list.count;
		SJ_TRY_ALLOC(sj_vec_push(&names->list, sj_text_at(dictionary, text)));
	}
	*id = names->by_text[text];
	return SYMJET_OK;
}

static enum symjet_result name_function(struct sj_stack_names *names,
					const struct sj_report *report, uint32_t number,
					uint32_t *id)
{
	const struct sj_dictionary *dictionary = report->dictionary;
	const struct sj_profile_function *function = sj_function_at(dictionary, number);
	if (function->kind != SJ_UNNAMED)
		return name_text(names, dictionary, sj_name_text(report, function), id);
	SJ_AUTO_FREE sj_bytes text = {0};
	uint32_t known;
	SJ_TRY_ALLOC(sj_append_unnamed(&text, dictionary, function->file, SJ_NO_START));
	SJ_TRY(sj_number_bytes(&names->unnamed, text.at, text.count, &known));
	if (known == names->by_unnamed.count)
		SJ_TRY_ALLOC(sj_vec_push(&names->by_unnamed, (uint32_t)names->list.count) &&
			     sj_vec_push(&names->list, sj_record_at(&names->unnamed, known)));
	*id = names->by_unnamed.at[known];
	return SYMJET_OK;
}

enum symjet_result sj_stack_names_init(struct sj_stack_names *names, const struct sj_report *report)
{
	const struct sj_dictionary *dictionary = report->dictionary;
	const size_t frames = dictionary->frames.list.count,
		     origins = dictionary->origins.list.count;
	SJ_TRY_ALLOC((names->frames = calloc(frames, sizeof *names->frames)) &&
		     (names->origins = calloc(origins, sizeof *names->origins)) &&
		     (names->by_text = calloc(dictionary->texts.list.count, sizeof(uint32_t))) &&
		     sj_vec_push(&names->list, ""));
	for (size_t i = 1; i < frames; i++) {
		const struct sj_profile_frame *frame = sj_frame_at(dictionary, i);
		// An outer frame has a lower number, so it has been named already.
		if (frame->outer && report->options.options & SYMJET_REPORT_NO_INLINES) {
			names->frames[i] = names->frames[frame->outer];
			continue;
		}
		names->frames[i].outer = frame->outer;
		SJ_TRY(name_function(names, report, frame->function, &names->frames[i].id));
	}
	for (size_t i = 0; i < origins; i++)
		SJ_TRY(name_text(names, dictionary, sj_origin_at(dictionary, i)->comm,
				 &names->origins[i]));
	return SYMJET_OK;
}
