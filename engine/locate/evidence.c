#include "engine/locate/evidence.h"

#include <inttypes.h>
#include <signal.h>

#include "base/build_id.h"
#include "base/text.h"
#include "io/file.h"

// `perf inject --jit` writes its files after the recording, and gives each this generation.
enum {
	MADE_UP_GENERATION = 1
};

struct inquiry {
	const struct sj_site *site;
	const struct sj_source *source;
	const struct sj_sighting *seen;
	struct sj_claim *claim;
	struct sj_look look;  // the best look so far, on which the claim's standing rests
	bool is_vouched_for;  // by symfs
	bool is_written;      // its mtime shows a write since the map was made
	uint32_t through_pid; // the process through which the file was reached, if any
	bool is_off_path;     // the file was reached only through that process
};

const char *sj_map_files_path(char *path, uint32_t pid, uint64_t start, uint64_t length)
{
	return sj_path(path, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, start, start + length);
}

const char *sj_process_root(char *path, uint32_t pid)
{
	return sj_path(path, "/proc/%u/root", pid);
}

static bool is_made_up(const struct sj_sighting *seen)
{
	return seen->generation == MADE_UP_GENERATION &&
	       sj_starts_with(sj_base_name(seen->path), "jitted-");
}

static bool may_have_device(const struct sj_sighting *seen, const struct sj_look *look)
{
	return !seen->device || !look->has_true_device || seen->device == look->stamp.device;
}

// A generation outweighs the device, whose number may change from boot to boot.
static bool has_recorded_inode(const struct sj_sighting *seen, const struct sj_look *look)
{
	if (seen->inode != look->stamp.inode)
		return false;
	if (seen->generation > MADE_UP_GENERATION && look->generation)
		return seen->generation == look->generation;
	return may_have_device(seen, look);
}

static bool has_id(const struct sj_look *look, const struct symjet_build_id *id)
{
	return sj_build_id_matches(id, &look->header.build_id);
}

static enum sj_standing judge(const struct sj_sighting *seen, const struct sj_look *look,
			      bool is_vouched_for)
{
	if (look->holds == SJ_HOLDS_NOTHING)
		return SJ_UNSEEN;
	if (seen->build_id && look->holds == SJ_HOLDS_ELF && !has_id(look, seen->build_id))
		return SJ_OTHER_BUILD;
	return is_vouched_for || !seen->inode || has_recorded_inode(seen, look) ? SJ_PLAUSIBLE
										: SJ_OTHER_INODE;
}

static enum symjet_result symfs_has(const struct inquiry *inquiry, const char *path, bool *has)
{
	struct stat status;
	enum symjet_result result = sj_stat_in(inquiry->site->paths.symfs, path, &status);
	*has = result == SYMJET_OK;
	return sj_is_passing(result) ? result : SYMJET_OK;
}

// collect keeps a deleted file under a name that still ends in " (deleted)".
static enum symjet_result look_at_path(struct inquiry *inquiry)
{
	const struct sj_sighting *seen = inquiry->seen;
	const char *symfs = inquiry->site->paths.symfs;
	enum sj_standing *standing = &inquiry->claim->standing;
	bool is_deleted = sj_ends_with(seen->path, " (deleted)"), is_marked = false;
	if (!symfs && (is_deleted || inquiry->site->machine == SYMJET_OTHER_MACHINE)) {
		*standing = is_deleted ? SJ_DELETED : SJ_FOREIGN;
		return SYMJET_OK;
	}
	char mark[SJ_PATH_MAX];
	if (symfs && seen->inode && !seen->build_id)
		SJ_TRY(symfs_has(inquiry, sj_missing_mark(inquiry->claim, mark), &is_marked));
	SJ_TRY(sj_look_once_at(inquiry->site->looks, inquiry->source->past_looks, symfs, seen->path,
			       &inquiry->look));
	inquiry->is_vouched_for = symfs != NULL;
	*standing = judge(seen, &inquiry->look, inquiry->is_vouched_for);
	if (is_marked || seen->flags & SYMJET_MAP_REPLACED)
		*standing = SJ_REPLACED;
	else if (is_deleted && *standing == SJ_UNSEEN)
		*standing = SJ_DELETED;
	else if (!symfs && !seen->inode && inquiry->source->machine == SYMJET_OTHER_MACHINE)
		*standing = SJ_FOREIGN;
	return SYMJET_OK;
}

static enum symjet_result look_through(struct inquiry *inquiry, const char *root, const char *path,
				       uint32_t pid)
{
	struct sj_look look;
	SJ_TRY(sj_look_at(inquiry->site->looks, root, path, &look));
	if (judge(inquiry->seen, &look, false) != SJ_PLAUSIBLE)
		return SYMJET_OK;
	inquiry->is_off_path = !sj_stamps_agree(&look.stamp, &inquiry->look.stamp);
	inquiry->through_pid = pid;
	inquiry->look = look;
	inquiry->is_vouched_for = false;
	inquiry->claim->standing = root ? SJ_PLAUSIBLE : SJ_PROVEN;
	return SYMJET_OK;
}

// /proc reaches deleted files, and those of other mount namespaces. If this process has gone,
// another in the same container may still reach the file.
static enum symjet_result look_through_proc(struct inquiry *inquiry)
{
	const struct sj_sighting *seen = inquiry->seen;
	struct sj_looks *looks = inquiry->site->looks;
	char path[SJ_PATH_MAX];
	SJ_TRY(look_through(inquiry, NULL,
			    sj_map_files_path(path, seen->pid, seen->start, seen->length),
			    seen->pid));
	if (seen->flags & SYMJET_MAP_REPLACED || sj_ends_with(seen->path, " (deleted)") ||
	    !(seen->inode || seen->build_id))
		return SYMJET_OK;
	uint64_t key = sj_hash_mix(sj_hash_string(seen->path), seen->inode);
	if (seen->build_id)
		key = sj_hash_bytes(key, seen->build_id->bytes, seen->build_id->length);
	const uint32_t pids[] = {seen->pid, sj_looks_way(looks, key)};
	for (size_t i = 0; i < SJ_COUNT(pids) && pids[i] && !inquiry->through_pid; i++)
		SJ_TRY(look_through(inquiry, sj_process_root(path, pids[i]), seen->path, pids[i]));
	// The process first noted for this file stays while it runs, as the likeliest to be
	// long-lived.
	bool is_only_way = inquiry->is_off_path && (!pids[1] || kill((pid_t)pids[1], 0));
	return is_only_way ? sj_looks_set_way(looks, key, inquiry->through_pid) : SYMJET_OK;
}

// perf links a sampled file into its cache as the recording ends, which moves the ctime. That
// cache may be another user's, so any link will do.
static bool may_be_linked_by_perf(const struct inquiry *inquiry)
{
	const struct sj_stamp *stamp = &inquiry->look.stamp;
	return stamp->links > 1 && (inquiry->seen->listed_id || inquiry->seen->build_id) &&
	       stamp->ctime <= inquiry->source->calendar.end;
}

// Writing over a file keeps its inode. `cp -p` and tar set its mtime back, but not its ctime.
static void check_date(struct inquiry *inquiry)
{
	const struct sj_calendar *calendar = &inquiry->source->calendar;
	const struct sj_stamp *stamp = &inquiry->look.stamp;
	uint64_t time = inquiry->seen->time;
	if (!sj_is_stamped_after(calendar, stamp->ctime, time))
		return;
	inquiry->is_written = sj_is_stamped_after(calendar, stamp->mtime, time);
	// Unlinking moves the ctime too.
	if (inquiry->is_written || (stamp->links && !may_be_linked_by_perf(inquiry)))
		inquiry->claim->standing = SJ_CHANGED;
}

static enum symjet_result examine(struct inquiry *inquiry)
{
	const struct sj_sighting *seen = inquiry->seen;
	const struct sj_calendar *calendar = &inquiry->source->calendar;
	enum sj_standing *standing = &inquiry->claim->standing;
	bool is_live = seen->flags & SYMJET_MAP_LIVE, is_dated = calendar->origin || calendar->end;
	SJ_TRY(look_at_path(inquiry));
	if (is_live && !(*standing == SJ_PLAUSIBLE && seen->inode && !inquiry->is_vouched_for))
		SJ_TRY(look_through_proc(inquiry));
	if (*standing == SJ_UNSEEN && is_dated && !inquiry->site->paths.symfs)
		*standing = SJ_MISSING;
	if (!sj_is_believed(*standing) || inquiry->is_vouched_for)
		return SYMJET_OK;
	if (seen->inode && (is_live || is_dated))
		*standing = SJ_PROVEN;
	// Without an inode, only a source on this machine dates this machine's files.
	bool has_date = seen->inode || inquiry->source->machine == SYMJET_THIS_MACHINE;
	if (has_date && inquiry->look.holds != SJ_HOLDS_JITDUMP && !is_made_up(seen))
		check_date(inquiry);
	return SYMJET_OK;
}

// Whether perf's table of build-ids lists another file than the mapped one: a later file at that
// path, or the host's at the path of a container's. Only a file that is still here can show that.
static bool is_listing_of_other_file(const struct inquiry *inquiry)
{
	const struct sj_sighting *seen = inquiry->seen;
	const struct sj_look *look = &inquiry->look;
	enum symjet_machine machine = inquiry->source->machine;
	uint64_t end = inquiry->source->calendar.end;
	switch (inquiry->claim->standing) {
	case SJ_REPLACED:
		return true;
	case SJ_CHANGED:
		return (inquiry->is_written ? look->stamp.mtime : look->stamp.ctime) <= end;
	case SJ_OTHER_INODE:
		return (machine == SYMJET_THIS_MACHINE ||
			(machine == SYMJET_UNKNOWN_MACHINE && may_have_device(seen, look))) &&
		       look->stamp.ctime <= end && has_id(look, seen->listed_id);
	default:
		return false;
	}
}

// Whether perf's cache shows that the listed file was written after the map. The file may be gone
// from its path, and live on there as a hard link. A copy in the cache tells nothing, and is known
// by a ctime no later than its mtime.
static enum symjet_result is_cached_link_later(const struct inquiry *inquiry, bool *is_later)
{
	const struct sj_sighting *seen = inquiry->seen;
	const struct sj_calendar *calendar = &inquiry->source->calendar;
	char path[SJ_PATH_MAX];
	const char *root;
	*is_later = false;
	for (size_t i = 0; !*is_later && sj_build_id_place(&inquiry->site->paths, seen->listed_id,
							   "", "elf", i, &root, path);
	     i++) {
		struct sj_look cached;
		SJ_TRY(sj_look_at(inquiry->site->looks, root, path, &cached));
		const struct sj_stamp *stamp = &cached.stamp;
		*is_later = cached.holds == SJ_HOLDS_ELF && may_have_device(seen, &cached) &&
			    sj_stamp_ceiling(stamp->mtime) < stamp->ctime &&
			    stamp->mtime <= calendar->end &&
			    sj_is_stamped_after(calendar, stamp->mtime, seen->time);
	}
	return SYMJET_OK;
}

static enum symjet_result listing_vouches(const struct inquiry *inquiry, bool *vouches)
{
	const struct sj_source *source = inquiry->source;
	const struct sj_sighting *seen = inquiry->seen;
	enum sj_standing standing = inquiry->claim->standing;
	*vouches = !is_listing_of_other_file(inquiry);
	bool is_only_touched = standing == SJ_CHANGED && !inquiry->is_written &&
			       has_id(&inquiry->look, seen->listed_id);
	if (!*vouches || standing == SJ_PROVEN || is_only_touched)
		return SYMJET_OK;
	bool is_later = false;
	if (!sj_is_believed(standing) && !is_made_up(seen) &&
	    source->machine == SYMJET_THIS_MACHINE)
		SJ_TRY(is_cached_link_later(inquiry, &is_later));
	struct sj_successor successor = {0};
	if (!is_later && source->find_successor)
		SJ_TRY(source->find_successor(source->context, seen, &successor));
	*vouches = !is_later && !successor.inode;
	return SYMJET_OK;
}

static enum symjet_result use_listing(struct inquiry *inquiry)
{
	const struct sj_sighting *seen = inquiry->seen;
	struct sj_claim *claim = inquiry->claim;
	bool vouches;
	SJ_TRY(listing_vouches(inquiry, &vouches));
	// The listed file is not the mapped one, so neither is a file in symfs with the listed id.
	if (!vouches && inquiry->is_vouched_for && has_id(&inquiry->look, seen->listed_id))
		claim->standing = SJ_REPLACED;
	if (!vouches)
		return SYMJET_OK;
	claim->build_id = *seen->listed_id;
	if (sj_is_believed(claim->standing) && inquiry->look.holds == SJ_HOLDS_ELF &&
	    !has_id(&inquiry->look, seen->listed_id))
		claim->standing = SJ_OTHER_BUILD;
	return SYMJET_OK;
}

// Of several files that were mapped from one path, a symfs stands for the last, unless collect has
// marked that one as missing.
static enum symjet_result check_for_later_file(struct inquiry *inquiry)
{
	const struct sj_source *source = inquiry->source;
	const struct sj_sighting *seen = inquiry->seen;
	if (!source->find_successor || !seen->inode || inquiry->look.holds != SJ_HOLDS_ELF ||
	    !sj_is_believed(inquiry->claim->standing) || has_recorded_inode(seen, &inquiry->look))
		return SYMJET_OK;
	struct sj_successor successor;
	SJ_TRY(source->find_successor(source->context, seen, &successor));
	if (!successor.inode)
		return SYMJET_OK;
	struct sj_claim last = {.name = inquiry->claim->name,
				.inode = successor.inode,
				.generation = successor.generation};
	bool stands;
	char mark[SJ_PATH_MAX];
	SJ_TRY(symfs_has(inquiry, sj_missing_mark(&last, mark), &stands));
	if (!stands)
		inquiry->claim->standing = SJ_REPLACED;
	return SYMJET_OK;
}

// Leaves out what no longer tells anything, so that more maps have equal claims.
static void conclude(const struct inquiry *inquiry)
{
	struct sj_claim *claim = inquiry->claim;
	const struct sj_look *look = &inquiry->look;
	claim->is_anonymous = !claim->build_id.length;
	// If only its ctime has moved and its build-id matches, the file is still likelier to be
	// right than any copy.
	if (claim->standing == SJ_CHANGED && !inquiry->is_written && has_id(look, &claim->build_id))
		claim->standing = SJ_PLAUSIBLE;
	if (claim->standing == SJ_PROVEN && claim->is_anonymous)
		claim->build_id = look->header.build_id;
	claim->is_at_hand = !inquiry->is_off_path && has_id(look, &claim->build_id);
	if (sj_is_believed(claim->standing) || has_id(look, &claim->build_id)) {
		claim->elf_class = look->header.elf_class;
		claim->machine = look->header.machine;
	}
	if (sj_is_believed(claim->standing)) {
		claim->stamp = look->stamp;
		claim->stamped_id = look->header.build_id;
	}
	if (!claim->is_anonymous)
		claim->inode = claim->generation = 0;
}

enum symjet_result sj_weigh_evidence(const struct sj_site *site, const struct sj_source *source,
				     const struct sj_sighting *seen, struct sj_evidence *evidence)
{
	struct sj_claim *claim = &evidence->claim;
	*claim = sj_claim_of(SYMJET_DSO_FILE, seen->path, site->paths.symfs);
	claim->path = seen->path;
	claim->inode = seen->inode;
	claim->generation = seen->generation;
	struct inquiry inquiry = {.site = site, .source = source, .seen = seen, .claim = claim};
	SJ_TRY(examine(&inquiry));
	if (seen->build_id)
		claim->build_id = *seen->build_id;
	else if (seen->listed_id)
		SJ_TRY(use_listing(&inquiry));
	else if (inquiry.is_vouched_for)
		SJ_TRY(check_for_later_file(&inquiry));
	conclude(&inquiry);
	bool is_seen = sj_is_believed(claim->standing) || claim->standing == SJ_CHANGED;
	evidence->holds = is_seen ? inquiry.look.holds : SJ_HOLDS_NOTHING;
	evidence->through_pid = inquiry.through_pid;
	evidence->has_its_inode = is_seen && seen->inode && !inquiry.is_vouched_for;
	return SYMJET_OK;
}
