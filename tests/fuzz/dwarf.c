// DWARF, through an engine: every unit, and the chains of addresses throughout the code. The input
// also lies wherever it may point for a .dwo, a .dwp or the file of dwz.
#include "fuzz/target.h"
#include "io/file.h"
#include "support/chain_text.h"
#include "support/files.h"

enum {
	ROWS = 320
};

static const char *put_input(const uint8_t *data, size_t size)
{
	static char path[SJ_PATH_MAX];
	char link[SJ_PATH_MAX];
	if (!*path)
		REQUIRE(!symlink("input", sj_path(link, "%s/input.dwp", scratch_root())));
	unlink(sj_path(path, "%s/input", scratch_root()));
	file_write(path, "w", data, size);
	return path;
}

static void check_chains(struct symjet_engine *engine, uint32_t dso, uint64_t start)
{
	static uint64_t addrs[ROWS];
	static uint32_t flags[ROWS];
	static struct symjet_frame frames[ROWS];
	static struct symjet_chain first[ROWS], chains[ROWS];
	static struct symjet_level levels[ROWS * SYMJET_MAX_DEPTH];
	for (size_t i = 0; i < ROWS; i++) {
		addrs[i] = start + i;
		flags[i] = i % 3 ? 0 : SYMJET_ADDR_RETURN;
	}
	struct symjet_batch batch = {sizeof batch,         ROWS,       addrs,
				     SYMJET_SPACE_OBJDUMP, .dso = dso, .flags = flags};
	// The first takes the plain way, and the second the search routines.
	OK(symjet_resolve_lines(engine, &batch, frames, first));
	OK(symjet_preload_lines(engine, &dso, 1));
	OK(symjet_resolve_lines(engine, &batch, frames, chains));
	REQUIRE(!memcmp(first, chains, sizeof chains));

	struct symjet_lines *lines;
	OK(symjet_lines_create(engine, &lines));
	OK(symjet_lines_get(lines, frames, chains, ROWS, true, levels));
	for (size_t i = 0, level = 0; i < ROWS; level += chains[i++].depth) {
		char text[CHAIN_TEXT_MAX];
		if (!i || chains[i].id != chains[i - 1].id)
			levels_text(levels + level, chains[i].depth, text);
	}
	symjet_lines_destroy(lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ENGINE(engine, 0);
	uint32_t dso;
	struct symjet_dso_info info = {.size = sizeof info};
	OK(symjet_dso_open(engine, put_input(data, size), NULL, &dso));
	OK(symjet_dso_info(engine, dso, &info));
	uint64_t start = 0;
	for (size_t i = 0; i < info.segment_count; i++)
		start = info.segments[i].flags & 1 ? info.segments[i].objdump_addr : start;
	check_chains(engine, dso, start);

	struct symjet_line_info lines = {.size = sizeof lines};
	OK(symjet_dso_line_info(engine, dso, &lines));
	REQUIRE(lines.compiled_units == lines.units);
	REQUIRE(!(lines.damaged_units + lines.lacking_units) || *lines.problem);
	return 0;
}
