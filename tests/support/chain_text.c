#include "support/chain_text.h"

#include <stdio.h>
#include <string.h>

#include "base/result.h"
#include "support/require.h"

void levels_text(const struct symjet_level *levels, size_t count, char text[CHAIN_TEXT_MAX])
{
	*text = '\0';
	for (const struct symjet_level *level = levels; level < levels + count; level++) {
		REQUIRE(level->function_length == (level->function ? strlen(level->function) : 0));
		REQUIRE(level->file_length == (level->file ? strlen(level->file) : 0));
		size_t used = strlen(text);
		snprintf(text + used, CHAIN_TEXT_MAX - used, "%s%s %s:%u:%u", used ? " < " : "",
			 level->function ? level->function : "?", level->file ? level->file : "?",
			 level->line, level->column);
	}
}

enum symjet_result chain_text(struct symjet_engine *engine, struct symjet_batch batch,
			      uint64_t addr, bool demangle, char text[CHAIN_TEXT_MAX])
{
	batch.size = sizeof batch;
	batch.count = 1;
	batch.addrs = &addr;
	struct symjet_frame frame;
	struct symjet_chain chain;
	struct symjet_level levels[SYMJET_MAX_DEPTH];
	struct symjet_lines *lines;
	SJ_TRY(symjet_resolve_lines(engine, &batch, &frame, &chain));
	SJ_TRY(symjet_lines_create(engine, &lines));
	enum symjet_result result = symjet_lines_get(lines, &frame, &chain, 1, demangle, levels);
	if (result == SYMJET_OK)
		levels_text(levels, chain.depth, text);
	symjet_lines_destroy(lines);
	return result;
}
