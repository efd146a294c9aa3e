#include "cli/stand_in/llvm_output.h"

#include <inttypes.h>

#include "base/escape.h"
#include "cli/stand_in/words.h"

static size_t shown_levels(const struct session *session, const struct answer *answer)
{
	return session->manner.shows_inlined ? answer->depth : 1;
}

// The function to print for a level, or NULL if it is unknown. Without inlined frames, LLVM's own
// style pairs the innermost line with the outermost function.
static const char *function_of(const struct session *session, const struct answer *answer,
			       size_t level)
{
	if (!session->manner.shows_inlined && session->manner.style != STYLE_LLVM_GNU)
		level = answer->depth - 1;
	const char *name = answer->levels[level].function;
	return name || level + 1 < answer->depth ? name : answer->source_name;
}

static const char *symbol_of(const struct answer *answer)
{
	return answer->levels[answer->depth - 1].function;
}

static bool put_level(struct session *session, const struct answer *answer, size_t index)
{
	const struct manner *manner = &session->manner;
	const struct symjet_level *level = &answer->levels[index];
	const char *function = function_of(session, answer, index);
	sj_bytes *out = &session->out;
	if (manner->shows_functions &&
	    !(put_literal(out, index && manner->is_pretty ? " (inlined by) " : "") &&
	      session_put_function(session, function ? function : "??") &&
	      put_literal(out, manner->is_pretty ? " at " : "\n")))
		return false;
	return session_put_path(session, level->file ? level->file : "??") &&
	       put_line_number(out, level->line) &&
	       (manner->style == STYLE_LLVM_GNU || put_line_number(out, level->column)) &&
	       put_literal(out, "\n");
}

enum symjet_result print_llvm_text(struct session *session, const struct question *question,
				   const struct answer *answer)
{
	const struct manner *manner = &session->manner;
	sj_bytes *out = &session->out;
	if (manner->shows_addresses && question->has_addr)
		SJ_TRY_ALLOC(sj_append_format(out, "0x%" PRIx64 "%s", question->addr,
					      manner->is_pretty ? ": " : "\n"));
	if (question->kind == ABOUT_FRAME)
		SJ_TRY_ALLOC(put_literal(out, "??\n"));
	if (question->kind == ABOUT_DATA)
		SJ_TRY_ALLOC(session_put_function(session,
						  symbol_of(answer) ? symbol_of(answer) : "??") &&
			     sj_append_format(out, "\n%" PRIu64 " %" PRIu64 "\n", answer->start,
					      answer->size));
	for (size_t i = 0; question->kind == ABOUT_CODE && i < shown_levels(session, answer); i++)
		SJ_TRY_ALLOC(put_level(session, answer, i));
	SJ_TRY_ALLOC(manner->style == STYLE_LLVM_GNU || put_literal(out, "\n"));
	return SYMJET_OK;
}

// Tables hold neither discriminators nor where a function is declared.
static bool put_json_level(struct session *session, const struct answer *answer, size_t index)
{
	const struct symjet_level *level = &answer->levels[index];
	const char *function =
		session->manner.shows_functions ? function_of(session, answer, index) : NULL;
	bool has_start = index + 1 == shown_levels(session, answer) && symbol_of(answer);
	sj_bytes *out = &session->out;
	return sj_append_format(out, "%s{\"Column\":%" PRIu32 ",\"Discriminator\":0,\"FileName\":",
				index ? "," : "", level->column) &&
	       session_put_path(session, level->file ? level->file : "") &&
	       put_literal(out, ",\"FunctionName\":") &&
	       session_put_function(session, function ? function : "") &&
	       sj_append_format(out, ",\"Line\":%" PRIu32 ",\"StartAddress\":\"", level->line) &&
	       (!has_start || sj_append_format(out, "0x%" PRIx64, answer->start)) &&
	       put_literal(out, "\",\"StartFileName\":\"\",\"StartLine\":0}");
}

// JSON keys are in alphabetical order. This appends those that come before "ModuleName".
static bool put_json_front(struct session *session, const struct question *question,
			   const struct answer *answer)
{
	sj_bytes *out = &session->out;
	if (question->has_addr &&
	    !sj_append_format(out, "\"Address\":\"0x%" PRIx64 "\",", question->addr))
		return false;
	if (question->module->problem)
		return put_literal(out, "\"Error\":{\"Message\":") &&
		       sj_append_escaped(out, question->module->problem, SJ_ESCAPE_JSON) &&
		       put_literal(out, "},");
	if (question->kind != ABOUT_DATA)
		return put_literal(out, question->kind == ABOUT_FRAME ? "\"Frame\":[]," : "");
	return put_literal(out, "\"Data\":{\"Name\":") &&
	       session_put_function(session, symbol_of(answer) ? symbol_of(answer) : "") &&
	       sj_append_format(out, ",\"Size\":\"0x%" PRIx64 "\",\"Start\":\"0x%" PRIx64 "\"},",
				answer->size, answer->start);
}

enum symjet_result print_llvm_json(struct session *session, const struct question *question,
				   const struct answer *answer)
{
	sj_bytes *out = &session->out;
	SJ_TRY_ALLOC(put_literal(out, !session->is_of_arguments ? "{"
				      : session->answered       ? ",{"
								: "[{") &&
		     put_json_front(session, question, answer) &&
		     put_literal(out, "\"ModuleName\":") &&
		     sj_append_escaped(out, question->module->name, SJ_ESCAPE_JSON));
	if (question->kind == ABOUT_CODE && !question->module->problem) {
		SJ_TRY_ALLOC(put_literal(out, ",\"Symbol\":["));
		for (size_t i = 0; i < shown_levels(session, answer); i++)
			SJ_TRY_ALLOC(put_json_level(session, answer, i));
		SJ_TRY_ALLOC(put_literal(out, "]"));
	}
	SJ_TRY_ALLOC(put_literal(out, session->is_of_arguments ? "}" : "}\n"));
	return SYMJET_OK;
}
