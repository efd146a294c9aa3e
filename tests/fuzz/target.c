#include "fuzz/target.h"

#include <sys/mman.h>

#include "io/file.h"
#include "support/files.h"

bool accepted(enum symjet_result result)
{
	if (result != SYMJET_BAD_DATA && result != SYMJET_TOO_LARGE && result != SYMJET_INVALID)
		OK(result);
	REQUIRE(result == SYMJET_OK || *symjet_last_error());
	return result == SYMJET_OK;
}

struct memory_file memory_file_create(const void *data, size_t size)
{
	struct memory_file file = {.fd = memfd_create("input", MFD_CLOEXEC)};
	REQUIRE(file.fd >= 0);
	OK(sj_write_all(file.fd, "input", data, size));
	REQUIRE(!lseek(file.fd, 0, SEEK_SET));
	snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
	return file;
}

void memory_file_destroy(struct memory_file *file)
{
	REQUIRE(!close(file->fd));
}

static char *root;

static void remove_root(void)
{
	temp_dir_destroy(root);
}

const char *scratch_root(void)
{
	if (!root) {
		root = temp_dir_create();
		atexit(remove_root);
	}
	return root;
}

struct symjet_engine *confined_engine(struct symjet_options options)
{
	struct symjet_engine *engine;
	options.size = sizeof options;
	options.symfs = scratch_root();
	options.threads = 1;
	OK(symjet_engine_create(&options, &engine));
	return engine;
}

void engine_destroy(struct symjet_engine **engine)
{
	symjet_engine_destroy(*engine);
}
