#include "io/dwarf/links.h"

#include <stdio.h>

#include "base/build_id.h"
#include "io/dwarf/file.h"
#include "io/elf/elf.h"

enum symjet_result sj_follow_link(struct sj_linker linker, const struct sj_dwarf_link *link,
				  sj_link_check_fn *check, void *context)
{
	const char *why = "not found";
	for (size_t i = 0;; i++) {
		SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
		enum symjet_result result = linker.places->open(linker.places, link, i, &elf);
		if (result == SYMJET_NOT_FOUND)
			return sj_fail(result, "%s: %s", link->path, why);
		SJ_TRY(result);
		if (!elf)
			continue;
		bool fits = false;
		result = check(context, elf, &fits);
		if (sj_is_passing(result))
			return result;
		if (!result && fits)
			return linker.report
				       ? linker.report->report(linker.report->context, link, elf)
				       : SYMJET_OK;
		why = result ? "damaged" : "of another build";
	}
}

static struct symjet_build_id take_id(struct sj_cursor *cursor, uint64_t length)
{
	const char *bytes = sj_take(cursor, length);
	struct symjet_build_id id = {.length = bytes ? SJ_MIN(length, SYMJET_BUILD_ID_MAX) : 0};
	if (id.length)
		memcpy(id.bytes, bytes, id.length);
	return id;
}

// Reads the link in .debug_sup. A file and its alt file both have this section, with the same
// checksum, which serves as the id.
static enum symjet_result read_sup(struct sj_elf *elf, struct sj_dwarf_link *link)
{
	struct sj_section section;
	struct sj_cursor bytes;
	SJ_TRY(sj_section_named(elf, ".debug_sup", &section));
	SJ_TRY(sj_section_bytes(elf, &section, &bytes));
	sj_take(&bytes, 3); // the version, and whether this is the alt file
	link->path = sj_take_string(&bytes);
	link->id = take_id(&bytes, sj_take_uleb(&bytes));
	return SYMJET_OK;
}

enum symjet_result sj_alt_link_of(struct sj_elf *elf, struct sj_dwarf_link *link)
{
	*link = (struct sj_dwarf_link){.kind = SJ_LINK_ALT, .directory = ""};
	struct sj_section section;
	struct sj_cursor bytes;
	SJ_TRY(sj_section_named(elf, ".gnu_debugaltlink", &section));
	if (!section.index)
		return read_sup(elf, link);
	SJ_TRY(sj_section_bytes(elf, &section, &bytes));
	link->path = sj_take_string(&bytes);
	link->id = take_id(&bytes, sj_cursor_left(&bytes));
	return SYMJET_OK;
}

enum symjet_result sj_is_alt_file(struct sj_elf *elf, const struct symjet_build_id *id, bool *is)
{
	struct sj_dwarf_link own;
	SJ_TRY(read_sup(elf, &own));
	*is = !elf->stored && (sj_build_ids_equal(id, &elf->header.build_id) ||
			       (!*own.path && sj_build_ids_equal(id, &own.id)));
	return SYMJET_OK;
}

struct wanted_alt {
	struct sj_dwarf_link link;
	struct sj_dwarf_file *file;
};

static enum symjet_result check_alt(void *context, struct sj_elf *elf, bool *fits)
{
	struct wanted_alt *wanted = context;
	SJ_TRY(sj_is_alt_file(elf, &wanted->link.id, fits));
	return *fits ? sj_dwarf_file_open(elf, SJ_DWARF_ALT, NULL, &wanted->file->alt) : SYMJET_OK;
}

enum symjet_result sj_link_alt(struct sj_linker linker, struct sj_elf *elf,
			       struct sj_dwarf_file *file)
{
	struct wanted_alt wanted = {.file = file};
	SJ_TRY(sj_alt_link_of(elf, &wanted.link));
	if (!*wanted.link.path)
		return SYMJET_OK;
	enum symjet_result result =
		wanted.link.id.length
			? sj_follow_link(linker, &wanted.link, check_alt, &wanted)
			: sj_fail(SYMJET_NOT_FOUND, "%s: no id to check it by", wanted.link.path);
	if (result != SYMJET_NOT_FOUND)
		return result;
	snprintf(file->alt_problem, sizeof file->alt_problem, "%.*s", SJ_PROBLEM_MAX - 1,
		 symjet_last_error());
	return SYMJET_OK;
}
