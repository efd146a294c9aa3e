#include "io/linux/proc_maps.h"

#include <sys/sysmacros.h>

#include "base/limits.h"
#include "io/file.h"
#include "io/reader.h"

void sj_proc_maps_deinit(struct sj_proc_maps *maps)
{
	free(maps->mappings.at);
	sj_arena_deinit(&maps->paths);
}

// The kernel writes a newline in a path as \012, and escapes nothing else.
static const char *copy_path(struct sj_arena *arena, struct sj_text path)
{
	char *copy = sj_arena_alloc(arena, sj_text_length(path) + 1), *at = copy;
	if (!copy)
		return NULL;
	while (path.at < path.end)
		*at++ = sj_text_take(&path, "\\012") ? (char)'\n' : *path.at++;
	*at = '\0';
	return copy;
}

static bool parse_device(struct sj_text text, uint64_t *device)
{
	uint64_t major, minor;
	if (!sj_text_hex(&text, &major) || !sj_text_take(&text, ":") || !sj_text_hex(&text, &minor))
		return false;
	*device = makedev((unsigned)major, (unsigned)minor);
	return true;
}

static enum symjet_result parse_row(void *context, struct sj_text line)
{
	struct sj_proc_maps *maps = context;
	struct sj_mapping mapping;
	sj_text_drop(&line, "\n");
	struct sj_text range = sj_text_word(&line);
	if (range.end[-1] == ':' && maps->mappings.count) // a detail of smaps
		return SYMJET_OK;
	struct sj_text access = sj_text_word(&line), pgoff = sj_text_word(&line),
		       device = sj_text_word(&line), inode = sj_text_word(&line);
	if (!sj_text_hex(&range, &mapping.start) || !sj_text_take(&range, "-") ||
	    !sj_text_hex(&range, &mapping.end) || range.at < range.end ||
	    mapping.end <= mapping.start || sj_text_length(access) != 4 ||
	    !sj_text_hex(&pgoff, &mapping.pgoff) || pgoff.at < pgoff.end ||
	    !parse_device(device, &mapping.device) || !sj_text_decimal(&inode, &mapping.inode) ||
	    inode.at < inode.end)
		return SYMJET_BAD_DATA;
	if (maps->mappings.count == SJ_MAX_MAPS || maps->paths.bytes > SJ_MAX_NAME_BYTES)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu maps or %zu MiB of paths",
			       SJ_MAX_MAPS, SJ_MAX_NAME_BYTES / SJ_MIB);
	mapping.executable = (access.at[2] | 0x20) == 'x';
	SJ_TRY_ALLOC((mapping.path = copy_path(&maps->paths, line)) &&
		     sj_vec_push(&maps->mappings, mapping));
	return SYMJET_OK;
}

enum symjet_result sj_proc_maps_read(const char *path, struct sj_proc_maps *maps)
{
	return sj_read_untrimmed_rows(
		path, "START-END PERMISSIONS OFFSET DEVICE INODE PATH, as in /proc/PID/maps",
		parse_row, maps);
}

enum symjet_result sj_proc_maps_trim(struct sj_proc_maps *maps, const char *root)
{
	SJ_EACH (mapping, &maps->mappings) {
		struct sj_text path = sj_text_of(mapping->path);
		while (path.at < path.end && sj_is_blank(path.end[-1])) {
			struct stat status;
			enum symjet_result result = sj_stat_in(root, mapping->path, &status);
			if (sj_is_passing(result))
				return result;
			if (result == SYMJET_OK)
				break;
			// Drop a CR first and look again, since the real name may end in a blank
			// before it.
			if (!sj_text_drop(&path, "\r"))
				sj_text_trim(&path);
			*(char *)path.end = '\0'; // the arena's own copy
		}
	}
	return SYMJET_OK;
}
