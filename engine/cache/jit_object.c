#include "engine/cache/jit_object.h"

#include <stdio.h>

#include "base/limits.h"
#include "engine/cache/jit_table.h"
#include "engine/cache/objects.h"
#include "io/file.h"

struct jit_object {
	struct sj_object object;
	// Immutable.
	struct sj_jit_parent parent; // holds a reference
	size_t ancestors;
	char map_name[32];

	// These only hint.
	atomic_bool is_warm, wants_samples, has_lines;
	_Atomic uint64_t changes; // rises under the lock: a reader that sees it sees the change

	// A reader takes a child's lock before its parent's, and a writer holds only one.
	pthread_rwlock_t lock; // guards the rest, except the immutable inputs of `place`
	struct sj_jit_place place;
	struct sj_jit_table table;
	size_t bytes; // as counted in the budget
	char text[];
};

static struct jit_object *jit_of(const struct sj_object *object)
{
	return SJ_CONTAINER(object, struct jit_object, object);
}

// NULL if the object has no parent.
static struct jit_object *parent_of(const struct jit_object *jit)
{
	return jit->parent.object ? jit_of(jit->parent.object) : NULL;
}

static void count_bytes(struct jit_object *jit)
{
	size_t bytes = sj_jit_table_bytes(&jit->table);
	jit->object.cache->budget.bytes += bytes - jit->bytes;
	jit->bytes = bytes;
}

static enum symjet_result catch_up(struct jit_object *jit)
{
	struct sj_jit_table *table = &jit->table;
	jit->changes++;
	if (!jit->is_warm)
		SJ_TRY(sj_jit_place_settle(&jit->place));
	SJ_TRY(sj_jit_table_refresh(table, &jit->place));
	// Samples date a perf map's lines. That matters only if the map reuses addresses, or a
	// parent may name the same ones.
	const struct sj_code_log *map = &table->sources[SJ_PERF_MAP].log;
	jit->wants_samples = map->has_contests || (map->record_count && jit->parent.object);
	uint64_t mtime = table->sources[SJ_PERF_MAP].mtime;
	if (jit->wants_samples && mtime)
		table->map_whole = sj_jit_times_after(&jit->place, mtime);
	jit->has_lines = table->wants_lines;
	jit->is_warm = true;
	return SYMJET_OK;
}

static enum symjet_result refresh(struct jit_object *jit)
{
	bool is_stale = true;
	pthread_rwlock_rdlock(&jit->lock);
	enum symjet_result result =
		jit->is_warm ? sj_jit_table_is_stale(&jit->table, &jit->place, &is_stale)
			     : SYMJET_OK;
	pthread_rwlock_unlock(&jit->lock);
	if (result != SYMJET_OK || !is_stale)
		return result;
	pthread_rwlock_wrlock(&jit->lock);
	result = catch_up(jit);
	count_bytes(jit);
	pthread_rwlock_unlock(&jit->lock);
	return result;
}

static enum symjet_result load_symbols(struct sj_object *object)
{
	for (struct jit_object *jit = jit_of(object); jit; jit = parent_of(jit))
		SJ_TRY(refresh(jit));
	return SYMJET_OK;
}

static enum symjet_result load_lines(struct sj_object *object)
{
	enum symjet_result result = SYMJET_OK;
	for (struct jit_object *jit = jit_of(object); jit && !result; jit = parent_of(jit)) {
		if (jit->has_lines)
			continue;
		pthread_rwlock_wrlock(&jit->lock);
		jit->table.wants_lines = true;
		result = catch_up(jit);
		count_bytes(jit);
		pthread_rwlock_unlock(&jit->lock);
	}
	return result;
}

static bool is_warm(const struct sj_object *object)
{
	const struct jit_object *jit = jit_of(object);
	while (jit && jit->is_warm)
		jit = parent_of(jit);
	return !jit;
}

static uint64_t changes(const struct sj_object *object)
{
	uint64_t sum = 0;
	for (const struct jit_object *jit = jit_of(object); jit; jit = parent_of(jit))
		sum += jit->changes;
	return sum;
}

static void enter(struct sj_object *object)
{
	for (struct jit_object *jit = jit_of(object); jit; jit = parent_of(jit))
		pthread_rwlock_rdlock(&jit->lock);
}

static void leave(struct sj_object *object)
{
	for (struct jit_object *jit = jit_of(object); jit; jit = parent_of(jit))
		pthread_rwlock_unlock(&jit->lock);
}

struct answer {
	struct sj_naming naming;
	const struct jit_object *from;
	uint32_t dso; // of `from`; 0 if that is the object that was asked
};

static struct answer ask(const struct jit_object *jit, struct sj_code_query query);

// Memory that the process mapped itself holds nothing of its parent's.
static struct answer ask_parent(const struct jit_object *jit, struct sj_code_query query)
{
	if (!jit->parent.object || !query.mapper || query.mapper == jit->place.owner.pid)
		return (struct answer){0};
	query.time = jit->parent.time;
	struct answer answer = ask(parent_of(jit), query);
	struct sj_naming naming = answer.naming;
	if (naming.code && !naming.is_sure &&
	    sj_jit_is_written_after(&answer.from->place, naming.written_at, query.time))
		return (struct answer){0};
	answer.dso = answer.dso ? answer.dso : jit->parent.dso;
	return answer;
}

static bool says_anything(struct sj_naming naming)
{
	return naming.code || naming.is_ambiguous;
}

static struct answer ask(const struct jit_object *jit, struct sj_code_query query)
{
	struct answer own = {sj_jit_table_find(&jit->table, query.addr, query.time), jit, 0};
	if (!jit->parent.object || own.naming.is_ambiguous ||
	    (own.naming.code && own.naming.is_sure))
		return own;
	struct answer inherited = ask_parent(jit, query);
	if (!says_anything(inherited.naming))
		return own;
	if (!own.naming.code)
		return inherited;
	// Both name the address, and the child may have run its parent's code there before its own.
	if (!inherited.naming.code || !sj_code_same_name(own.naming.code, inherited.naming.code))
		own.naming = (struct sj_naming){.is_ambiguous = true};
	return own;
}

static enum symjet_status status_of_miss(const struct sj_jit_table *table)
{
	return SJ_MAX(table->sources[SJ_PERF_MAP].status, table->sources[SJ_JITDUMP].status);
}

static struct symjet_frame find(const struct sj_object *object, struct sj_code_query query)
{
	const struct jit_object *jit = jit_of(object);
	struct answer answer = ask(jit, query);
	const struct sj_code *code = answer.naming.code;
	if (!code)
		return (struct symjet_frame){
			query.addr,
			answer.naming.is_ambiguous ? SYMJET_AMBIGUOUS : status_of_miss(&jit->table),
			answer.dso};
	uint32_t number = (uint32_t)(code - answer.from->table.store.codes.at);
	return (struct symjet_frame){query.addr - code->start, SYMJET_FIRST_SYMBOL + number,
				     answer.dso};
}

// A parent is asked about the time of the fork, whatever the query's.
static bool lasts(const struct sj_object *object, struct sj_code_query query)
{
	return sj_jit_table_lasts(&jit_of(object)->table, query.addr, query.time);
}

static bool get_symbol(struct sj_object *object, uint32_t id, struct symjet_symbol *symbol)
{
	struct jit_object *jit = jit_of(object);
	const struct sj_code_store *store = &jit->table.store;
	pthread_rwlock_rdlock(&jit->lock);
	bool is_known = id - SYMJET_FIRST_SYMBOL < store->codes.count;
	if (is_known) {
		const struct sj_code *code = &store->codes.at[id - SYMJET_FIRST_SYMBOL];
		*symbol = (struct symjet_symbol){
			.name = code->name, .length = code->length, .objdump_addr = code->start};
	}
	pthread_rwlock_unlock(&jit->lock);
	return is_known;
}

static uint64_t find_line(const struct sj_object *object, uint32_t symbol, uint64_t offset)
{
	const struct sj_jit_table *table = &jit_of(object)->table;
	uint32_t number = symbol - SYMJET_FIRST_SYMBOL;
	return number < table->store.codes.count
		       ? sj_jit_lines_find(&table->lines, table->store.codes.at[number].origin,
					   offset)
		       : 0;
}

static bool get_line(struct sj_object *object, uint64_t chain, struct symjet_level *level)
{
	struct jit_object *jit = jit_of(object);
	pthread_rwlock_rdlock(&jit->lock);
	bool is_known = sj_jit_lines_get(&jit->table.lines, chain, level);
	pthread_rwlock_unlock(&jit->lock);
	return is_known;
}

static void describe_lines(struct sj_object *object, struct symjet_line_info *info)
{
	struct jit_object *jit = jit_of(object);
	char path[SJ_PATH_MAX];
	pthread_rwlock_rdlock(&jit->lock);
	sj_jit_lines_describe(&jit->table.lines, info);
	if (info->source)
		snprintf(info->path, sizeof info->path, "%.*s", (int)sizeof info->path - 1,
			 sj_jit_path(&jit->place, SJ_JITDUMP, path));
	pthread_rwlock_unlock(&jit->lock);
}

static bool wants_samples(const struct sj_object *object)
{
	return !jit_of(object)->is_warm || jit_of(object)->wants_samples;
}

typedef SJ_VEC(struct sj_milestone) milestones;

static uint64_t lines_known(const struct sj_jit_table *table)
{
	return table->milestones.count ? table->milestones.at[table->milestones.count - 1].lines
				       : 0;
}

static bool find_milestones(const struct jit_object *jit, const struct sj_code_query *samples,
			    size_t count, milestones *found)
{
	uint64_t known = lines_known(&jit->table);
	for (size_t i = 0; i < count; i++) {
		uint64_t lines = sj_jit_table_lines_shown(&jit->table, samples[i].addr);
		if (lines <= known || says_anything(ask_parent(jit, samples[i]).naming))
			continue;
		known = lines;
		if (!sj_vec_push(found, (struct sj_milestone){samples[i].time, lines}))
			return false;
	}
	return true;
}

static enum symjet_result note_samples(struct sj_object *object,
				       const struct sj_code_query *samples, size_t count)
{
	struct jit_object *jit = jit_of(object);
	struct sj_jit_table *table = &jit->table;
	SJ_AUTO_FREE milestones found = {0};
	enter(object);
	uint64_t rewrites = table->map_rewrites;
	bool done = find_milestones(jit, samples, count, &found);
	leave(object);
	SJ_TRY_ALLOC(done);
	if (!found.count)
		return SYMJET_OK;
	pthread_rwlock_wrlock(&jit->lock);
	SJ_EACH (milestone, &found)
		if (done && rewrites == table->map_rewrites)
			done = sj_vec_push(&table->milestones, *milestone);
	count_bytes(jit);
	pthread_rwlock_unlock(&jit->lock);
	SJ_TRY_ALLOC(done);
	return SYMJET_OK;
}

static const char *problem_of(const struct sj_jit_table *table, enum symjet_status status)
{
	const struct sj_jit_source *map = &table->sources[SJ_PERF_MAP];
	if (table->problem || status)
		return table->problem ? table->problem : "not found";
	if (table->sources[SJ_JITDUMP].log.has_contests && table->is_on_other_clock)
		return "its jitdump reuses addresses, and the samples are on another clock";
	if (map->read_to < map->seen.size)
		return "its map's last line has no newline yet, and is not used";
	return map->log.has_contests ? "its map reuses addresses, and has no times" : "";
}

static void describe(struct sj_object *object, struct symjet_dso_info *info)
{
	struct jit_object *jit = jit_of(object);
	pthread_rwlock_rdlock(&jit->lock);
	enum symjet_status status = status_of_miss(&jit->table);
	info->has_offsets = true;
	info->loaded = status == SYMJET_NO_SYMBOL;
	info->status = info->loaded || !jit->is_warm ? SYMJET_RESOLVED : status;
	info->symbol_count = jit->table.store.codes.count;
	snprintf(info->problem, sizeof info->problem, "%s", problem_of(&jit->table, info->status));
	pthread_rwlock_unlock(&jit->lock);
}

static enum symjet_result collect(struct sj_object *object, const struct sj_collector *collector)
{
	SJ_TRY(load_symbols(object));
	// A place that has been settled no longer changes.
	for (const struct jit_object *jit = jit_of(object); jit; jit = parent_of(jit))
		SJ_TRY(sj_collect_jit(collector, &jit->place));
	return SYMJET_OK;
}

static void destroy(struct sj_object *object)
{
	struct jit_object *jit = jit_of(object);
	object->cache->budget.bytes -= jit->bytes;
	sj_object_release(&jit->parent.object);
	sj_jit_table_deinit(&jit->table);
	free(jit);
}

static const struct sj_growing_type growing_type = {
	.is_warm = is_warm,
	.changes = changes,
	.enter = enter,
	.leave = leave,
	.find = find,
	.lasts = lasts,
	.find_line = find_line,
	.load_lines = load_lines,
	.get_symbol = get_symbol,
	.get_line = get_line,
	.describe_lines = describe_lines,
	.wants_samples = wants_samples,
	.note_samples = note_samples,
};

static const struct sj_object_type jit_type = {
	.load_symbols = load_symbols,
	.describe = describe,
	.collect = collect,
	.destroy = destroy,
	.growing = &growing_type,
};

static size_t size_of(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

static const char *keep(char *room, const char *text)
{
	return text ? memcpy(room, text, size_of(text)) : NULL;
}

enum symjet_result sj_jit_object_create(struct symjet_cache *cache, const struct sj_search *search,
					const struct sj_jit_owner *owner, const char *symfs,
					const char *dump, struct sj_jit_parent parent,
					struct sj_object **object)
{
	struct jit_object *jit = calloc(1, sizeof *jit + size_of(symfs) + size_of(dump));
	SJ_TRY_ALLOC(jit);
	jit->place = (struct sj_jit_place){.owner = *owner,
					   .symfs = keep(jit->text, symfs),
					   .dump = keep(jit->text + size_of(symfs), dump)};
	// Without a limit, a daemon that forks for ever would keep every generation.
	if (parent.object && jit_of(parent.object)->ancestors < SJ_MAX_JIT_ANCESTORS) {
		jit->parent = parent;
		jit->ancestors = jit_of(sj_object_acquire(parent.object))->ancestors + 1;
	}
	// Busy readers must not keep a refresh waiting for ever.
	jit->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
	sj_jit_table_init(&jit->table, search, owner->flags & SYMJET_MAP_OTHER_CLOCK);
	jit->table.has_parent = jit->parent.object != NULL;
	snprintf(jit->map_name, sizeof jit->map_name, "/tmp/perf-%u.map", owner->pid);
	sj_object_init(&jit->object, &jit_type, cache, SYMJET_DSO_JIT,
		       dump ? jit->place.dump : jit->map_name);
	*object = &jit->object;
	return SYMJET_OK;
}

const struct sj_jit_owner *sj_jit_object_owner(const struct sj_object *object)
{
	return &jit_of(object)->place.owner;
}

const char *sj_jit_object_dump(const struct sj_object *object)
{
	return jit_of(object)->place.dump;
}

struct sj_jit_parent sj_jit_object_parent(const struct sj_object *object)
{
	return jit_of(object)->parent;
}
