#include "engine/locate/candidates.h"

#include <stdio.h>

#include "engine/locate/alias.h"
#include "io/file.h"
#include "io/inflate.h"
#include "io/stored/head.h"

void sj_found_deinit(struct sj_found *found)
{
	sj_elf_close(&found->main);
	sj_elf_close(&found->debug);
	free(found->layout.at);
	found->layout = (sj_segments){0};
}

enum symjet_result sj_found_layout(const struct sj_found *found, const char *section,
				   struct sj_layout *layout)
{
	return found->layout.count
		       ? sj_layout_init_given(layout, found->debug, &found->layout)
		       : sj_layout_init(layout, found->main ? found->main : found->debug, section);
}

// The index, if it alone can serve; else NULL. A main file can add to an index only its own symbol
// table, or the names of its PLT stubs.
struct sj_elf *sj_found_index(const struct sj_found *found)
{
	struct sj_elf *main = found->main, *index = found->debug ? found->debug : main;
	if (!index || !index->stored)
		return NULL;
	if (!main || (main->stored && main->stored->digest == index->stored->digest))
		return index;
	return main->has_symtab || index->is_debug ? NULL : index;
}

bool sj_has_what_is_wanted(enum sj_want want, const struct sj_elf *elf)
{
	if (!elf || want == SJ_WANTS_SYMBOLS)
		return elf && elf->has_symtab;
	if (want == SJ_WANTS_RULES)
		return !elf->stored && (elf->has_debug_frame || elf->has_dwarf);
	if (elf->stored && want != SJ_WANTS_LINES)
		return want == SJ_WANTS_ANY_LINES && elf->stored->head.unit_count;
	return elf->has_dwarf;
}

enum symjet_result sj_found_unchanged(const struct sj_found *found)
{
	const struct sj_elf *files[] = {found->main, found->debug};
	for (size_t i = 0; i < SJ_COUNT(files); i++)
		if (files[i])
			SJ_TRY(sj_file_unchanged(files[i]->fd, files[i]->name, files[i]->stamp));
	return SYMJET_OK;
}

static void report(const struct sj_candidates *candidates, const char *path,
		   enum symjet_status status, const char *finding)
{
	if (candidates->report)
		candidates->report(candidates->report_context,
				   &(struct symjet_place){path, status, finding});
}

static int weight_of(enum symjet_status status)
{
	return status == SYMJET_WRONG_BUILD ? 3
	       : status == SYMJET_BAD_FILE  ? 2
					    : status == SYMJET_NO_FILE;
}

void sj_reject(struct sj_candidates *candidates, const char *path, enum symjet_status status,
	       const char *why)
{
	struct sj_found *found = candidates->found;
	report(candidates, path, status, why);
	if (candidates->is_hunch || weight_of(status) <= weight_of(found->status))
		return;
	found->status = status;
	snprintf(found->problem, sizeof found->problem, "%.150s: %.100s", path, why);
}

static const char *objection_to_path(const struct sj_claim *claim, const struct sj_elf *elf,
				     const struct sj_stamp *stamp)
{
	switch (claim->standing) {
	case SJ_UNSEEN:
		if (!claim->inode || sj_claim_root(claim))
			return NULL;
		uint32_t generation = claim->generation ? sj_file_generation(elf->fd) : 0;
		if (stamp->inode == claim->inode &&
		    (!generation || generation == claim->generation))
			return NULL;
		// fall through
	case SJ_OTHER_INODE:
		return "not the file that was mapped: its inode differs";
	case SJ_FOREIGN:
		return "mapped on another machine, and without a build-id to check this file by";
	case SJ_PLAUSIBLE:
	case SJ_PROVEN:
	case SJ_CHANGED:
		return "changed since it was mapped";
	default:
		return "replaced since it was mapped";
	}
}

// Whether this is still the file that the claim's stamp is of. After `cp -p` only the ctime may
// differ, but it also moves on a harmless chmod, rename, or new or removed link.
static bool is_believed_file(const struct sj_claim *claim, const struct sj_elf *elf,
			     const struct sj_stamp *stamp, enum sj_proof proof)
{
	if (!sj_stamps_agree(&claim->stamp, stamp))
		return false;
	if (claim->stamp.ctime == stamp->ctime)
		return true;
	return sj_build_ids_equal(&claim->stamped_id, &elf->header.build_id) &&
	       (claim->stamped_id.length || proof == SJ_BY_MAP ||
		claim->stamp.links != stamp->links);
}

static bool goes_by_stamp(enum sj_proof proof)
{
	return proof == SJ_BY_STAMP || proof == SJ_BY_MAP;
}

static enum symjet_result check_crc(const struct sj_candidates *candidates,
				    const struct sj_elf *elf, const char **why)
{
	uint32_t crc;
	SJ_TRY(sj_file_crc(elf->fd, elf->name, elf->file_size, &crc));
	*why = crc == candidates->crc ? NULL : "another build: the debuglink's CRC differs";
	return SYMJET_OK;
}

// A file that does not show the alias may still be tied, by its GNU build-id or a debuglink's CRC,
// to a file that the search has accepted.
static enum symjet_result check_alias(const struct sj_candidates *candidates, struct sj_elf *elf,
				      enum sj_proof proof, const char **why)
{
	const struct symjet_build_id *alias = &candidates->claim->build_id;
	const struct sj_elf *debug = candidates->found->debug;
	struct symjet_build_id own = sj_gnu_id(&elf->header.build_id, alias),
			       known = candidates->id.length || !debug
					       ? candidates->id
					       : sj_gnu_id(&debug->header.build_id, alias);
	enum sj_verdict verdict;
	SJ_TRY(sj_judge_by_alias(alias, elf, proof == SJ_VOUCHED_FOR, &verdict));
	if (verdict != SJ_OTHER && own.length && known.length)
		verdict = sj_build_ids_equal(&own, &known) ? SJ_SAME_BUILD : SJ_OTHER;
	if (verdict == SJ_CANNOT_TELL && proof == SJ_BY_CRC)
		return check_crc(candidates, elf, why);
	if (verdict != SJ_SAME_BUILD)
		*why = verdict == SJ_OTHER ? "another build" : "nothing in it shows that id";
	return SYMJET_OK;
}

// Sets `*why` if the file is not the one wanted.
static enum symjet_result check(const struct sj_candidates *candidates, struct sj_elf *elf,
				enum sj_proof proof, const char **why)
{
	const struct sj_claim *claim = candidates->claim;
	const struct sj_elf_header *header = &elf->header;
	bool goes_by_id = candidates->id.length && (header->build_id.length || proof != SJ_BY_CRC);
	struct sj_stamp stamp = {0};
	if (goes_by_stamp(proof) || proof == SJ_BY_STANDING)
		SJ_TRY(sj_stamp_of(elf->fd, elf->name, &stamp));
	if (claim->kind == SYMJET_DSO_VDSO &&
	    (header->elf_class != claim->elf_class ||
	     (claim->machine && header->machine != claim->machine))) {
		*why = "for another kind of process";
	} else if (elf->stored && strcmp(claim->section, ".text") != 0) {
		*why = "an index, which has only the .text of a module";
	} else if (sj_claim_alias(claim)) {
		return check_alias(candidates, elf, proof, why);
	} else if (goes_by_id && !sj_build_id_matches(&candidates->id, &header->build_id)) {
		*why = "another build";
	} else if (goes_by_stamp(proof)) {
		*why = is_believed_file(claim, elf, &stamp, proof) ? NULL
								   : "changed since it was mapped";
	} else if (goes_by_id) {
		*why = NULL;
	} else if (proof == SJ_BY_BUILD_ID) {
		*why = "no build-id to check it by";
	} else if (proof == SJ_BY_STANDING) {
		*why = objection_to_path(claim, elf, &stamp);
	} else if (proof == SJ_BY_CRC) {
		return check_crc(candidates, elf, why);
	}
	return SYMJET_OK;
}

// patchelf keeps the build-id, and moves the code.
static enum symjet_result check_fit(const struct sj_candidates *candidates, struct sj_elf *elf,
				    bool *fits)
{
	struct sj_layout layout;
	SJ_TRY(sj_layout_init(&layout, elf, candidates->claim->section));
	*fits = sj_layout_fits(&layout, candidates->code);
	sj_layout_deinit(&layout);
	return SYMJET_OK;
}

static const char *finding_of(const struct sj_elf *elf, bool is_main)
{
	if (elf->stored)
		return elf->has_symtab ? "its index" : "its index, of a stripped file";
	if (!is_main)
		return "its debug file, with a full symbol table";
	return elf->has_symtab ? "the file, with a full symbol table" : "the file, stripped";
}

static bool goes_by_an_id(const struct sj_candidates *candidates)
{
	return candidates->id.length || candidates->claim->build_id.length;
}

// A file that does not fit the map is the main file only until one that fits is found. It can then
// serve as the debug file, unless only its path tied it to this build.
static void take_main(struct sj_candidates *candidates, const char *path, struct sj_elf **elf,
		      bool fits)
{
	struct sj_found *found = candidates->found;
	if (sj_has_what_is_wanted(candidates->want, found->main) && !found->debug &&
	    goes_by_an_id(candidates))
		found->debug = SJ_TAKE(found->main);
	sj_elf_close(&found->main);
	found->layout.count = 0;
	found->main = SJ_TAKE(*elf);
	candidates->main_fits = fits;
	if (fits)
		candidates->id =
			sj_gnu_id(&found->main->header.build_id, sj_claim_alias(candidates->claim));
	if (fits)
		report(candidates, path, SYMJET_RESOLVED, finding_of(found->main, true));
	else
		sj_reject(candidates, path, SYMJET_WRONG_BUILD,
			  "its code does not lie where the map has it");
}

enum symjet_result sj_consider(struct sj_candidates *candidates, const char *path,
			       enum symjet_result opened, struct sj_elf *elf, enum sj_proof proof)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *candidate = elf;
	struct sj_found *found = candidates->found;
	const char *why = NULL;
	if (opened == SYMJET_OK)
		opened = check(candidates, candidate, proof, &why);
	bool may_be_main = !opened && !why && !candidate->is_debug && !candidates->main_fits,
	     is_proven = goes_by_stamp(proof) && candidates->claim->standing == SJ_PROVEN,
	     fits = is_proven;
	if (may_be_main && !is_proven)
		opened = check_fit(candidates, candidate, &fits);
	if (sj_is_passing(opened))
		return opened;

	if (opened == SYMJET_NOT_FOUND) {
		report(candidates, path, SYMJET_NO_FILE, "not there");
	} else if (opened != SYMJET_OK) {
		const char *cause = strstr(symjet_last_error(), ": ");
		sj_reject(candidates, path,
			  opened == SYMJET_IO_ERROR ? SYMJET_NO_FILE : SYMJET_BAD_FILE,
			  cause ? cause + 2 : symjet_last_error());
	} else if (why) {
		sj_reject(candidates, path, SYMJET_WRONG_BUILD, why);
	} else if (may_be_main && (fits || !found->main)) {
		take_main(candidates, path, &candidate, fits);
		found->is_proven = is_proven;
	} else if (!found->debug && sj_has_what_is_wanted(candidates->want, candidate) &&
		   (!may_be_main || goes_by_an_id(candidates))) {
		report(candidates, path, SYMJET_RESOLVED, finding_of(candidate, false));
		found->debug = SJ_TAKE(candidate);
	} else {
		found->saw_index |= candidate->stored && candidate->stored->head.unit_count;
		report(candidates, path, SYMJET_NO_SYMBOL, "the right build, with no more symbols");
		if (found->main && found->main->stored && !candidate->stored &&
		    !candidate->is_debug && !candidates->behind_index)
			candidates->behind_index = SJ_TAKE(candidate);
	}
	return SYMJET_OK;
}
