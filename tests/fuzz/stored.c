// A stored index, in groups and then whole. The program is linked so that every checksum is 0,
// which the seeds' are too, or hardly any mutation would get past them.
#include "fuzz/target.h"
#include "support/chain_text.h"
#include "support/elf_writer.h"

enum {
	ROWS = 12
};

static void ask(struct symjet_engine *engine, uint32_t dso, char texts[ROWS][CHAIN_TEXT_MAX])
{
	for (size_t i = 0; i < ROWS; i++) {
		struct symjet_batch batch = {.space = SYMJET_SPACE_OBJDUMP,
					     .dso = dso,
					     .flag = i % 2 ? SYMJET_ADDR_RETURN : 0};
		// A span may resume a symbol that is not there.
		enum symjet_result result =
			chain_text(engine, batch, TEXT_ADDR + i * i * 8, true, texts[i]);
		if (result == SYMJET_NOT_FOUND)
			*texts[i] = '\0';
		else
			OK(result);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char first[ROWS][CHAIN_TEXT_MAX], second[ROWS][CHAIN_TEXT_MAX];
	MEMORY_FILE(file, data, size);
	ENGINE(engine, 0);
	uint32_t dso;
	OK(symjet_dso_open(engine, file.path, NULL, &dso));
	ask(engine, dso, first);
	OK(symjet_preload(engine, &dso, 1));
	OK(symjet_preload_lines(engine, &dso, 1));
	ask(engine, dso, second);
	for (size_t i = 0; i < ROWS; i++)
		REQUIRE(!strcmp(first[i], second[i]));

	// As a kernel, its symbols are read as a list.
	accepted(symjet_add_kernel(engine, &(struct symjet_kernel){sizeof(struct symjet_kernel),
								   .vmlinux = file.path}));
	return 0;
}
