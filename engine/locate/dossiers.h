// What a cache knows by build-id: the files and the layout that the caller has given, and the
// objects that have searched for that build. A dossier lasts while it has any of these.
//
// One lock guards all dossiers. It may be taken under the cache's lock, and no lock is taken under
// it.
#pragma once

#include "base/list.h"
#include "io/elf/elf.h"

struct sj_dossiers;

// With `has_supply`, a file can be asked for again.
enum symjet_result sj_dossiers_create(bool has_supply, struct sj_dossiers **dossiers);
void sj_dossiers_destroy(struct sj_dossiers **dossiers);

// A dossier has one file of each sort. They are tried in this order.
enum sj_sort {
	SJ_SORT_INDEX,
	SJ_SORT_MAIN,
	SJ_SORT_DEBUG,
	SJ_SORTS,
};

#define SJ_HANDED_NAME "the file handed over"

// Keeps a duplicate of its descriptor.
enum symjet_result sj_dossiers_add_file(struct sj_dossiers *dossiers,
					const struct symjet_build_id *id, const struct sj_elf *elf);

// SYMJET_NOT_FOUND if there is none. Unless it `is_for_loading`, the file still counts as unread.
enum symjet_result sj_dossiers_open(struct sj_dossiers *dossiers, const struct symjet_build_id *id,
				    enum sj_sort sort, bool is_for_loading, struct sj_elf **elf);

enum symjet_result sj_dossiers_add_layout(struct sj_dossiers *dossiers,
					  const struct symjet_build_id *id,
					  const struct symjet_segment *segments, size_t count,
					  bool *is_news);

// Appends its segments, if it has any.
enum symjet_result sj_dossiers_layout(struct sj_dossiers *dossiers,
				      const struct symjet_build_id *id, sj_segments *segments);

void sj_dossiers_forget(struct sj_dossiers *dossiers, const struct symjet_build_id *id);

// The ids that one searcher can have an interest in.
enum sj_interest {
	SJ_IN_BUILD_ID,
	SJ_IN_ALIAS,    // or in the empty id, if it has none at all
	SJ_IN_ALT_FILE, // that its DWARF refers to
	SJ_INTERESTS,
};

// Embedded in what searches. A zeroed one watches nothing. Under the lock.
struct sj_watcher {
	struct sj_watch {
		struct sj_link siblings;
		struct sj_dossier *dossier;
		struct sj_watcher *watcher;
	} watches[SJ_INTERESTS];
};

// A search does this before it looks, so that it misses no news.
enum symjet_result sj_dossiers_watch(struct sj_dossiers *dossiers, struct sj_watcher *watcher,
				     enum sj_interest interest, const struct symjet_build_id *id);
void sj_dossiers_unwatch(struct sj_dossiers *dossiers, struct sj_watcher *watcher);

// `tell` runs under the lock.
void sj_dossiers_tell(struct sj_dossiers *dossiers, const struct symjet_build_id *id,
		      void (*tell)(struct sj_watcher *watcher));
