#include "engine/jit.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/limits.h"
#include "engine/registry.h"
#include "index/code_log.h"
#include "io/file.h"
#include "io/jit/files.h"
#include "io/linux/host.h"

enum {
	PERF_MAP,
	JITDUMP
};

// What shows that a file has grown, or been replaced.
struct file_state {
	uint64_t inode, size, changed_ns;
};

struct source {
	struct sj_code_log log;
	struct file_state seen; // zero if it was missing
	uint64_t read_to;
	uint64_t ends; // a hash of the first and last bytes read, which a rewritten file loses
	enum symjet_status status;
};

struct sj_jit {
	struct sj_dso *dso;
	struct sj_jit_owner owner;
	uint32_t dump_pid; // from the jitdump's name
	bool has_dump;
	atomic_bool warm;

	pthread_rwlock_t lock; // guards the rest
	bool in_container;     // its files are under /proc/PID/root
	uint32_t inner_pid;
	uint32_t uid;
	bool counts_cycles;
	struct source sources[SJ_JIT_FILES];
	struct sj_code_store store;
	size_t bytes;
	char *problem;
};

enum symjet_result sj_jit_register(struct symjet_engine *engine, const struct sj_jit_owner *owner,
				   const char *jitdump, struct sj_dso **dso)
{
	char name[32];
	snprintf(name, sizeof name, "/tmp/perf-%u.map", owner->pid);
	struct sj_identity identity = {
		.kind = SYMJET_DSO_JIT, .name = jitdump ? jitdump : name, .section = ""};
	return sj_registry_add_jit(engine, &identity, owner, dso);
}

struct sj_jit *sj_jit_create(struct sj_dso *dso, const struct sj_jit_owner *owner)
{
	struct sj_jit *jit = calloc(1, sizeof *jit);
	if (!jit)
		return NULL;
	jit->dso = dso;
	jit->owner = *owner;
	jit->store.search = dso->engine->search;
	jit->uid = owner->uid;
	jit->has_dump = sj_is_jitdump_path(dso->identity.name, &jit->dump_pid);
	jit->inner_pid = jit->has_dump ? jit->dump_pid : owner->pid;
	jit->sources[PERF_MAP].status = jit->sources[JITDUMP].status = SYMJET_NO_FILE;
	// Busy readers must not keep a refresh waiting for ever.
	jit->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
	return jit;
}

void sj_jit_destroy(struct sj_jit *jit)
{
	if (!jit)
		return;
	jit->dso->engine->budget.bytes -= jit->bytes;
	sj_code_log_deinit(&jit->sources[PERF_MAP].log);
	sj_code_log_deinit(&jit->sources[JITDUMP].log);
	sj_code_store_deinit(&jit->store);
	free(jit->problem);
	free(jit);
}

struct sj_jit_owner sj_jit_owner(const struct sj_jit *jit)
{
	return jit->owner;
}

bool sj_jit_same_files(const struct sj_jit *a, const struct sj_jit *b)
{
	return !strcmp(a->dso->identity.name, b->dso->identity.name);
}

bool sj_jit_is_warm(const struct sj_jit *jit)
{
	return jit->warm;
}

void sj_jit_lock(struct sj_jit *jit)
{
	pthread_rwlock_rdlock(&jit->lock);
}

void sj_jit_unlock(struct sj_jit *jit)
{
	pthread_rwlock_unlock(&jit->lock);
}

// A running process names its map by the pid that it sees, in the /tmp that it sees.
static enum symjet_result locate_process(struct sj_jit *jit)
{
	struct sj_process_status status;
	char path[SJ_PATH_MAX];
	struct stat ours, theirs;
	enum symjet_result result = sj_process_maps_addr(jit->owner.pid, jit->owner.addr);
	if (result != SYMJET_OK ||
	    (result = sj_process_status(jit->owner.pid, &status)) != SYMJET_OK)
		return sj_is_passing(result) ? result : SYMJET_OK;
	jit->inner_pid = status.inner_pid;
	jit->uid = status.uid;
	bool same_mounts = !stat("/proc/self/ns/mnt", &ours) &&
			   !stat(sj_path(path, "/proc/%u/ns/mnt", jit->owner.pid), &theirs) &&
			   ours.st_ino == theirs.st_ino;
	bool same_root = !stat("/", &ours) &&
			 !stat(sj_path(path, "/proc/%u/root", jit->owner.pid), &theirs) &&
			 ours.st_ino == theirs.st_ino && ours.st_dev == theirs.st_dev;
	jit->in_container = !same_mounts || !same_root;
	return SYMJET_OK;
}

static const char *root_of(const struct sj_jit *jit, char buffer[32])
{
	snprintf(buffer, 32, "/proc/%u/root", jit->owner.pid);
	return jit->in_container ? buffer : jit->dso->engine->paths.symfs;
}

static const char *path_of(const struct sj_jit *jit, size_t which, char path[SJ_PATH_MAX])
{
	return which == JITDUMP ? sj_path(path, "%s", jit->dso->identity.name)
				: sj_path(path, "/tmp/perf-%u.map", jit->inner_pid);
}

static bool is_trusted(const struct sj_jit *jit, uid_t owner)
{
	return !owner || owner == geteuid() || owner == jit->uid;
}

// Anybody can plant a file in /tmp, or a link to somebody else's.
static enum symjet_result open_source(const struct sj_jit *jit, size_t which, int *fd,
				      struct stat *status)
{
	char root[32], path[SJ_PATH_MAX];
	SJ_TRY(sj_open_regular(root_of(jit, root), path_of(jit, which, path), fd, status));
	if (!sj_starts_with(path, "/tmp/"))
		return SYMJET_OK;
	struct stat link;
	SJ_AUTO_CLOSE int itself = -1;
	SJ_TRY(sj_open_in(root_of(jit, root), path, O_PATH | O_NOFOLLOW, &itself));
	uid_t owner = !fstat(itself, &link) && !is_trusted(jit, link.st_uid) ? link.st_uid
									     : status->st_uid;
	if (is_trusted(jit, owner))
		return SYMJET_OK;
	sj_close_at(fd);
	return sj_fail(SYMJET_IO_ERROR,
		       "%s: belongs to user %u, who is not you, root or known to own the process; "
		       "chown it to trust it",
		       path, owner);
}

enum symjet_result sj_jit_open(struct sj_jit *jit, size_t which, int *fd, char *path)
{
	struct stat status;
	if (which == JITDUMP && !jit->has_dump)
		return sj_fail(SYMJET_NOT_FOUND, "no jitdump is mapped");
	// Elsewhere, nothing will know of the process's namespace.
	if (which == JITDUMP)
		path_of(jit, which, path);
	else
		sj_path(path, "/tmp/perf-%u.map", jit->has_dump ? jit->dump_pid : jit->owner.pid);
	return open_source(jit, which, fd, &status);
}

static struct file_state state_of(const struct stat *status)
{
	return (struct file_state){status->st_ino, (uint64_t)status->st_size,
				   sj_nanoseconds(status->st_ctim)};
}

static enum symjet_result has_changed(const struct sj_jit *jit, size_t which, bool *changed)
{
	char buffer[32], path[SJ_PATH_MAX];
	const char *root = root_of(jit, buffer);
	struct stat status;
	SJ_AUTO_CLOSE int fd = -1;
	path_of(jit, which, path);
	enum symjet_result result = root ? sj_open_in(root, path, O_PATH, &fd) : SYMJET_OK;
	if (sj_is_passing(result))
		return result;
	// A file that has gone leaves its symbols behind.
	if (result != SYMJET_OK || (root ? fstat(fd, &status) : stat(path, &status)))
		return SYMJET_OK;
	struct file_state now = state_of(&status);
	*changed |= memcmp(&now, &jit->sources[which].seen, sizeof now) != 0;
	return SYMJET_OK;
}

struct appending {
	struct sj_jit *jit;
	struct sj_code_log *log;
};

static enum symjet_result append(void *context, const struct sj_jit_code *record)
{
	struct sj_jit *jit = ((struct appending *)context)->jit;
	struct sj_code_log *log = ((struct appending *)context)->log;
	struct sj_code code = {.start = record->start,
			       .time = record->time,
			       .name = record->name.at,
			       .length = (uint32_t)sj_text_length(record->name)};
	jit->counts_cycles |= record->counts_cycles;
	if (!record->size || (!record->moved && !code.length))
		return SYMJET_OK;
	const struct sj_code *known =
		log == &jit->sources[PERF_MAP].log ? sj_code_store_recall(&jit->store, code) : NULL;
	if (known) {
		SJ_TRY_ALLOC(sj_code_log_add_again(log, &jit->store, known, record->size));
		return SYMJET_OK;
	}
	if (jit->store.codes.count >= SJ_MAX_SYMBOLS || jit->store.names.bytes > SJ_MAX_NAME_BYTES)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu JIT symbols or %zu MiB of names",
			       SJ_MAX_SYMBOLS, SJ_MAX_NAME_BYTES / SJ_MIB);
	if (!record->moved) {
		SJ_TRY_ALLOC((code.name = sj_arena_copy(&jit->store.names, record->name.at,
							code.length)) &&
			     sj_code_log_add(log, &jit->store, code, record->size));
		return SYMJET_OK;
	}
	const struct sj_code *old =
		sj_code_log_find(log, &jit->store, record->old_start, UINT64_MAX);
	if (!old || old->start != record->old_start) {
		SJ_TRY_ALLOC(sj_code_log_vacate(log, record->start, record->size, record->time));
		return SYMJET_OK;
	}
	code.name = old->name;
	code.length = old->length;
	SJ_TRY_ALLOC(sj_code_log_move(log, &jit->store, code, record->size, record->old_start));
	return SYMJET_OK;
}

static enum symjet_result hash_ends(int fd, uint64_t read_to, uint64_t *hash)
{
	char bytes[2 * 256];
	size_t size = SJ_MIN(read_to, sizeof bytes / 2);
	SJ_TRY(sj_read_at(fd, "JIT file", 0, bytes, size));
	SJ_TRY(sj_read_at(fd, "JIT file", read_to - size, bytes + size, size));
	*hash = sj_hash_bytes(0, bytes, 2 * size);
	return SYMJET_OK;
}

static enum symjet_result read_source(struct sj_jit *jit, size_t which)
{
	struct source *source = &jit->sources[which];
	char path[SJ_PATH_MAX];
	struct stat status = {0};
	SJ_AUTO_CLOSE int fd = -1;
	enum symjet_result result = open_source(jit, which, &fd, &status);
	struct file_state now = state_of(&status);
	uint64_t ends = 0;
	if (result == SYMJET_OK && now.size >= source->read_to)
		result = hash_ends(fd, source->read_to, &ends);
	if (result == SYMJET_OK) {
		if (now.inode != source->seen.inode || ends != source->ends) {
			SJ_TRY_ALLOC(which == JITDUMP || sj_code_store_remember(&jit->store));
			sj_code_log_deinit(&source->log);
			source->read_to = 0;
		}
		source->seen.inode = now.inode;
		source->status = SYMJET_NO_SYMBOL;
		result = (which == JITDUMP ? sj_jitdump_read : sj_perf_map_read)(
			fd, path_of(jit, which, path), &source->read_to, append,
			&(struct appending){jit, &source->log});
		if (!hash_ends(fd, source->read_to, &ends))
			source->ends = ends;
	}
	if (sj_is_passing(result))
		return result;
	if (status.st_ino)
		source->seen = now;
	if (result == SYMJET_OK || result == SYMJET_NOT_FOUND)
		return SYMJET_OK;
	// What follows the damage might have replaced any of the code before it.
	sj_code_log_deinit(&source->log);
	source->read_to = 0;
	source->status = result == SYMJET_IO_ERROR ? SYMJET_NO_FILE : SYMJET_BAD_FILE;
	free(jit->problem);
	SJ_TRY_ALLOC(jit->problem = strdup(symjet_last_error()));
	return SYMJET_OK;
}

static enum symjet_result catch_up(struct sj_jit *jit)
{
	if (!jit->warm && jit->owner.flags & SYMJET_MAP_LIVE)
		SJ_TRY(locate_process(jit));
	for (size_t which = 0; which <= jit->has_dump; which++) {
		bool changed = false;
		SJ_TRY(has_changed(jit, which, &changed));
		if (changed)
			SJ_TRY(read_source(jit, which));
	}
	jit->warm = true;
	return SYMJET_OK;
}

enum symjet_result sj_jit_refresh(struct sj_jit *jit)
{
	bool changed = !jit->warm;
	enum symjet_result result = SYMJET_OK;
	sj_jit_lock(jit);
	for (size_t which = 0; which <= jit->has_dump && !changed && !result; which++)
		result = has_changed(jit, which, &changed);
	sj_jit_unlock(jit);
	if (!changed)
		return result;

	pthread_rwlock_wrlock(&jit->lock);
	result = catch_up(jit);
	// An estimate: half-full leaves, and a leaf and its path for each old version.
	size_t bytes = jit->store.names.bytes +
		       jit->store.known.capacity * sizeof(struct sj_map_entry) +
		       jit->store.codes.capacity * (sizeof(struct sj_code) + 80) +
		       jit->sources[JITDUMP].log.replaced_count * 1600;
	jit->dso->engine->budget.bytes += bytes - jit->bytes;
	jit->bytes = bytes;
	pthread_rwlock_unlock(&jit->lock);
	return result;
}

static enum symjet_status status_of_miss(const struct sj_jit *jit)
{
	return SJ_MAX(jit->sources[PERF_MAP].status, jit->sources[JITDUMP].status);
}

static bool clocks_differ(const struct sj_jit *jit)
{
	return jit->counts_cycles || jit->owner.flags & SYMJET_MAP_OTHER_CLOCK;
}

struct symjet_frame sj_jit_find(const struct sj_jit *jit, uint64_t addr, uint64_t time)
{
	const struct sj_code_log *dump = &jit->sources[JITDUMP].log;
	const struct sj_code *code = NULL;
	bool dump_knows = dump->ranges && sj_ranges_find(dump->ranges, addr);
	if (dump_knows && time != UINT64_MAX && clocks_differ(jit))
		code = sj_code_log_sole(dump, &jit->store, addr);
	else if (dump_knows)
		code = sj_code_log_find(dump, &jit->store, addr, time);
	else
		code = sj_code_log_find(&jit->sources[PERF_MAP].log, &jit->store, addr, time);
	if (!code)
		return (struct symjet_frame){addr, status_of_miss(jit), jit->dso->id};
	return (struct symjet_frame){addr - code->start,
				     SYMJET_FIRST_SYMBOL + (uint32_t)(code - jit->store.codes.at),
				     jit->dso->id};
}

bool sj_jit_symbol(const struct sj_jit *jit, uint32_t id, struct symjet_symbol *symbol)
{
	if (id - SYMJET_FIRST_SYMBOL >= jit->store.codes.count)
		return false;
	const struct sj_code *code = &jit->store.codes.at[id - SYMJET_FIRST_SYMBOL];
	*symbol = (struct symjet_symbol){
		.name = code->name, .length = code->length, .objdump_addr = code->start};
	return true;
}

void sj_jit_describe(const struct sj_jit *jit, struct symjet_dso_info *info)
{
	const struct source *map = &jit->sources[PERF_MAP];
	enum symjet_status status = status_of_miss(jit);
	info->has_offsets = true;
	info->loaded = status == SYMJET_NO_SYMBOL;
	info->status = info->loaded || !jit->warm ? SYMJET_RESOLVED : status;
	info->symbol_count = jit->store.codes.count;
	const char *problem = jit->problem ? jit->problem : info->status ? "not found" : "";
	if (!*problem && jit->sources[JITDUMP].log.replaced && clocks_differ(jit))
		problem = "its jitdump reuses addresses, and the samples are on another clock; "
			  "record with -k mono";
	else if (!*problem && map->read_to < map->seen.size)
		problem = "its map's last line has no newline yet, and is not used";
	snprintf(info->problem, sizeof info->problem, "%s", problem);
}
