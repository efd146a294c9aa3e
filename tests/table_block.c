// A symbol table is one block, whose bytes are all there is to it.
#include "index/table.h"
#include "support/harness.h"

SUITE(table_block);

#define CODE_SYMBOL(name, start, size) \
	{ \
		start, size, name, sizeof(name) - 1, SJ_SYMBOL_SIZED | SJ_SYMBOL_CODE, 0 \
	}

// A nested symbol makes a piece, and a far one a second zone.
static const struct sj_symbol symbols[] = {CODE_SYMBOL("outer", 0x1000, 0x100),
					   CODE_SYMBOL("inner", 0x1010, 0x10),
					   CODE_SYMBOL("far", BASE, 1)};

static const char *name_at(const struct sj_table *table, uint64_t addr)
{
	struct sj_hit hit;
	struct symjet_symbol symbol;
	return sj_table_find(table, addr, &hit) && sj_table_symbol(table, hit.symbol, &symbol)
		       ? symbol.name
		       : "";
}

Test(table_block, copy_answers_after_the_original_is_gone)
{
	struct sj_table table;
	OK(sj_table_init(&table, symbols, SJ_COUNT(symbols)));
	void *block = sj_large_alloc(table.bytes);
	cr_assert(block);
	SJ_AUTO(sj_table_deinit)
	struct sj_table copy = sj_table_of_block(memcpy(block, table.block, table.bytes));
	explicit_bzero(table.block, table.bytes);
	sj_table_deinit(&table);
	EXPECT_TEXT(name_at(&copy, 0x101f), "inner");
	EXPECT_TEXT(name_at(&copy, 0x1020), "outer");
	EXPECT_TEXT(name_at(&copy, 0x1100), "");
	EXPECT_TEXT(name_at(&copy, BASE), "far");
}

Test(table_block, names_of_every_length_are_copied_whole)
{
	char text[100], expected[sizeof text + 1] = "";
	struct sj_symbol named[sizeof text];
	for (uint32_t i = 0; i < sizeof text; i++) {
		text[i] = (char)('!' + i % 90);
		named[i] = (struct sj_symbol){0x1000 + i, 1, text, i + 1, SJ_SYMBOL_SIZED, 0};
	}
	SJ_AUTO(sj_table_deinit) struct sj_table table;
	OK(sj_table_init(&table, named, SJ_COUNT(named)));
	for (size_t i = 0; i < sizeof text; i++) {
		expected[i] = text[i];
		EXPECT_TEXT(name_at(&table, 0x1000 + i), expected);
	}
}

Test(table_block, bytes_do_not_depend_on_where_it_lies_or_what_was_there)
{
	for (size_t count = 0; count <= SJ_COUNT(symbols); count++) {
		SJ_AUTO(sj_table_deinit) struct sj_table first, second;
		OK(sj_table_init(&first, symbols, count));
		// The allocator hands this out again, unless a sanitizer holds it back.
		char *volatile used = sj_large_alloc(first.bytes);
		cr_assert(used);
		for (size_t i = 0; i < first.bytes; i++)
			used[i] = (char)~((const char *)first.block)[i];
		sj_large_free(used);
		OK(sj_table_init(&second, symbols, count));
		cr_assert_eq(first.bytes, second.bytes);
		cr_expect_arr_eq(first.block, second.block, first.bytes);
	}
}
