// A damaged index gives the right answer or none.
#include "support/stored_harness.h"

SUITE(stored_damage);

static struct blob index_of(const char *path)
{
	index_files(path);
	return file_read(INDEX_PATH);
}

static uint32_t open_with(struct blob index, size_t size, size_t at, uint8_t change)
{
	index.bytes[at] ^= change;
	unlink(INDEX_PATH);
	file_write(INDEX_PATH, "w", index.bytes, size);
	index.bytes[at] ^= change;
	return open_from_store("aa11");
}

Test(stored_damage, no_changed_bit_and_no_cut_gives_a_wrong_chain)
{
	struct blob index = index_of(PUT_DWARF("a", .elf.build_id = "aa11"));
	size_t lost = 0;
	for (size_t at = 0; at < index.size; at++)
		for (unsigned bit = 0; bit <= 8; bit++) {
			uint32_t dso = open_with(index, bit < 8 ? index.size : at, at,
						 (uint8_t)(1 << bit));
			const char *got = chain_in_dso(dso, TEXT_ADDR + 0x18);
			if (!strcmp(got, SAMPLE_DEEPEST))
				continue;
			lost++;
			cr_assert(!strcmp(got, "outer ?:0:0") || !strcmp(got, "? ?:0:0"), "%s",
				  got);
			cr_assert(*info_of(dso).problem || *line_info_of(dso).problem, "at %zu",
				  at);
		}
	cr_expect_gt(lost, 8 * index.size);
	free(index.bytes);
}

Test(stored_damage, damaged_group_costs_only_its_symbols_however_many_are_asked_for)
{
	struct blob index = index_of(put_many_symbols("a"));
	const char *name = memmem(index.bytes, index.size, "f1000", 6);
	uint32_t dso =
		open_with(index, index.size, (size_t)((const uint8_t *)name - index.bytes), 1);
	for (size_t pass = 0; pass < 2; pass++) {
		EXPECT_TEXT(in_dso(dso, TEXT_ADDR + MANY_STEP * 1000), "(bad-file)");
		EXPECT_TEXT(in_dso(dso, TEXT_ADDR + MANY_STEP * 2000), "f2000");
		EXPECT_MENTION(info_of(dso).problem, "is damaged");
		OK(symjet_preload(engine, &dso, 1));
	}
	// A call at the end of that group is not the first function of the next.
	uint64_t addr = TEXT_ADDR + MANY_STEP * 1000;
	while (!strcmp(in_dso(dso, addr), "(bad-file)"))
		addr++;
	EXPECT_TEXT(
		NAME(addr, .space = SYMJET_SPACE_OBJDUMP, .dso = dso, .flag = SYMJET_ADDR_RETURN),
		"(bad-file)");
	free(index.bytes);
}

Test(stored_damage, index_that_is_made_anew_serves_after_a_rescan)
{
	struct blob index = index_of(put_many_symbols("a"));
	const uint8_t *name = memmem(index.bytes, index.size, "f1000", 6);
	uint32_t dso = open_with(index, index.size, (size_t)(name - index.bytes), 1);
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + MANY_STEP * 1000), "(bad-file)");
	index_files("a");
	symjet_rescan(engine);
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + MANY_STEP * 1000), "f1000");
	free(index.bytes);
}

Test(stored_damage, index_that_is_cut_while_it_is_open_gives_misses)
{
	index_files(put_many_symbols("a"));
	uint32_t dso = open_from_store("aa11");
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "f0");
	cr_assert(!truncate(INDEX_PATH, 100));
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR + MANY_STEP * 1000), "(bad-file)");
}

Test(stored_damage, one_that_cannot_be_opened_hides_no_file)
{
	struct blob index = index_of(PUT_DWARF("a", .elf.build_id = "aa11"));
	EXPECT_MENTION(info_of(open_with(index, index.size, 8, 3)).problem, "version 2");
	EXPECT_MENTION(info_of(open_with(index, index.size - 1, 0, 0)).problem, "cut short");
	shell("cp a store/.build-id/aa/11");
	EXPECT_TEXT(chain_in_dso(open_from_store("aa11"), TEXT_ADDR + 0x18), SAMPLE_DEEPEST);
	free(index.bytes);
}
