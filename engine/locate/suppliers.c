#include "engine/locate/suppliers.h"

#include "engine/sync/errands.h"
#include "io/file.h"
#include "io/stored/head.h"

enum symjet_result sj_try_handed(const struct sj_wanted *wanted, struct sj_candidates *candidates,
				 const struct symjet_build_id *id, bool *has_any)
{
	struct sj_dossiers *dossiers = wanted->stores->dossiers;
	bool is_gnu = id->length && sj_id_kind(id) == SJ_GNU_ID;
	SJ_TRY(sj_dossiers_watch(dossiers, wanted->watcher, is_gnu ? SJ_IN_BUILD_ID : SJ_IN_ALIAS,
				 id));
	for (enum sj_sort sort = 0; sort < SJ_SORTS; sort++) {
		struct sj_elf *elf = NULL;
		enum symjet_result opened = sj_dossiers_open(
			dossiers, id, sort, !wanted->headers_only && !wanted->report, &elf);
		if (opened == SYMJET_NOT_FOUND)
			continue;
		*has_any = true;
		SJ_TRY(sj_consider(candidates, SJ_HANDED_NAME, opened, elf,
				   is_gnu ? SJ_BY_BUILD_ID : SJ_VOUCHED_FOR));
	}
	return SYMJET_OK;
}

enum symjet_result sj_ask_supply(const struct sj_stores *stores, const char *path,
				 const struct symjet_build_id *id, bool debug,
				 enum sj_deferral *deferral, struct sj_elf **elf)
{
	sj_errands_step_aside();
	int fd = stores->supply(stores->supply_context, path, id, debug);
	sj_errands_step_back();
	if (fd == SYMJET_SUPPLY_LATER)
		*deferral = SJ_MAX(*deferral, SJ_UNTIL_LATER);
	if (fd == SYMJET_SUPPLY_AGAIN)
		*deferral = SJ_UNTIL_NEXT_USE;
	return fd < 0 ? SYMJET_NOT_FOUND : sj_elf_from_fd(SJ_SUPPLY_NAME, fd, elf);
}

enum symjet_result sj_try_supply(const struct sj_wanted *wanted, struct sj_candidates *candidates,
				 bool debug)
{
	const struct sj_claim *claim = wanted->claim;
	const struct symjet_build_id *alias = sj_claim_alias(claim);
	enum sj_deferral deferral = SJ_NOT_DEFERRED;
	struct sj_elf *elf = NULL;
	enum symjet_result opened = sj_ask_supply(
		wanted->stores, claim->kind == SYMJET_DSO_VDSO ? claim->name : claim->path,
		alias ? alias : &candidates->id, debug, &deferral, &elf);
	if (!deferral)
		return sj_consider(candidates, SJ_SUPPLY_NAME, opened, elf, SJ_VOUCHED_FOR);
	candidates->found->deferral = SJ_MAX(candidates->found->deferral, deferral);
	sj_reject(candidates, SJ_SUPPLY_NAME, SYMJET_PENDING,
		  deferral == SJ_UNTIL_LATER ? "it will come later" : "it is to be asked again");
	return SYMJET_OK;
}

enum symjet_result sj_try_given_layout(const struct sj_wanted *wanted,
				       struct sj_candidates *candidates)
{
	struct sj_found *found = candidates->found;
	const struct symjet_build_id *alias = sj_claim_alias(wanted->claim);
	if (found->main || !found->debug || found->layout.count || wanted->want ||
	    wanted->claim->kind == SYMJET_DSO_MODULE)
		return SYMJET_OK;
	SJ_AUTO_FREE sj_segments given = {0};
	SJ_TRY(sj_dossiers_layout(wanted->stores->dossiers, alias ? alias : &candidates->id,
				  &given));
	enum symjet_result result =
		given.count ? sj_segments_compare(given.at, given.count, found->debug) : SYMJET_OK;
	if (sj_is_passing(result))
		return result;
	if (result != SYMJET_OK) {
		sj_reject(candidates, "the layout given", SYMJET_WRONG_BUILD, symjet_last_error());
		found->refused_layout = true;
		return SYMJET_OK;
	}
	found->layout = given;
	given.at = NULL;
	return SYMJET_OK;
}

static enum symjet_result try_download(const struct sj_wanted *wanted,
				       struct sj_candidates *candidates, bool debug)
{
	struct symjet_build_id id = sj_build_id_unpadded(&candidates->id);
	struct sj_elf *elf = NULL;
	enum symjet_result opened =
		sj_download(wanted->stores->downloads, &id, debug, wanted->claim->name, &elf);
	char place[SJ_PATH_MAX];
	sj_path(place, "%s", elf ? elf->name : debug ? "debuginfod" : "debuginfod's executable");
	SJ_TRY(sj_consider(candidates, place, opened, elf, SJ_BY_BUILD_ID));
	return sj_try_given_layout(wanted, candidates);
}

// An index that lacks only some lines is not worth a download.
static bool lacks_debug_file(const struct sj_wanted *wanted, const struct sj_found *found)
{
	const struct sj_elf *main = found->main;
	bool has_index =
		found->saw_index || (main && main->stored && main->stored->head.unit_count);
	return !found->debug && !sj_has_what_is_wanted(wanted->want, main) &&
	       !(has_index && wanted->want == SJ_WANTS_LINES);
}

// Whether the executable is wanted besides a debug file. Nothing tells yet whether a DSO that
// has no map will be asked by offsets.
static enum symjet_result lacks_executable(const struct sj_wanted *wanted, struct sj_found *found,
					   bool *lacks)
{
	*lacks = false;
	if (wanted->want || wanted->claim->kind == SYMJET_DSO_MODULE)
		return SYMJET_OK;
	struct sj_layout layout;
	struct sj_inferred_layout inferred;
	enum symjet_result result = sj_found_layout(found, wanted->claim->section, &layout);
	if (result != SYMJET_OK)
		return sj_is_passing(result) ? result : SYMJET_OK;
	const struct sj_layout *placing = sj_layout_of_map(&layout, wanted->hints.code, &inferred);
	*lacks = !placing || (!placing->has_offsets && wanted->hints.needs_offsets);
	found->skipped_executable = !*lacks && !placing->has_offsets;
	sj_layout_deinit(&layout);
	return SYMJET_OK;
}

enum symjet_result sj_try_debuginfod(const struct sj_wanted *wanted,
				     struct sj_candidates *candidates)
{
	struct sj_found *found = candidates->found;
	if (!wanted->stores->downloads || !candidates->id.length ||
	    found->deferral == SJ_UNTIL_LATER)
		return SYMJET_OK;
	if (!wanted->headers_only && lacks_debug_file(wanted, found))
		SJ_TRY(try_download(wanted, candidates, true));
	bool lacks = !found->main && !found->saw_index;
	if (!found->main && found->debug && !wanted->needs_code)
		SJ_TRY(lacks_executable(wanted, found, &lacks));
	if (lacks)
		SJ_TRY(try_download(wanted, candidates, false));
	// For headers alone the executable comes first, since it is far smaller.
	return wanted->headers_only && !wanted->needs_code && !found->main && !found->debug
		       ? try_download(wanted, candidates, true)
		       : SYMJET_OK;
}
