#include "io/elf/versions.h"

#include "io/elf/sections.h"

enum {
	MOST_VERSIONS = 1 << 15, // their numbers have 15 bits
	LONGEST_VERSION = 1024,
};

// .gnu.version_d and .gnu.version_r are chains of entries, each with a chain of names.
// Links are distances, and both classes have the same layout.
struct layout {
	uint32_t type;
	size_t first_name, next_entry; // fields of an entry
	size_t string, next_name;      // fields of a name
};

static const struct layout layouts[] = {
	{SHT_GNU_verdef, offsetof(Elf64_Verdef, vd_aux), offsetof(Elf64_Verdef, vd_next),
	 offsetof(Elf64_Verdaux, vda_name), offsetof(Elf64_Verdaux, vda_next)},
	{SHT_GNU_verneed, offsetof(Elf64_Verneed, vn_aux), offsetof(Elf64_Verneed, vn_next),
	 offsetof(Elf64_Vernaux, vna_name), offsetof(Elf64_Vernaux, vna_next)},
};

// 0 past the end.
static uint32_t field(struct sj_cursor item, size_t offset)
{
	sj_take(&item, offset);
	return sj_take_u32(&item);
}

// Moves along a link. False at the chain's end.
static bool follow(struct sj_cursor *item, size_t link)
{
	uint32_t distance = field(*item, link);
	return distance && sj_take(item, distance);
}

static const char *string_at(struct sj_cursor strings, uint32_t offset)
{
	sj_take(&strings, offset);
	strings.end = strings.at + SJ_MIN(sj_cursor_left(&strings), LONGEST_VERSION);
	return sj_take_string(&strings);
}

static enum symjet_result read_chain(struct sj_elf *elf, const struct layout *layout,
				     sj_versions *versions)
{
	struct sj_section section, linked;
	struct sj_cursor entry, strings;
	SJ_TRY(sj_section_of_type(elf, layout->type, &section));
	SJ_TRY(sj_section_at(elf, section.header.sh_link, &linked));
	SJ_TRY(sj_section_bytes(elf, &section, &entry));
	SJ_TRY(sj_section_bytes(elf, &linked, &strings));
	do {
		struct sj_cursor name = entry;
		for (size_t link = layout->first_name;
		     versions->count < MOST_VERSIONS && follow(&name, link);
		     link = layout->next_name)
			SJ_TRY_ALLOC(sj_vec_push(versions,
						 string_at(strings, field(name, layout->string))));
	} while (follow(&entry, layout->next_entry));
	return SYMJET_OK;
}

static int compare_versions(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

enum symjet_result sj_versions_read(struct sj_elf *elf, sj_versions *versions)
{
	for (size_t i = 0; i < SJ_COUNT(layouts); i++) {
		enum symjet_result result = read_chain(elf, &layouts[i], versions);
		if (sj_is_passing(result))
			return result;
	}
	sj_vec_sort(versions, compare_versions);
	return SYMJET_OK;
}

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// A plain word after @@, or one such as GLIBC_PRIVATE or V2 after @. Names that
// Microsoft's scheme mangles have the first form too, but begin with '?'.
static bool looks_versioned(const char *name, const char *mark, const char *version)
{
	if (*name == '?' || memchr(name, '@', (size_t)(mark - name)) ||
	    version[strspn(version, CAPITALS "abcdefghijklmnopqrstuvwxyz0123456789_.")])
		return false;
	return mark[1] == '@' || (strchr(CAPITALS, *version) && strpbrk(version, "0123456789_"));
}

void sj_versions_strip(const sj_versions *versions, struct sj_symbol *symbol)
{
	const char *name = symbol->name, *mark = memrchr(name, '@', symbol->length);
	if (!mark || !mark[1])
		return;
	const char *version = mark + 1;
	if (mark > name && mark[-1] == '@')
		mark--;
	bool is_listed = versions->count && bsearch(&version, versions->at, versions->count,
						    sizeof *versions->at, compare_versions);
	// A program lists no version for a global symbol that it does not export.
	bool may_be_unlisted = !versions->count || symbol->flags & SJ_SYMBOL_GLOBAL;
	if (mark > name && (is_listed || (may_be_unlisted && looks_versioned(name, mark, version))))
		symbol->length = (uint32_t)(mark - name);
}
