// Readers of source lines, in an engine of their own over the same cache. Its budget has room for
// few of their files, so lines are evicted and compiled again while others read them.
#include <limits.h>

#include "stress/torture.h"
#include "support/random_dwarf.h"

enum {
	FILES = 6,
	ROWS = 200,
};

static struct random_dwarf programs[FILES];
static struct symjet_engine *engine;

void lines_init(struct symjet_engine *own)
{
	engine = own;
	for (size_t i = 0; i < 2 * FILES; i++) {
		struct dwarf_program *program = &programs[i / 2].program;
		char path[PATH_MAX];
		if (i % 2 == 0)
			random_dwarf_init(&programs[i / 2], i);
		// Each has a copy, which shares its lines.
		static const char *const ids[FILES] = {"a0", "a1", "a2", "a3", "a4", "a5"};
		program->elf.build_id = ids[i / 2];
		snprintf(path, sizeof path, "%s/lines-%zu", torture.root, i);
		dwarf_write(path, program);
		// The last copy is an index.
		if (i == 2 * FILES - 1) {
			struct symjet_indexing indexing = {sizeof indexing, torture.root,
							   .paths = (const char *[]){path, NULL}};
			OK(symjet_index(&indexing));
			snprintf(path, sizeof path, "%s/.build-id/%s/.symjet", torture.root,
				 ids[i / 2]);
		}
		struct symjet_event map = {.kind = SYMJET_EVENT_MAP,
					   .start = SLOT_ADDR(i),
					   .length = TEXT_SIZE,
					   .pgoff = TEXT_OFFSET,
					   .path = path + strlen(torture.root)};
		OK(symjet_update(engine, &map, 1));
	}
}

void lines_deinit(void)
{
	symjet_engine_destroy(engine);
	for (size_t i = 0; i < FILES; i++)
		random_dwarf_deinit(&programs[i]);
}

void read_lines(struct rng *rng)
{
	uint64_t addrs[ROWS];
	size_t files[ROWS], base = rng_below(rng, 2 * FILES);
	struct symjet_frame frames[ROWS];
	struct symjet_chain chains[ROWS];
	struct symjet_level levels[8 * ROWS];
	struct symjet_batch batch = {sizeof batch,
				     1 + rng_below(rng, rng_one_in(rng, 2) ? ROWS : 4), addrs,
				     .options = rng_one_in(rng, 4) ? SYMJET_NO_WAIT : 0};
	for (size_t i = 0; i < batch.count; i++) {
		files[i] = (base + rng_below(rng, 3)) % (2 * FILES);
		addrs[i] = SLOT_ADDR(files[i]) + rng_below(rng, TEXT_SIZE);
	}
	struct symjet_lines *lines;
	OK(symjet_resolve_lines(engine, &batch, frames, chains));
	if (rng_one_in(rng, 8))
		symjet_rescan(engine);
	OK(symjet_lines_create(engine, &lines));
	OK(symjet_lines_get(lines, frames, chains, batch.count, true, levels));
	for (size_t i = 0, first = 0; i < batch.count; first += chains[i++].depth) {
		char got[CHAIN_TEXT_MAX], expected[CHAIN_TEXT_MAX];
		levels_text(levels + first, chains[i].depth, got);
		expected_chain(&programs[files[i] / 2].program,
			       TEXT_ADDR + addrs[i] - SLOT_ADDR(files[i]), false, expected);
		if (chains[i].pending ? !batch.options : strcmp(got, expected) != 0)
			FAIL("wrong chain for %#" PRIx64 ": %s, not %s", addrs[i], got, expected);
	}
	symjet_lines_destroy(lines);
	count(CHAINS, batch.count);
}
