// Usage: seeds DIRECTORY
#include "fuzz/seeds.h"

#include <string.h>

#include "io/file.h"
#include "support/files.h"
#include "support/require.h"

static const char *directory;

void seed(const char *target, const char *name, struct blob contents)
{
	char path[SJ_PATH_MAX];
	file_write(sj_path(path, "%s/%s/%s", directory, target, name), "w", contents.bytes,
		   contents.size);
	free(contents.bytes);
}

void seed_text(const char *target, const char *name, const char *text)
{
	struct blob blob = {0};
	blob_append(&blob, text, strlen(text));
	seed(target, name, blob);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	directory = argv[1];
	write_dwarf_seeds();
	write_elf_seeds();
	write_findings();
	write_go_seeds();
	write_perf_seeds();
	write_pprof_seeds();
	write_stored_seeds();
	write_unwind_seeds();
	write_text_seeds();
	return 0;
}
