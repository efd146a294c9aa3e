#include "engine/reading.h"

#include <stdio.h>

#include "io/elf/build_symbols.h"
#include "io/file.h"

void sj_reading_deinit(struct sj_reading *reading)
{
	sj_facts_destroy(reading->facts);
	sj_loaded_destroy(&reading->loaded);
}

static void blame_last_error(struct sj_reading *reading)
{
	snprintf(reading->problem, sizeof reading->problem, "%.*s", SJ_PROBLEM_MAX - 1,
		 symjet_last_error());
}

static enum symjet_result read_symbols(const struct sj_found *found, const char *section,
				       struct sj_reading *reading)
{
	SJ_AUTO_FREE struct sj_build_symbols read = {0};
	SJ_TRY(sj_elf_build_symbols(found->main, found->debug, section, &read));
	if (*read.problem)
		memcpy(reading->problem, read.problem, sizeof read.problem);
	SJ_TRY(sj_loaded_create(read.symbols.at, read.symbols.count, &reading->loaded));
	reading->loaded->stripped = read.stripped;
	return SYMJET_OK;
}

static enum symjet_result read_found(const struct sj_found *found, const struct sj_wanted *wanted,
				     struct sj_reading *reading)
{
	SJ_TRY(sj_facts_of_elf(found->main ? found->main : found->debug, wanted->identity.section,
			       &reading->facts));
	for (size_t i = 0; i < wanted->sighting_count && !reading->facts->has_offsets; i++) {
		const struct sj_sighting *seen = &wanted->sightings[i];
		if (!(seen->flags & SYMJET_MAP_DATA))
			sj_facts_infer_offsets(reading->facts, seen->pgoff, seen->length);
	}
	if (!found->main && !reading->facts->has_offsets)
		snprintf(reading->problem, sizeof reading->problem,
			 "only its debug file was found, which answers objdump addresses but not "
			 "file offsets");
	else if (found->main && !found->debug && !found->main->has_symtab)
		snprintf(reading->problem, sizeof reading->problem, "%s", found->problem);
	return wanted->headers_only ? SYMJET_OK
				    : read_symbols(found, wanted->identity.section, reading);
}

static bool has_changed(const struct sj_elf *elf)
{
	return elf && sj_file_unchanged(elf->fd, elf->name, elf->stamp) != SYMJET_OK;
}

static enum symjet_result read_once(const struct sj_search_paths *paths,
				    const struct sj_wanted *wanted, struct sj_reading *reading,
				    bool *is_torn)
{
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	SJ_TRY(sj_find_files(paths, wanted, &found));
	if (!found.main && !found.debug) {
		reading->failure = found.status;
		snprintf(reading->problem, sizeof reading->problem, "%s", found.problem);
		return SYMJET_OK;
	}
	enum symjet_result result = read_found(&found, wanted, reading);
	if (sj_is_passing(result))
		return result;
	// A file that is rewritten in place would lend one build's id to another's symbols.
	if ((*is_torn = has_changed(found.main) || has_changed(found.debug))) {
		sj_reading_deinit(reading);
		*reading = (struct sj_reading){0};
	} else if (result == SYMJET_OK) {
		return SYMJET_OK;
	}
	reading->failure = SYMJET_BAD_FILE;
	blame_last_error(reading);
	return SYMJET_OK;
}

enum symjet_result sj_read_dso(const struct sj_search_paths *paths, const struct sj_wanted *wanted,
			       struct sj_reading *reading)
{
	bool is_torn = false;
	SJ_TRY(read_once(paths, wanted, reading, &is_torn));
	if (!is_torn)
		return SYMJET_OK;
	*reading = (struct sj_reading){0};
	return read_once(paths, wanted, reading, &is_torn);
}
