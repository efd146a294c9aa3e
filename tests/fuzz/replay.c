// Stands in for libFuzzer: runs a target on each file of a directory, and on cuts of it.
#include <glob.h>

#include "fuzz/target.h"
#include "io/file.h"
#include "support/files.h"

enum {
	CUTS = 16
};

static void run(const struct blob *input, size_t size)
{
	// A copy of its own, so that a sanitizer sees where it ends.
	SJ_AUTO_FREE uint8_t *copy = malloc(SJ_MAX(size, 1));
	REQUIRE(copy);
	if (size)
		memcpy(copy, input->bytes, size);
	LLVMFuzzerTestOneInput(copy, size);
}

int main(int argc, char **argv)
{
	glob_t files;
	char pattern[SJ_PATH_MAX];
	REQUIRE(argc == 2 && !glob(sj_path(pattern, "%s/*", argv[1]), 0, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		fprintf(stderr, "%s\n", files.gl_pathv[i]);
		struct blob input = file_read(files.gl_pathv[i]);
		for (size_t cut = 0; cut <= CUTS; cut++)
			run(&input, input.size - input.size * cut / CUTS);
		free(input.bytes);
	}
	globfree(&files);
	return 0;
}
