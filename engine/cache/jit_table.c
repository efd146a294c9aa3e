#include "engine/cache/jit_table.h"

#include "base/limits.h"
#include "io/file.h"
#include "io/jit/files.h"

static const struct sj_times never = {UINT64_MAX, 0};

void sj_jit_table_init(struct sj_jit_table *table, const struct sj_search *search,
		       bool is_on_other_clock)
{
	*table = (struct sj_jit_table){
		.store.search = search,
		.sources = {{.status = SYMJET_NO_FILE}, {.status = SYMJET_NO_FILE}},
		.is_on_other_clock = is_on_other_clock,
		.map_whole = never};
}

void sj_jit_table_deinit(struct sj_jit_table *table)
{
	sj_code_log_deinit(&table->sources[SJ_PERF_MAP].log);
	sj_code_log_deinit(&table->sources[SJ_JITDUMP].log);
	sj_code_store_deinit(&table->store);
	sj_jit_lines_deinit(&table->lines);
	free(table->milestones.at);
	free(table->problem);
}

static struct sj_file_state state_of(const struct stat *status)
{
	return (struct sj_file_state){status->st_ino, (uint64_t)status->st_size,
				      sj_nanoseconds(status->st_ctim)};
}

static enum symjet_result has_changed(const struct sj_jit_table *table,
				      const struct sj_jit_place *place, enum sj_jit_file which,
				      bool *changed)
{
	struct stat status;
	enum symjet_result result = sj_jit_stat(place, which, &status);
	// A file that has gone leaves its symbols behind.
	if (result != SYMJET_OK)
		return sj_is_passing(result) ? result : SYMJET_OK;
	struct sj_file_state now = state_of(&status);
	*changed |= memcmp(&now, &table->sources[which].seen, sizeof now) != 0;
	return SYMJET_OK;
}

static bool lacks_lines(const struct sj_jit_table *table)
{
	return table->wants_lines && table->lines.unread.count;
}

enum symjet_result sj_jit_table_is_stale(const struct sj_jit_table *table,
					 const struct sj_jit_place *place, bool *is_stale)
{
	*is_stale = lacks_lines(table);
	SJ_TRY(has_changed(table, place, SJ_PERF_MAP, is_stale));
	return has_changed(table, place, SJ_JITDUMP, is_stale);
}

struct appending {
	struct sj_jit_table *table;
	struct sj_code_log *log;
};

static bool names_code(const struct sj_jit_code *record)
{
	return record->size && (record->moved || sj_text_length(record->name));
}

static enum symjet_result append(void *context, const struct sj_jit_code *record)
{
	const struct appending *to = context;
	struct sj_code_store *store = &to->table->store;
	struct sj_code code = {.start = record->start,
			       .time = record->time,
			       .name = record->name.at,
			       .length = (uint32_t)sj_text_length(record->name)};
	to->table->is_on_other_clock |= record->counts_cycles;
	if (!names_code(record))
		return SYMJET_OK;
	if (store->codes.count >= SJ_MAX_SYMBOLS || store->names.bytes > SJ_MAX_NAME_BYTES)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu JIT symbols or %zu MiB of names",
			       SJ_MAX_SYMBOLS, SJ_MAX_NAME_BYTES / SJ_MIB);
	SJ_TRY_ALLOC(record->moved ? sj_code_log_move(to->log, store, code, record->size,
						      record->old_start)
				   : sj_code_log_add(to->log, store, code, record->size));
	return SYMJET_OK;
}

static enum symjet_result append_with_lines(void *context, const struct sj_jit_code *record)
{
	const struct appending *to = context;
	struct sj_jit_table *table = to->table;
	if (!record->lines_at &&
	    (record->moved || !sj_map_get(&table->lines.announced, record->start)))
		return append(context, record);
	SJ_TRY_ALLOC(sj_vec_reserve(&table->lines.unread, 1));
	SJ_TRY(append(context, record));
	const struct sj_code *code =
		names_code(record)
			? sj_code_log_find(to->log, &table->store, record->start, UINT64_MAX).code
			: NULL;
	SJ_TRY_ALLOC(sj_jit_lines_note(&table->lines, record, code ? code->origin : SJ_NO_CODE));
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

static void forget(struct sj_jit_table *table, enum sj_jit_file which)
{
	sj_code_log_deinit(&table->sources[which].log);
	if (which == SJ_PERF_MAP) {
		table->milestones.count = 0;
		table->map_rewrites++;
	} else {
		sj_jit_lines_forget(&table->lines);
	}
}

// Starts over unless the file still begins with what has been read from it.
static enum symjet_result check_rewritten(struct sj_jit_table *table, enum sj_jit_file which,
					  int fd, struct sj_file_state now)
{
	struct sj_jit_source *source = &table->sources[which];
	uint64_t ends = 0;
	if (now.size >= source->read_to)
		SJ_TRY(hash_ends(fd, source->read_to, &ends));
	if (now.inode == source->seen.inode && ends == source->ends)
		return SYMJET_OK;
	SJ_TRY_ALLOC(!source->read_to || sj_code_store_remember(&table->store));
	forget(table, which);
	source->read_to = 0;
	source->is_damaged = false;
	source->seen.inode = now.inode;
	return SYMJET_OK;
}

static enum symjet_result read_more(struct sj_jit_table *table, const struct sj_jit_place *place,
				    enum sj_jit_file which, int fd)
{
	struct sj_jit_source *source = &table->sources[which];
	char path[SJ_PATH_MAX];
	sj_jit_read_fn *read_records = which == SJ_JITDUMP ? sj_jitdump_read : sj_perf_map_read;
	source->status = SYMJET_NO_SYMBOL;
	enum symjet_result result =
		read_records(fd, sj_jit_path(place, which, path), &source->read_to,
			     which == SJ_JITDUMP ? append_with_lines : append,
			     &(struct appending){table, &source->log});
	// Damage at the very start may be a header that is still being written.
	source->is_damaged = result != SYMJET_OK && !sj_is_passing(result) && source->read_to;
	uint64_t ends;
	struct stat status;
	if (!hash_ends(fd, source->read_to, &ends))
		source->ends = ends;
	source->mtime = 0;
	if (which == SJ_PERF_MAP)
		table->map_whole = never;
	if (result == SYMJET_OK && !fstat(fd, &status))
		return sj_jit_written_at(place, which, &status, &source->mtime);
	return result;
}

static enum symjet_result read_source(struct sj_jit_table *table, const struct sj_jit_place *place,
				      enum sj_jit_file which)
{
	struct sj_jit_source *source = &table->sources[which];
	struct stat status = {0};
	SJ_AUTO_CLOSE int fd = -1;
	enum symjet_result result = sj_jit_open(place, which, &fd, &status);
	bool is_refused = result != SYMJET_OK;
	result = result ? result : check_rewritten(table, which, fd, state_of(&status));
	if (result == SYMJET_OK && !source->is_damaged)
		result = read_more(table, place, which, fd);
	if (sj_is_passing(result))
		return result;
	if (result != SYMJET_OK && result != SYMJET_NOT_FOUND) {
		// What follows the damage might have replaced any of the code before it.
		forget(table, which);
		source->ends = is_refused ? 0 : source->ends;
		source->status = result == SYMJET_IO_ERROR ? SYMJET_NO_FILE : SYMJET_BAD_FILE;
		free(table->problem);
		SJ_TRY_ALLOC(table->problem = strdup(symjet_last_error()));
	}
	if (status.st_ino)
		source->seen = state_of(&status);
	return SYMJET_OK;
}

static enum symjet_result read_lines(struct sj_jit_table *table, const struct sj_jit_place *place)
{
	const struct sj_jit_source *source = &table->sources[SJ_JITDUMP];
	char path[SJ_PATH_MAX];
	sj_jit_path(place, SJ_JITDUMP, path);
	struct stat status;
	SJ_AUTO_CLOSE int fd = -1;
	uint64_t ends = 0;
	enum symjet_result result = sj_jit_open(place, SJ_JITDUMP, &fd, &status);
	result = result ? result : hash_ends(fd, source->read_to, &ends);
	if (sj_is_passing(result))
		return result;
	if (result != SYMJET_OK || status.st_ino != source->seen.inode || ends != source->ends)
		return sj_fail(SYMJET_NOT_FOUND, "%s: gone or replaced since its names were read",
			       path);
	return sj_jit_lines_load(&table->lines, &table->store, fd, path);
}

enum symjet_result sj_jit_table_refresh(struct sj_jit_table *table,
					const struct sj_jit_place *place)
{
	for (enum sj_jit_file which = 0; which < SJ_JIT_FILES; which++) {
		bool changed = false;
		SJ_TRY(has_changed(table, place, which, &changed));
		if (changed)
			SJ_TRY(read_source(table, place, which));
	}
	enum symjet_result result = lacks_lines(table) ? read_lines(table, place) : SYMJET_OK;
	if (result == SYMJET_OK || sj_is_passing(result))
		return result;
	sj_jit_lines_give_up(&table->lines);
	return SYMJET_OK;
}

// Estimates of what the trees take.
enum {
	BYTES_FOR_CODE = 80,         // a piece of code's share of a half-full leaf
	BYTES_FOR_OLD_VERSION = 1600 // a copied leaf, and its path from the root
};

size_t sj_jit_table_bytes(const struct sj_jit_table *table)
{
	const struct sj_code_store *store = &table->store;
	return store->names.bytes + store->known.map.capacity * sizeof(struct sj_map_entry) +
	       store->codes.capacity * (sizeof(struct sj_code) + BYTES_FOR_CODE) +
	       table->milestones.capacity * sizeof(struct sj_milestone) +
	       table->sources[SJ_JITDUMP].log.replaced_count * BYTES_FOR_OLD_VERSION +
	       sj_jit_lines_bytes(&table->lines);
}

// Only earlier samples count: those of the same time may not have been noted yet.
static bool samples_show_line(const struct sj_jit_table *table, uint64_t line, uint64_t time)
{
	size_t low = 0, high = table->milestones.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table->milestones.at[middle].lines <= line)
			low = middle + 1;
		else
			high = middle;
	}
	return low < table->milestones.count && table->milestones.at[low].time < time;
}

static bool was_written(const struct sj_jit_table *table, uint64_t line, uint64_t time)
{
	return time == UINT64_MAX ||
	       (time >= table->map_whole.first && time <= table->map_whole.last) ||
	       samples_show_line(table, line, time);
}

static struct sj_naming naming_of(const struct sj_jit_source *source, struct sj_code_hit hit,
				  bool is_sure)
{
	bool is_ambiguous = hit.is_contested && !is_sure;
	return (struct sj_naming){is_ambiguous ? NULL : hit.code, is_ambiguous, is_sure,
				  hit.since + 1 == source->log.record_count ? source->mtime : 0};
}

static bool is_in_dump(const struct sj_jit_table *table, uint64_t addr)
{
	const struct sj_node *ranges = table->sources[SJ_JITDUMP].log.ranges;
	return ranges && sj_ranges_find(ranges, addr);
}

struct sj_naming sj_jit_table_find(const struct sj_jit_table *table, uint64_t addr, uint64_t time)
{
	const struct sj_jit_source *dump = &table->sources[SJ_JITDUMP],
				   *map = &table->sources[SJ_PERF_MAP];
	time = time == SJ_ANY_PAST_TIME ? SJ_UNKNOWN_TIME : time;
	if (is_in_dump(table, addr)) {
		bool is_timed = time == UINT64_MAX ||
				(time != SJ_UNKNOWN_TIME && !table->is_on_other_clock);
		return naming_of(dump,
				 sj_code_log_find(&dump->log, &table->store, addr,
						  is_timed ? time : UINT64_MAX),
				 is_timed);
	}
	struct sj_code_hit hit = sj_code_log_find(&map->log, &table->store, addr, UINT64_MAX);
	bool has_rival = hit.is_contested || (hit.code && table->has_parent);
	return naming_of(map, hit, has_rival && was_written(table, hit.since, time));
}

bool sj_jit_table_lasts(const struct sj_jit_table *table, uint64_t addr, uint64_t time)
{
	bool is_dumped = is_in_dump(table, addr);
	const struct sj_code_log *log = &table->sources[is_dumped ? SJ_JITDUMP : SJ_PERF_MAP].log;
	struct sj_code_hit last = sj_code_log_find(log, &table->store, addr, UINT64_MAX);
	if (time == UINT64_MAX)
		return true;
	if (time == SJ_ANY_PAST_TIME)
		return !last.is_contested && !table->has_parent;
	if (!is_dumped)
		return !(last.is_contested || (last.code && table->has_parent)) ||
		       (time >= table->map_whole.first && table->map_whole.last == UINT64_MAX) ||
		       samples_show_line(table, last.since, time);
	if (table->is_on_other_clock)
		return true;
	// The answer lasts if no later record has touched the address.
	struct sj_code_hit then = sj_code_log_find(log, &table->store, addr, time);
	return last.code && then.code == last.code && then.since == last.since;
}

uint64_t sj_jit_table_lines_shown(const struct sj_jit_table *table, uint64_t addr)
{
	struct sj_code_hit hit =
		sj_code_log_find(&table->sources[SJ_PERF_MAP].log, &table->store, addr, UINT64_MAX);
	return hit.code && !hit.is_contested && !is_in_dump(table, addr) ? hit.since + 1 : 0;
}
