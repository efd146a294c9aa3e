#include "bench/workloads/libraries.h"

#include <ftw.h>

#include "base/text.h"
#include "bench/harness/check.h"
#include "bench/harness/options.h"
#include "bench/workloads/random.h"

// Fewer, and a file is a plug-in's stub rather than a library.
#define MIN_FUNCTIONS 16

static SJ_VEC(char *) paths;
static size_t paths_tried;
static struct image *images;
static size_t image_count;

static int visit(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	const char *name = path + walk->base;
	if (type == FTW_F && S_ISREG(status->st_mode) &&
	    (sj_ends_with(name, ".so") || strstr(name, ".so."))) {
		char *copy = strdup(path);
		MUST_ALLOC(copy && sj_vec_push(&paths, copy));
	}
	return 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list_paths(void)
{
	SJ_AUTO_FREE char *root = realpath(options.libraries, NULL);
	if (!root || nftw(root, visit, 16, FTW_PHYS))
		err(1, "%s", options.libraries);
	sj_vec_sort(&paths, compare_paths);
	images = allocate(paths.count, sizeof *images);
}

static bool is_copy(const struct image *image)
{
	for (const struct image *other = images; other < image; other++)
		if (image->build_id.length && image->build_id.length == other->build_id.length &&
		    !memcmp(image->build_id.bytes, other->build_id.bytes, image->build_id.length))
			return true;
	return false;
}

static void try_path(const char *path)
{
	struct image *image = &images[image_count];
	if (image_read(image, IMAGE_USER, path) == SYMJET_OK && image->is_relocatable &&
	    image->functions.count >= MIN_FUNCTIONS && !is_copy(image)) {
		image_count++;
		return;
	}
	image_deinit(image);
	*image = (struct image){0};
}

const struct image *libraries_get(size_t *count)
{
	if (!images)
		list_paths();
	while (image_count < *count && paths_tried < paths.count)
		try_path(paths.at[scatter(paths_tried++, paths.count)]);
	if (!image_count)
		errx(1, "%s: holds no shared libraries", options.libraries);
	if (image_count < *count) {
		warnx("%s: only %zu libraries, not %zu", options.libraries, image_count, *count);
		*count = image_count;
	}
	return images;
}
