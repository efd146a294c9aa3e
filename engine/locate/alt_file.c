#include "engine/locate/alt_file.h"

#include "engine/locate/link_places.h"
#include "engine/locate/suppliers.h"

// Closes `*alt` unless it is the file that the link names.
static enum symjet_result judge(const struct sj_dwarf_link *link, enum symjet_result opened,
				struct sj_elf **alt)
{
	bool fits = false;
	if (!opened && *alt)
		opened = sj_is_alt_file(*alt, &link->id, &fits);
	if (!fits)
		sj_elf_close(alt);
	return sj_is_passing(opened) ? opened : SYMJET_OK;
}

static enum symjet_result try_paths(const struct sj_wanted *wanted, const struct sj_elf *dwarf,
				    const struct sj_dwarf_link *link, struct sj_elf **alt)
{
	struct sj_dwarf_places *places;
	SJ_TRY(sj_link_places_create(wanted, dwarf, NULL, &places));
	enum symjet_result result = SYMJET_OK;
	for (size_t i = 0; !result && !*alt; i++)
		if (!(result = places->open(places, link, i, alt)))
			result = judge(link, SYMJET_OK, alt);
	places->destroy(places);
	return sj_is_passing(result) ? result : SYMJET_OK;
}

enum symjet_result sj_find_alt_file(const struct sj_wanted *wanted, struct sj_elf *dwarf,
				    enum sj_deferral *deferral, struct sj_elf **alt,
				    bool *is_missing)
{
	const struct sj_stores *stores = wanted->stores;
	struct sj_dwarf_link link;
	enum symjet_result result = sj_alt_link_of(dwarf, &link);
	if (result != SYMJET_OK || !*link.path || !link.id.length)
		return sj_is_passing(result) ? result : SYMJET_OK;
	SJ_TRY(sj_dossiers_watch(stores->dossiers, wanted->watcher, SJ_IN_ALT_FILE, &link.id));
	for (enum sj_sort sort = SJ_SORT_MAIN; !*alt && sort < SJ_SORTS; sort++)
		SJ_TRY(judge(&link, sj_dossiers_open(stores->dossiers, &link.id, sort, true, alt),
			     alt));
	enum sj_deferral own = SJ_NOT_DEFERRED;
	if (!*alt && stores->supply)
		SJ_TRY(judge(&link, sj_ask_supply(stores, link.path, &link.id, true, &own, alt),
			     alt));
	if (!*alt)
		SJ_TRY(try_paths(wanted, dwarf, &link, alt));
	if (!*alt && stores->downloads && own != SJ_UNTIL_LATER)
		SJ_TRY(judge(&link, sj_download(stores->downloads, &link.id, true, link.path, alt),
			     alt));
	if ((*is_missing = !*alt))
		*deferral = SJ_MAX(*deferral, own);
	return SYMJET_OK;
}
