#include "engine/registry.h"

#include <string.h>

#include "base/build_id.h"
#include "base/limits.h"
#include "engine/jit.h"
#include "engine/sync/threads.h"
#include "io/file.h"

static struct sj_dso *dso_of(struct sj_entry entry)
{
	return *(struct sj_dso *const *)entry.value;
}

static struct sj_dso *first_with_hash(struct symjet_engine *engine, uint64_t hash)
{
	return sj_registry_peek(engine, (uint32_t)sj_map_get(&engine->dsos_by_hash, hash));
}

// A build-id stands for the file wherever it lies. The name and inode count only without one.
static uint64_t hash_identity(const struct sj_identity *identity)
{
	uint64_t hash = sj_hash_bytes(identity->kind, identity->section, strlen(identity->section));
	hash = sj_hash_mix(hash, identity->is_explicit | (uint64_t)identity->elf_class << 8 |
					 (uint64_t)identity->machine << 16);
	if (identity->build_id.length)
		return sj_hash_bytes(hash, identity->build_id.bytes, identity->build_id.length);
	hash = sj_hash_mix(sj_hash_mix(hash, identity->inode),
			   identity->generation ^ identity->version);
	return sj_hash_bytes(hash, identity->name, strlen(identity->name));
}

static bool same_identity(const struct sj_identity *a, const struct sj_identity *b)
{
	if (a->kind != b->kind || a->is_explicit != b->is_explicit ||
	    a->elf_class != b->elf_class || a->machine != b->machine ||
	    a->build_id.length != b->build_id.length || strcmp(a->section, b->section) != 0)
		return false;
	if (a->build_id.length)
		return !memcmp(a->build_id.bytes, b->build_id.bytes, a->build_id.length);
	return a->inode == b->inode && a->generation == b->generation && a->version == b->version &&
	       !strcmp(a->name, b->name);
}

static enum symjet_result create(struct symjet_engine *engine, const struct sj_identity *identity,
				 struct sj_dso **dso)
{
	if (engine->last_dso_id == UINT32_MAX)
		return sj_fail(SYMJET_TOO_LARGE, "the engine has used up its DSO ids");
	SJ_TRY_ALLOC(*dso = sj_dso_create(engine, identity, engine->last_dso_id + 1));
	return SYMJET_OK;
}

// Takes over the reference. With a hash, the DSO can be found by identity too.
static enum symjet_result publish(struct symjet_engine *engine, struct sj_dso **made,
				  struct sj_dso **out)
{
	struct sj_dso *dso = *made;
	SJ_AUTO(sj_draft_destroy) struct sj_draft *draft = sj_draft_create(&engine->dsos, NULL);
	SJ_TRY_ALLOC(draft &&
		     sj_tree_put(&draft->root, NULL, dso->id, &dso, sizeof(struct sj_dso *)));
	if (dso->hash) {
		dso->same_hash = first_with_hash(engine, dso->hash);
		SJ_TRY_ALLOC(sj_map_set(&engine->dsos_by_hash, dso->hash, dso->id));
	}
	sj_publish(engine, &draft, 0);
	engine->last_dso_id++;
	engine->dso_count++;
	*out = SJ_TAKE(*made);
	return SYMJET_OK;
}

static enum symjet_result fix(struct sj_dso *dso, struct sj_loaded **loaded,
			      struct sj_facts **facts, const char *problem)
{
	dso->is_fixed = true;
	if (!loaded) {
		dso->failure = SYMJET_NO_FILE;
		dso->retry_at = UINT64_MAX;
		SJ_TRY_ALLOC(dso->problem = strdup(problem));
		return SYMJET_OK;
	}
	dso->facts = SJ_TAKE(*facts);
	sj_loaded_bind(*loaded, dso->facts, dso->first_id, dso->id);
	sj_budget_admit(&dso->engine->budget, dso, SJ_TAKE(*loaded));
	return SYMJET_OK;
}

enum symjet_result sj_registry_get(struct symjet_engine *engine, const struct sj_identity *identity,
				   const struct sj_sighting *seen, struct sj_dso **dso)
{
	uint64_t hash = hash_identity(identity) | 1;
	for (*dso = first_with_hash(engine, hash); *dso; *dso = (*dso)->same_hash)
		if (same_identity(&(*dso)->identity, identity))
			return seen ? sj_loader_note_sighting(engine, *dso, seen) : SYMJET_OK;

	SJ_AUTO(sj_dso_release) struct sj_dso *made = NULL;
	SJ_TRY(create(engine, identity, &made));
	made->hash = hash;
	if (identity->kind == SYMJET_DSO_OTHER)
		SJ_TRY(fix(made, NULL, NULL, "no file lies behind it"));
	if (seen)
		SJ_TRY(sj_loader_note_sighting(engine, made, seen));
	return publish(engine, &made, dso);
}

enum symjet_result sj_registry_add_jit(struct symjet_engine *engine,
				       const struct sj_identity *identity,
				       const struct sj_jit_owner *owner, struct sj_dso **dso)
{
	SJ_AUTO(sj_dso_release) struct sj_dso *made = NULL;
	SJ_TRY(create(engine, identity, &made));
	SJ_TRY_ALLOC(made->jit = sj_jit_create(made, owner));
	return publish(engine, &made, dso);
}

static enum symjet_result add_fixed(struct symjet_engine *engine,
				    const struct sj_identity *identity, struct sj_loaded **loaded,
				    struct sj_facts **facts, const char *problem,
				    struct sj_dso **dso)
{
	SJ_AUTO(sj_dso_release) struct sj_dso *made = NULL;
	SJ_TRY(create(engine, identity, &made));
	SJ_TRY(fix(made, loaded, facts, problem));
	return publish(engine, &made, dso);
}

enum symjet_result sj_registry_add_function(struct symjet_engine *engine, const char *name,
					    uint64_t start, uint64_t size, struct sj_dso **dso)
{
	struct sj_symbol symbol = {start,
				   size,
				   name,
				   (uint32_t)strnlen(name, SJ_MAX_NAME),
				   SJ_SYMBOL_SIZED | SJ_SYMBOL_CODE,
				   0};
	SJ_AUTO(sj_loaded_destroy) struct sj_loaded *loaded = NULL;
	SJ_AUTO_FREE struct sj_facts *facts = NULL;
	SJ_TRY(sj_loaded_create(&symbol, 1, &loaded));
	SJ_TRY(sj_facts_of_identity(&facts));
	return add_fixed(
		engine,
		&(struct sj_identity){.kind = SYMJET_DSO_BPF, .name = "[bpf]", .section = ""},
		&loaded, &facts, NULL, dso);
}

static uint32_t hold_open(struct sj_dso *dso)
{
	dso->opens++;
	dso->uses++;
	return dso->id;
}

enum symjet_result sj_registry_open_fixed(struct symjet_engine *engine,
					  const struct sj_identity *identity,
					  struct sj_loaded **loaded, struct sj_facts **facts,
					  const char *problem, uint32_t *id)
{
	SJ_LOCKED(&engine->writers);
	struct sj_dso *dso;
	SJ_TRY(add_fixed(engine, identity, loaded, facts, problem, &dso));
	*id = hold_open(dso);
	return SYMJET_OK;
}

enum symjet_result sj_registry_open(struct symjet_engine *engine,
				    const struct sj_identity *identity,
				    const struct sj_sighting *seen, uint32_t *id)
{
	sj_engine_collect(engine);
	SJ_LOCKED(&engine->writers);
	struct sj_dso *dso;
	SJ_TRY(sj_registry_get(engine, identity, seen, &dso));
	*id = hold_open(dso);
	return SYMJET_OK;
}

enum symjet_result symjet_dso_open(struct symjet_engine *engine, const char *path,
				   const struct symjet_build_id *id, uint32_t *dso)
{
	char hex[SJ_BUILD_ID_HEX], real[SJ_PATH_MAX];
	struct sj_identity identity = {
		.name = path, .section = ".text", .is_explicit = path != NULL};
	if (id)
		identity.build_id = *id;
	if (identity.build_id.length > SYMJET_BUILD_ID_MAX || (!path && !identity.build_id.length))
		return sj_fail(SYMJET_INVALID,
			       "a DSO needs a path, or a build-id of at most %d bytes",
			       SYMJET_BUILD_ID_MAX);
	if (!path) {
		identity.name = symjet_build_id_format(id, hex);
		return sj_registry_open(engine, &identity, NULL, dso);
	}
	// A file that replaces this one gets another id. The working directory may change.
	struct stat status;
	if (!stat(path, &status)) {
		identity.inode = status.st_ino;
		identity.version = sj_hash_bytes(0, &status.st_mtim, sizeof status.st_mtim);
	}
	bool is_real = *path != '/' && realpath(path, real) && !access(real, F_OK);
	return sj_registry_open(
		engine, &identity,
		&(struct sj_sighting){.path = is_real ? real : path, .flags = SYMJET_MAP_DATA},
		dso);
}

void symjet_dso_close(struct symjet_engine *engine, uint32_t id)
{
	SJ_LOCKED(&engine->writers);
	struct sj_dso *dso = sj_registry_peek(engine, id);
	if (dso && dso->opens) {
		dso->opens--;
		dso->uses--;
	}
}

enum symjet_result sj_registry_acquire(struct symjet_engine *engine, uint32_t id,
				       struct sj_dso **dso)
{
	sj_rcu_read_lock();
	*dso = sj_dso_acquire(sj_registry_peek(engine, id));
	sj_rcu_read_unlock();
	return *dso ? SYMJET_OK : sj_fail(SYMJET_NOT_FOUND, "no DSO has the id %u", id);
}

static void release_forgotten(struct symjet_engine *engine, struct sj_garbage *garbage)
{
	(void)engine;
	struct sj_dso *dso = SJ_CONTAINER(garbage, struct sj_dso, garbage);
	sj_dso_release(&dso);
}

static void unhash(struct symjet_engine *engine, struct sj_dso *dso)
{
	struct sj_dso *before = first_with_hash(engine, dso->hash);
	if (before == dso) {
		sj_map_set(&engine->dsos_by_hash, dso->hash,
			   dso->same_hash ? dso->same_hash->id : 0);
		return;
	}
	while (before->same_hash != dso)
		before = before->same_hash;
	before->same_hash = dso->same_hash;
}

enum symjet_result sj_registry_sweep(struct symjet_engine *engine, bool *has_jit_tables)
{
	const struct sj_node *all = sj_published(&engine->dsos);
	size_t idle_files = 0;
	for (struct sj_entry at = sj_tree_ceiling(all, 0); at.value;
	     at = sj_tree_after(all, at.key))
		idle_files += !dso_of(at)->uses && dso_of(at)->hash;

	SJ_AUTO_VEC(struct sj_dso *) doomed = {0};
	SJ_AUTO(sj_draft_destroy) struct sj_draft *draft = sj_draft_create(&engine->dsos, NULL);
	SJ_TRY_ALLOC(draft);
	for (struct sj_entry at = sj_tree_ceiling(all, 0); at.value;
	     at = sj_tree_after(all, at.key)) {
		struct sj_dso *dso = dso_of(at);
		if (dso->uses || (dso->hash && idle_files-- <= SJ_MAX_IDLE_DSOS))
			continue;
		SJ_TRY_ALLOC(sj_vec_push(&doomed, dso) &&
			     sj_tree_remove(&draft->root, NULL, dso->id));
	}
	SJ_EACH (dso, &doomed)
		if ((*dso)->hash)
			unhash(engine, *dso);
	sj_publish(engine, &draft, doomed.count * SJ_BYTES_PER_CHANGE);
	SJ_EACH (dso, &doomed) {
		*has_jit_tables |= (*dso)->jit && sj_jit_is_warm((*dso)->jit);
		sj_loader_forget(engine, *dso);
		(*dso)->garbage.release = release_forgotten;
		sj_rcu_defer(&engine->reclaimer, &(*dso)->garbage, sizeof **dso);
	}
	engine->dso_count -= doomed.count;
	return SYMJET_OK;
}

void symjet_rescan(struct symjet_engine *engine)
{
	pthread_mutex_lock(&engine->writers);
	const struct sj_node *all = sj_published(&engine->dsos);
	for (struct sj_entry at = sj_tree_ceiling(all, 0); at.value;
	     at = sj_tree_after(all, at.key))
		sj_loader_look_again(engine, dso_of(at));
	pthread_mutex_unlock(&engine->writers);
	sj_engine_collect(engine);
}

void sj_registry_deinit(struct symjet_engine *engine)
{
	struct sj_node *all = sj_published(&engine->dsos);
	for (struct sj_entry at = sj_tree_ceiling(all, 0); at.value;
	     at = sj_tree_after(all, at.key)) {
		struct sj_dso *dso = dso_of(at);
		sj_dso_release(&dso);
	}
	sj_tree_release(all, NULL);
	sj_map_deinit(&engine->dsos_by_hash);
}
