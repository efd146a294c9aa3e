#include "support/stored_harness.h"

#include <stdio.h>

#define FAR_DATA 0x500000000

static void note(void *context, const struct symjet_indexed *indexed)
{
	static const char *const words[] = {"written", "kept", "skipped", "failed"};
	const char **text = context;
	*text = format("%s%s%s %s", *text, **text ? ", " : "", words[indexed->outcome],
		       indexed->path);
}

const char *index_files_as(const char *hex, const char *path)
{
	const char *text = "";
	struct symjet_cache_options search = {.size = sizeof search, .threads = 1};
	OK(symjet_index(&(struct symjet_indexing){
		sizeof(struct symjet_indexing), "store", (const char *[]){path, NULL}, &search,
		hex ? build_id(hex) : NULL, note, .context = &text}));
	return text;
}

const char *index_files(const char *path)
{
	return index_files_as(NULL, path);
}

void use_store(void)
{
	RESTART(.debug_dirs = (const char *[]){"store", NULL});
}

uint32_t open_from_store(const char *hex)
{
	use_store();
	return open_id(hex);
}

const char *put_many_symbols(const char *name)
{
	static struct elf_symbol symbols[2 * MANY_SYMBOLS];
	static char names[MANY_SYMBOLS][8];
	struct elf_symbol *next = symbols;
	*next++ = (struct elf_symbol)OBJECT("low", 0x1000, 0x10);
	*next++ = (struct elf_symbol)OBJECT("far", FAR_DATA, 0x10);
	for (unsigned i = 0; i < MANY_SYMBOLS; i++) {
		uint64_t start = TEXT_ADDR + (uint64_t)i * MANY_STEP;
		snprintf(names[i], sizeof names[i], "f%u", i);
		// Some reach over many others, and so into the next group.
		uint64_t size = i % 300 == 1 ? 150 * MANY_STEP : MANY_STEP - i % 3 * 8;
		*next++ = (struct elf_symbol)FUNC(names[i], start, size);
		if (i % 7 == 3)
			*next++ = (struct elf_symbol)FUNC("nested", start + i % 2 * 8, 8);
	}
	return PUT_ELF(name, .build_id = "aa11", .symbols = symbols,
		       .sections = SECTIONS(DATA(".low", 0x1000, 0x10),
					    CODE(".text", TEXT_ADDR, 1 << 20),
					    DATA(".far", FAR_DATA, 0x10)));
}

uint64_t many_addr(struct rng *rng)
{
	if (rng_one_in(rng, 10))
		return (rng_one_in(rng, 2) ? 0x1000 : FAR_DATA) - 4 + rng_below(rng, 0x18);
	return TEXT_ADDR + 8 * rng_below(rng, (uint64_t)MANY_SYMBOLS * MANY_STEP / 8 + 4);
}
