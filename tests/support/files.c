#include "support/files.h"

#include <errno.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#include "support/require.h"

char *temp_dir_create(void)
{
	const char *parent = getenv("TMPDIR");
	char *pattern;
	REQUIRE(asprintf(&pattern, "%s/symjet-test-XXXXXX", parent ? parent : "/tmp") > 0);
	REQUIRE(mkdtemp(pattern));
	char *path = realpath(pattern, NULL);
	REQUIRE(path);
	free(pattern);
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void temp_dir_destroy(char *path)
{
	REQUIRE(!nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT));
	free(path);
}

void file_make_parents(const char *path)
{
	char *copy = strdup(path);
	REQUIRE(copy);
	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		REQUIRE(!mkdir(copy, 0755) || errno == EEXIST);
	}
	free(copy);
}

void file_write(const char *path, const char *mode, const void *data, size_t size)
{
	file_make_parents(path);
	FILE *file = fopen(path, mode);
	REQUIRE(file && fwrite(data, 1, size, file) == size && !fclose(file));
}

struct blob file_read(const char *path)
{
	struct blob blob = {0};
	char buffer[4096];
	FILE *file = fopen(path, "r");
	REQUIRE(file);
	for (size_t count = 1; count;) {
		count = fread(buffer, 1, sizeof buffer, file);
		blob_append(&blob, buffer, count);
	}
	REQUIRE(!ferror(file) && !fclose(file));
	return blob;
}
