#include "cli/stand_in/session.h"

#include <elf.h>

#include "base/escape.h"
#include "base/limits.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "cli/stand_in/words.h"
#include "cli/values.h"

enum {
	READ_SIZE = 64 << 10,
	FETCHED_ROWS = 256,
};

// Questions that are resolved together.
struct round {
	SJ_VEC(struct question) questions;
	SJ_VEC(uint64_t) addrs;
	SJ_VEC(uint32_t) dsos;
	SJ_VEC(struct symjet_frame) frames;
	SJ_VEC(struct symjet_chain) chains;
	SJ_VEC(struct symjet_level) levels;
};

static void round_deinit(struct round *round)
{
	free(round->questions.at);
	free(round->addrs.at);
	free(round->dsos.at);
	free(round->frames.at);
	free(round->chains.at);
	free(round->levels.at);
}

void session_deinit(struct session *session)
{
	SJ_EACH (module, &session->modules)
		symbol_starts_deinit(&(*module)->symbols);
	symbol_starts_deinit(&session->file.symbols);
	symjet_engine_destroy(session->engine);
	options_deinit(&session->options);
	sj_strings_deinit(&session->names);
	free(session->modules.at);
	sj_arena_deinit(&session->arena);
	free(session->out.at);
	free(session->scratch.at);
}

enum symjet_result session_start(struct session *session)
{
	session->options.threads = symjet_default_threads();
	session->options.quiet = true;
	if (!session->options.has_memory_budget)
		session->options.memory_budget = DEFAULT_MEMORY_BUDGET;
	SJ_TRY_ALLOC(sj_vec_push(&session->options.debug_dirs, NULL));
	SJ_TRY(output_open(NULL));
	return sources_create_engine(&session->options, &session->engine);
}

static enum symjet_result open_by_id(struct symjet_engine *engine, const char *text, uint32_t *dso)
{
	struct symjet_build_id id;
	struct symjet_dso_info info = {.size = sizeof info};
	if (!symjet_build_id_parse(text, strlen(text), &id))
		return sj_fail(SYMJET_INVALID, "%s is no build-id", text);
	SJ_TRY(symjet_dso_open(engine, NULL, &id, dso));
	SJ_TRY(symjet_dso_info(engine, *dso, &info));
	return info.status
		       ? sj_fail(SYMJET_NOT_FOUND, "no file with the build-id %s was found", text)
		       : SYMJET_OK;
}

static enum symjet_result open_module(struct session *session, struct module *module, bool by_id,
				      const char *section)
{
	struct symjet_engine *engine = session->engine;
	struct symjet_dso_info info = {.size = sizeof info};
	uint32_t dso;
	SJ_TRY(by_id ? open_by_id(engine, module->name, &dso)
		     : sources_open_elf(engine, module->name, false, &dso));
	if (section)
		SJ_TRY(symjet_dso_open_section(engine, module->name, section, &dso, &module->base,
					       &module->size));
	SJ_TRY(symjet_dso_info(engine, dso, &info));
	module->is_32_bit = info.elf_class == ELFCLASS32;
	module->dso = dso;
	return SYMJET_OK;
}

enum symjet_result session_find_module(struct session *session, struct sj_text name, bool by_id,
				       struct module **out)
{
	sj_bytes *key = &session->scratch;
	key->count = 0;
	SJ_TRY_ALLOC(sj_vec_push(key, by_id) &&
		     sj_bytes_append(key, name.at, sj_text_length(name)) &&
		     sj_vec_reserve(&session->modules, 1));
	const struct sj_string *known = sj_strings_intern(&session->names, key->at, key->count);
	SJ_TRY_ALLOC(known);
	if (known->number == session->modules.count) {
		struct module *module = sj_arena_alloc_aligned(&session->arena, sizeof *module);
		SJ_TRY_ALLOC(module);
		*module = (struct module){.name = known->text + 1, .size = UINT64_MAX};
		session->modules.at[session->modules.count++] = module;
		enum symjet_result result = open_module(session, module, by_id, NULL);
		const char *message = symjet_last_error();
		SJ_TRY(sj_is_passing(result) ? result : SYMJET_OK);
		if (!succeeds(result))
			SJ_TRY_ALLOC(module->problem = sj_arena_copy(&session->arena, message,
								     strlen(message)));
	}
	*out = session->modules.at[known->number];
	return SYMJET_OK;
}

enum symjet_result session_fix_file(struct session *session, const char *path, const char *section)
{
	session->file = (struct module){.name = path, .size = UINT64_MAX};
	session->fixed = &session->file;
	return open_module(session, session->fixed, false, section);
}

enum symjet_result session_find_symbol(struct session *session, struct sj_text text,
				       struct question *question)
{
	struct module *module = question->module;
	const char *plus = memrchr(text.at, '+', sj_text_length(text));
	struct sj_text name = {text.at, plus ? plus : text.end};
	struct sj_text digits = {plus ? plus + 1 : text.end, text.end};
	sj_text_trim(&name);
	sj_text_trim(&digits);
	uint64_t offset = 0, start;
	if (!module->dso || (plus && !read_unpadded_number(digits, &offset)))
		return SYMJET_OK;
	struct wanted_symbol wanted = {name.at, .length = sj_text_length(name)};
	SJ_TRY(symbol_starts_find(&module->symbols, session->engine, module->dso, wanted, &start));
	if ((question->has_addr = start != SYMJET_NO_OFFSET))
		question->addr = start - module->base + session->manner.slide + offset;
	return SYMJET_OK;
}

static enum symjet_result resolve(struct session *session, struct round *round)
{
	const size_t count = round->questions.count;
	SJ_TRY_ALLOC(sj_vec_reserve(&round->addrs, count) && sj_vec_reserve(&round->dsos, count) &&
		     sj_vec_reserve(&round->frames, count) &&
		     sj_vec_reserve(&round->chains, count));
	for (size_t i = 0; i < count; i++) {
		const struct question *question = &round->questions.at[i];
		uint64_t addr = question->addr - session->manner.slide;
		bool is_asked = question->has_addr && question->kind != ABOUT_FRAME &&
				addr < question->module->size;
		round->addrs.at[i] = is_asked ? question->module->base + addr : 0;
		round->dsos.at[i] = is_asked ? question->module->dso : 0;
	}
	struct symjet_batch batch = {sizeof batch, count, round->addrs.at, SYMJET_SPACE_OBJDUMP,
				     .dsos = round->dsos.at};
	return symjet_resolve_lines(session->engine, &batch, round->frames.at, round->chains.at);
}

// Frames give no size, so this probes for the symbol's end. Steps double while they stay inside the
// symbol, and then halve.
static enum symjet_result symbol_size(struct symjet_engine *engine, struct symjet_frame frame,
				      uint64_t start, uint64_t *size)
{
	uint64_t last = frame.offset, addr;
	struct symjet_batch batch = {sizeof batch, 1, &addr, SYMJET_SPACE_OBJDUMP,
				     .dso = frame.dso};
	bool has_left = false;
	for (uint64_t step = 1; step; step = has_left ? step / 2 : 2 * step) {
		struct symjet_frame there;
		addr = start + last + step;
		SJ_TRY(symjet_resolve(engine, &batch, &there));
		if (there.symbol == frame.symbol)
			last += step;
		else
			has_left = true;
	}
	*size = last + 1;
	return SYMJET_OK;
}

// An answer needs both names of a chain's last level: the symbol, and the name in the debug
// information. A frame without its symbol gives the second. So each chain is fetched with such a
// frame, and then its symbol is fetched alone.
static enum symjet_result answer_some(struct session *session, struct round *round,
				      struct symjet_lines *lines, size_t first, size_t count)
{
	struct symjet_frame unnamed[FETCHED_ROWS];
	struct symjet_chain alone[FETCHED_ROWS];
	struct symjet_level symbols[FETCHED_ROWS];
	const struct symjet_frame *frames = round->frames.at + first;
	const struct symjet_chain *chains = round->chains.at + first;
	size_t level_count = 0;
	for (size_t i = 0; i < count; i++) {
		unnamed[i] = (struct symjet_frame){0, SYMJET_NO_SYMBOL, frames[i].dso};
		alone[i] = (struct symjet_chain){.depth = 1};
		level_count += chains[i].depth;
	}
	SJ_TRY_ALLOC(sj_vec_reserve(&round->levels, level_count));
	struct symjet_level *levels = round->levels.at;
	SJ_TRY(symjet_lines_get(lines, unnamed, chains, count, false, levels));
	SJ_TRY(symjet_lines_get(lines, frames, alone, count, false, symbols));
	for (size_t i = 0; i < count; levels += chains[i++].depth) {
		const struct question *question = &round->questions.at[first + i];
		struct symjet_level *last = &levels[chains[i].depth - 1];
		struct answer answer = {levels, chains[i].depth, .source_name = last->function};
		if ((last->function = symbols[i].function))
			answer.start = round->addrs.at[first + i] - frames[i].offset;
		if (last->function && question->kind == ABOUT_DATA)
			SJ_TRY(symbol_size(session->engine, frames[i], answer.start, &answer.size));
		SJ_TRY(session->manner.print(session, question, &answer));
		session->answered++;
	}
	return SYMJET_OK;
}

static void destroy_lines(struct symjet_lines **lines)
{
	symjet_lines_destroy(*lines);
}

static enum symjet_result answer_all(struct session *session, struct round *round)
{
	const size_t count = round->questions.count;
	SJ_AUTO(destroy_lines) struct symjet_lines *lines = NULL;
	SJ_TRY(resolve(session, round));
	SJ_TRY(symjet_lines_create(session->engine, &lines));
	for (size_t first = 0; first < count; first += FETCHED_ROWS) {
		SJ_TRY(answer_some(session, round, lines, first,
				   SJ_MIN(count - first, (size_t)FETCHED_ROWS)));
		output_flush(&session->out, READ_SIZE);
	}
	round->questions.count = 0;
	output_flush(&session->out, 0);
	return SYMJET_OK;
}

static enum symjet_result add_question(struct session *session, struct round *round,
				       struct sj_text line)
{
	struct question question = {.module = session->fixed};
	sj_text_trim(&line);
	SJ_TRY(session->manner.parse(session, line, &question));
	SJ_TRY_ALLOC(sj_vec_push(&round->questions, question));
	return SYMJET_OK;
}

// Whatever one read returns is a round, so a caller that waits for its answer gets it.
static enum symjet_result answer_lines(struct session *session, struct round *round)
{
	const struct input input = {.fd = STDIN_FILENO, .name = "standard input"};
	SJ_AUTO_FREE sj_bytes bytes = {0};
	for (size_t count = 1; count;) {
		if (bytes.count > SJ_MAX_LINE)
			return sj_fail(SYMJET_TOO_LARGE, "a line is longer than %zu MiB",
				       SJ_MAX_LINE / SJ_MIB);
		SJ_TRY_ALLOC(sj_vec_reserve(&bytes, READ_SIZE));
		SJ_TRY(input_read(&input, bytes.at + bytes.count, READ_SIZE, &count));
		const char *line = bytes.at, *from = bytes.at + bytes.count;
		if (!count && bytes.count)
			bytes.at[bytes.count++] = '\n';
		const char *end = bytes.at + (bytes.count += count);
		for (const char *newline; (newline = memchr(from, '\n', (size_t)(end - from)));
		     from = line = newline + 1)
			SJ_TRY(add_question(session, round, (struct sj_text){line, newline}));
		memmove(bytes.at, line, bytes.count = (size_t)(end - line));
		SJ_TRY(answer_all(session, round));
	}
	return SYMJET_OK;
}

enum symjet_result session_run(struct session *session, char *const *arguments)
{
	SJ_AUTO(round_deinit) struct round round = {0};
	if (!(session->is_of_arguments = *arguments))
		return answer_lines(session, &round);
	for (; *arguments; arguments++)
		SJ_TRY(add_question(session, &round, sj_text_of(*arguments)));
	return answer_all(session, &round);
}

static bool put_text(struct session *session, const char *text)
{
	return sj_append_escaped(&session->out, text,
				 session->manner.style == STYLE_JSON ? SJ_ESCAPE_JSON
								     : SJ_ESCAPE_TEXT);
}

bool session_put_function(struct session *session, const char *name)
{
	sj_bytes *text = &session->scratch;
	text->count = 0;
	if (!session->manner.demangles || *name != '_')
		return put_text(session, name);
	return sj_vec_reserve(text, SJ_MAX_NAME + 1) &&
	       !symjet_demangle(name, text->at, text->capacity) && put_text(session, text->at);
}

bool session_put_path(struct session *session, const char *path)
{
	const char *slash = session->manner.cuts_paths ? strrchr(path, '/') : NULL;
	return put_text(session, slash ? slash + 1 : path);
}
