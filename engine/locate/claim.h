// A claim is all that is known of a mapped file, settled when it is mapped. Maps whose claims are
// alike share one DSO, and the search for that DSO's files rests on the claim alone.
#pragma once

#include "base/build_id.h"
#include "engine/locate/layout.h"
#include "engine/locate/look.h"

// Whether the file that was seen at the claim's path is the file that was mapped.
enum sj_standing {
	SJ_UNSEEN,    // none was there. One that turns up must have the build-id, or the inode
	SJ_PLAUSIBLE, // nothing speaks against it
	SJ_PROVEN,    // it is the very one
	// From here on it serves only if it has the build-id, and after the stores.
	SJ_OTHER_BUILD,
	SJ_OTHER_INODE,
	SJ_CHANGED,  // since it was mapped
	SJ_REPLACED, // says the caller, or a collected directory
	SJ_DELETED,
	SJ_MISSING, // at a known date after it was mapped, so one that turns up is another
	SJ_FOREIGN, // it was mapped on another machine, and nothing shows that this is a copy
};

static inline bool sj_is_believed(enum sj_standing standing)
{
	return standing == SJ_PLAUSIBLE || standing == SJ_PROVEN;
}

// No string is NULL; one that does not apply is "".
struct sj_claim {
	enum symjet_dso_kind kind;
	const char *name;    // as users see it
	const char *path;    // for a vDSO, the image that the caller gave
	const char *symfs;   // where the machine's root is, if not here
	const char *section; // the one that counts, if the file is relocatable
	// Another path at which this build was mapped before. If `is_explicit`, another file that
	// the caller gives as one of this build.
	const char *copy;
	struct symjet_build_id build_id;
	enum sj_standing standing;
	struct sj_stamp stamp; // these two of the file that is believed
	struct symjet_build_id stamped_id;
	struct sj_shape code; // of the map, if that is executable
	uint64_t inode;       // these two as recorded, where there is no build-id
	uint32_t generation;
	uint16_t machine; // these two as far as known; a vDSO must match them
	uint8_t elf_class;
	bool is_explicit;   // the caller named the file itself, outside symfs
	bool is_anonymous;  // its maps came without the build-id
	bool is_at_hand;    // a file with the build-id was seen at `path`
	bool has_host_vdso; // the process ran on this machine's kernel
	bool is_live;       // for a vDSO: the process's memory may serve
};

// An empty one.
struct sj_claim sj_claim_of(enum symjet_dso_kind kind, const char *name, const char *symfs);

uint64_t sj_claim_hash(const struct sj_claim *claim);
// Equal but for `code`.
bool sj_claims_alike(const struct sj_claim *a, const struct sj_claim *b);

// Whether anything but its path tells this file from others.
static inline bool sj_claim_identifies(const struct sj_claim *claim)
{
	return claim->build_id.length || sj_is_believed(claim->standing);
}

// Its id, if that is no GNU build-id; else NULL.
static inline const struct symjet_build_id *sj_claim_alias(const struct sj_claim *claim)
{
	return sj_id_kind(&claim->build_id) == SJ_GNU_ID ? NULL : &claim->build_id;
}

// Whether a search for the claim's files has the same outcome for every machine, whatever else the
// machine maps. Only then can engines share its object.
bool sj_claim_is_portable(const struct sj_claim *claim);

// The room for its strings, and a move of them to there.
size_t sj_claim_text_size(const struct sj_claim *claim);
void sj_claim_move_text(struct sj_claim *claim, char *text);

// The root that `path` and `copy` lie under; NULL for this machine's.
static inline const char *sj_claim_root(const struct sj_claim *claim)
{
	return *claim->symfs && !claim->is_explicit ? claim->symfs : NULL;
}

// Copies a path without the mark of a deleted file, and says whether it had that.
bool sj_path_undeleted(const char *path, char *plain);

// A symfs vouches for its files. For a file that it could not find, collect leaves a mark at
// this path, so that another one at the same path is not taken for it.
const char *sj_missing_mark(const struct sj_claim *claim, char *path);

// Where a symfs has the vDSO of one ELF class.
const char *sj_collected_vdso(uint8_t elf_class);
