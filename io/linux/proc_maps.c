// A path runs to the end of its row, and may itself end in a blank or a CR. A copy of
// the file may have gained either, so the rows are judged together.
#include "io/linux/proc_maps.h"

#include <sys/sysmacros.h>

#include "base/limits.h"
#include "io/reader.h"

// What the rows show of one kind of ending.
struct ending {
	bool lacking; // some row does without it
	bool foreign; // some row has it where the kernel never writes it
};

struct parser {
	struct sj_proc_maps *maps;
	struct ending cr, blank;
};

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

// `row` has no newline, but had one if `is_finished`.
static void note_endings(struct parser *parser, struct sj_text row, bool is_finished,
			 const char *path)
{
	bool has_cr = sj_text_drop(&row, "\r"), has_blank = sj_is_blank(row.end[-1]);
	parser->cr.lacking |= !has_cr && is_finished;
	parser->cr.foreign |= has_cr && (!*path || *path == '[');
	parser->blank.lacking |= !has_blank;
	parser->blank.foreign |= has_blank && *path == '[';
}

static bool has_several_paths(const struct sj_proc_maps *maps)
{
	const char *first = NULL;
	SJ_EACH (mapping, &maps->mappings) {
		if (!*mapping->path)
			continue;
		if (first && strcmp(first, mapping->path) != 0)
			return true;
		first = mapping->path;
	}
	return false;
}

// Takes off the paths what copying the file has added to its rows.
static void trim_paths(const struct parser *parser)
{
	bool is_crlf = parser->cr.foreign || !parser->cr.lacking,
	     is_padded = parser->blank.foreign ||
			 (!parser->blank.lacking && has_several_paths(parser->maps));
	SJ_EACH (mapping, &parser->maps->mappings) {
		struct sj_text path = sj_text_of(mapping->path);
		if (is_padded)
			sj_text_trim(&path);
		else if (is_crlf)
			sj_text_drop(&path, "\r");
		*(char *)path.end = '\0'; // the arena's own copy
	}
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
	struct parser *parser = context;
	struct sj_proc_maps *maps = parser->maps;
	struct sj_mapping mapping;
	bool is_finished = sj_text_drop(&line, "\n");
	const struct sj_text row = line;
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
	note_endings(parser, row, is_finished, mapping.path);
	return SYMJET_OK;
}

enum symjet_result sj_proc_maps_read(const char *path, struct sj_proc_maps *maps)
{
	struct parser parser = {.maps = maps};
	SJ_TRY(sj_read_untrimmed_rows(
		path, "START-END PERMISSIONS OFFSET DEVICE INODE PATH, as in /proc/PID/maps",
		parse_row, &parser));
	trim_paths(&parser);
	return SYMJET_OK;
}
