#include "engine/machine/registry.h"

#include "base/build_id.h"
#include "base/limits.h"
#include "engine/cache/file_object.h"
#include "engine/cache/objects.h"
#include "engine/sync/threads.h"

// This engine's use of a port, which other engines may share.
struct attachment {
	struct sj_port *port;
	size_t uses; // ranges and logged steps
	struct sj_link link;
};

struct sj_kin {
	struct symjet_build_id id;
	struct sj_list dsos;
	struct sj_dso *at_hand; // the first of them whose file was at its path
};

static uint64_t hash_of_pointer(const void *pointer)
{
	return (uintptr_t)pointer;
}

static bool has_object(const void *dso, const void *object)
{
	return ((const struct sj_dso *)dso)->object == object;
}

static bool has_port(const void *attachment, const void *port)
{
	return ((const struct attachment *)attachment)->port == port;
}

static uint64_t hash_of_id(const struct symjet_build_id *id)
{
	return sj_hash_bytes(0, id->bytes, id->length);
}

static bool has_id(const void *kin, const void *id)
{
	return sj_build_ids_equal(&((const struct sj_kin *)kin)->id, id);
}

static struct sj_dso *dso_of(struct sj_entry entry)
{
	return *(struct sj_dso *const *)entry.value;
}

void sj_registry_init(struct sj_registry *registry, struct sj_writers *writers,
		      struct symjet_cache *cache, const struct sj_search *search)
{
	*registry = (struct sj_registry){.writers = writers, .cache = cache, .search = search};
}

enum symjet_result sj_registry_acquire(struct sj_registry *registry, uint32_t id,
				       struct sj_object **object)
{
	sj_rcu_read_lock();
	const struct sj_dso *dso = sj_registry_peek(registry, id);
	*object = dso ? sj_object_acquire(dso->object) : NULL;
	sj_rcu_read_unlock();
	return dso ? SYMJET_OK : sj_fail(SYMJET_NOT_FOUND, "no DSO has the id %u", id);
}

enum symjet_result sj_registry_get(struct sj_registry *registry, struct sj_object *object,
				   struct sj_dso *parent, struct sj_dso **out)
{
	if ((*out = sj_set_find(&registry->by_object, hash_of_pointer(object), has_object, object)))
		return SYMJET_OK;
	if (registry->last_id == UINT32_MAX)
		return sj_fail(SYMJET_TOO_LARGE, "the engine has used up its DSO ids");
	SJ_AUTO_FREE struct sj_dso *dso = malloc(sizeof *dso);
	SJ_AUTO(sj_draft_destroy)
	struct sj_draft *draft = sj_draft_create(registry->writers, &registry->dsos, NULL);
	SJ_TRY_ALLOC(dso && draft);
	*dso = (struct sj_dso){.object = object, .id = registry->last_id + 1, .parent = parent};
	for (enum sj_side side = SJ_BY_OFFSET; side <= SJ_BY_OBJDUMP; side++)
		dso->whole[side] = (struct sj_range){
			.last = UINT64_MAX, .link = &object->whole[side].link, .id = dso->id};
	SJ_TRY_ALLOC(sj_tree_put(&draft->root, NULL, dso->id, &dso, sizeof(struct sj_dso *)) &&
		     sj_set_add(&registry->by_object, hash_of_pointer(object), dso));
	sj_object_acquire(object);
	sj_dso_count_use(parent, 1);
	sj_publish(&draft, 0);
	registry->last_id++;
	registry->count++;
	*out = SJ_TAKE(dso);
	return SYMJET_OK;
}

static bool has_like_claim(const void *dso, const void *claim)
{
	return sj_claims_alike(sj_object_claim(((const struct sj_dso *)dso)->object), claim);
}

static void unlist_claim(struct sj_registry *registry, struct sj_dso *dso)
{
	if (dso->has_claim_listed)
		sj_set_remove(&registry->by_claim, sj_claim_hash(sj_object_claim(dso->object)),
			      dso);
	dso->has_claim_listed = false;
}

// A file that is known only by its path may have been replaced since its headers were read.
static bool may_be_outdated(const struct sj_dso *dso, const struct sj_claim *claim)
{
	return claim->kind == SYMJET_DSO_FILE && !sj_claim_identifies(claim) && !claim->inode &&
	       dso->object->headers;
}

static enum symjet_result get_file(struct sj_registry *registry, const struct sj_claim *claim,
				   struct sj_dso **dso)
{
	uint64_t hash = sj_claim_hash(claim);
	*dso = sj_set_find(&registry->by_claim, hash, has_like_claim, claim);
	if (*dso && !may_be_outdated(*dso, claim))
		return SYMJET_OK;
	if (*dso)
		unlist_claim(registry, *dso);
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_file_object_open(registry->cache, claim, &object));
	SJ_TRY(sj_registry_get(registry, object, NULL, dso));
	SJ_TRY_ALLOC(sj_set_add(&registry->by_claim, hash, *dso));
	(*dso)->has_claim_listed = true;
	return SYMJET_OK;
}

static const char *path_of(const struct sj_dso *dso)
{
	return sj_object_claim(dso->object)->path;
}

static enum symjet_result join_kin(struct sj_registry *registry, struct sj_dso *dso,
				   struct sj_kin *kin, const struct symjet_build_id *id)
{
	if (!kin) {
		SJ_AUTO_FREE struct sj_kin *made = calloc(1, sizeof *made);
		SJ_TRY_ALLOC(made && sj_set_add(&registry->kins, hash_of_id(id), made));
		kin = SJ_TAKE(made);
		kin->id = *id;
	}
	dso->kin = kin;
	sj_list_append(&kin->dsos, &dso->kin_link);
	return SYMJET_OK;
}

static void leave_kin(struct sj_registry *registry, struct sj_dso *dso)
{
	struct sj_kin *kin = SJ_TAKE(dso->kin);
	if (!kin)
		return;
	sj_list_remove(&kin->dsos, &dso->kin_link);
	if (kin->at_hand == dso)
		kin->at_hand = NULL;
	if (kin->dsos.count)
		return;
	sj_set_remove(&registry->kins, hash_of_id(&kin->id), kin);
	free(kin);
}

static enum symjet_result offer_copy(struct sj_dso *copy, uint64_t time)
{
	SJ_EACH_LINK (link, &copy->kin->dsos) {
		struct sj_object *object = SJ_CONTAINER(link, struct sj_dso, kin_link)->object;
		if (!sj_object_claim(object)->is_at_hand)
			SJ_TRY(sj_object_note_copy(object, path_of(copy), time));
	}
	copy->kin->at_hand = copy;
	return SYMJET_OK;
}

enum symjet_result sj_registry_get_mapped(struct sj_registry *registry, struct sj_claim claim,
					  uint64_t time, struct sj_dso **dso)
{
	const struct symjet_build_id *id = &claim.build_id;
	bool has_kin = claim.kind == SYMJET_DSO_FILE && id->length;
	struct sj_kin *kin =
		has_kin ? sj_set_find(&registry->kins, hash_of_id(id), has_id, id) : NULL;
	if (kin && kin->at_hand && !claim.is_at_hand && !sj_is_believed(claim.standing))
		claim.copy = path_of(kin->at_hand);
	SJ_TRY(get_file(registry, &claim, dso));
	if (has_kin && !(*dso)->kin)
		SJ_TRY(join_kin(registry, *dso, kin, id));
	return has_kin && claim.is_at_hand && !(*dso)->kin->at_hand ? offer_copy(*dso, time)
								    : SYMJET_OK;
}

static struct attachment *attachment_of(const struct sj_registry *registry,
					const struct sj_port *port)
{
	return sj_set_find(&registry->attachments, hash_of_pointer(port), has_port, port);
}

enum symjet_result sj_registry_attach(struct sj_registry *registry, struct sj_dso *dso,
				      enum sj_side side, struct sj_shape shape,
				      struct sj_port **port)
{
	SJ_TRY(sj_port_open(dso->object, side, shape, port));
	if (attachment_of(registry, *port)) {
		sj_port_close(*port);
		return SYMJET_OK;
	}
	SJ_AUTO_FREE struct attachment *made = calloc(1, sizeof *made);
	if (!made || !sj_set_add(&registry->attachments, hash_of_pointer(*port), made)) {
		sj_port_close(*port);
		return sj_no_memory();
	}
	made->port = *port;
	sj_list_append(&dso->attachments, &SJ_TAKE(made)->link);
	return SYMJET_OK;
}

void sj_registry_count_port(struct sj_registry *registry, const struct sj_port *port, int change)
{
	if (port)
		attachment_of(registry, port)->uses += (size_t)change;
}

// Old roots count as uses until their grace period is over, so no reader can be at these ports.
static void detach_unused(struct sj_registry *registry, struct sj_dso *dso)
{
	struct sj_link *link = dso->attachments.first;
	for (size_t left = dso->attachments.count; left; left--) {
		struct attachment *attachment = SJ_CONTAINER(link, struct attachment, link);
		link = link->next;
		if (attachment->uses)
			continue;
		sj_list_remove(&dso->attachments, &attachment->link);
		sj_set_remove(&registry->attachments, hash_of_pointer(attachment->port),
			      attachment);
		sj_port_close(attachment->port);
		free(attachment);
	}
}

static bool is_idle(const struct sj_dso *dso)
{
	return !dso->uses && !dso->attachments.count;
}

static void destroy(struct sj_garbage *garbage)
{
	struct sj_dso *dso = SJ_CONTAINER(garbage, struct sj_dso, garbage);
	sj_object_release(&dso->object);
	free(dso);
}

static void forget(struct sj_registry *registry, struct sj_dso *dso)
{
	sj_set_remove(&registry->by_object, hash_of_pointer(dso->object), dso);
	unlist_claim(registry, dso);
	leave_kin(registry, dso);
	sj_dso_count_use(dso->parent, -1);
	registry->count--;
	dso->garbage.release = destroy;
	sj_rcu_defer(&registry->writers->reclaimer, &dso->garbage, SJ_KIB);
}

static size_t count_idle_files(struct sj_registry *registry)
{
	const struct sj_node *all = sj_published(&registry->dsos);
	size_t count = 0;
	for (struct sj_entry at = sj_tree_ceiling(all, 0); at.value;
	     at = sj_tree_after(all, at.key)) {
		detach_unused(registry, dso_of(at));
		count += is_idle(dso_of(at)) && sj_object_claim(dso_of(at)->object);
	}
	return count;
}

// Sets `*has_orphaned` if a DSO that was kept only for its children may now go too.
static enum symjet_result sweep(struct sj_registry *registry, size_t most_idle_files,
				bool *has_forgotten, bool *has_orphaned)
{
	const struct sj_node *all = sj_published(&registry->dsos);
	size_t idle_files = count_idle_files(registry);
	SJ_AUTO_VEC(struct sj_dso *) doomed = {0};
	SJ_AUTO(sj_draft_destroy)
	struct sj_draft *draft = sj_draft_create(registry->writers, &registry->dsos, NULL);
	SJ_TRY_ALLOC(draft);
	for (struct sj_entry at = sj_tree_ceiling(all, 0); at.value;
	     at = sj_tree_after(all, at.key)) {
		struct sj_dso *dso = dso_of(at);
		if (!is_idle(dso) ||
		    (sj_object_claim(dso->object) && idle_files-- <= most_idle_files))
			continue;
		SJ_TRY_ALLOC(sj_vec_push(&doomed, dso) &&
			     sj_tree_remove(&draft->root, NULL, dso->id));
	}
	if (doomed.count)
		sj_publish(&draft, doomed.count * SJ_BYTES_PER_CHANGE);
	SJ_EACH (dso, &doomed) {
		struct sj_dso *parent = (*dso)->parent;
		forget(registry, *dso);
		*has_forgotten = true;
		*has_orphaned |= parent && is_idle(parent);
	}
	return SYMJET_OK;
}

enum symjet_result sj_registry_sweep(struct sj_registry *registry, size_t most_idle_files,
				     bool *has_forgotten)
{
	registry->closed = 0;
	*has_forgotten = false;
	for (bool has_orphaned = true; has_orphaned;) {
		has_orphaned = false;
		SJ_TRY(sweep(registry, most_idle_files, has_forgotten, &has_orphaned));
	}
	return SYMJET_OK;
}

void sj_registry_start_afresh(struct sj_registry *registry)
{
	const struct sj_node *all = sj_published(&registry->dsos);
	for (struct sj_entry at = sj_tree_ceiling(all, 0); at.value;
	     at = sj_tree_after(all, at.key)) {
		unlist_claim(registry, dso_of(at));
		leave_kin(registry, dso_of(at));
	}
}

static uint32_t count_open(struct sj_dso *dso)
{
	dso->opens++;
	dso->uses++;
	return dso->id;
}

enum symjet_result sj_registry_open(struct sj_registry *registry, struct sj_object *object,
				    uint32_t *id)
{
	sj_rcu_reclaim(&registry->writers->reclaimer, SJ_RECLAIM_IF_FULL);
	SJ_LOCKED(&registry->writers->lock);
	struct sj_dso *dso;
	SJ_TRY(sj_registry_get(registry, object, NULL, &dso));
	*id = count_open(dso);
	return SYMJET_OK;
}

enum symjet_result sj_registry_open_file(struct sj_registry *registry, const struct sj_claim *claim,
					 uint32_t *id)
{
	sj_rcu_reclaim(&registry->writers->reclaimer, SJ_RECLAIM_IF_FULL);
	SJ_LOCKED(&registry->writers->lock);
	struct sj_dso *dso;
	SJ_TRY(get_file(registry, claim, &dso));
	*id = count_open(dso);
	return SYMJET_OK;
}

void sj_registry_close(struct sj_registry *registry, uint32_t id)
{
	SJ_LOCKED(&registry->writers->lock);
	struct sj_dso *dso = sj_registry_peek(registry, id);
	if (!dso || !dso->opens)
		return;
	dso->opens--;
	dso->uses--;
	// A sweep visits every DSO, so it waits for a good share of them to be closed. If it runs
	// out of memory, a later sweep does the work.
	bool has_forgotten;
	if (is_idle(dso) && ++registry->closed > registry->count / 4 &&
	    registry->count > SJ_MAX_IDLE_DSOS)
		sj_registry_sweep(registry, SJ_MAX_IDLE_DSOS, &has_forgotten);
}

void sj_registry_deinit(struct sj_registry *registry)
{
	struct sj_node *all = sj_published(&registry->dsos);
	for (struct sj_entry at = sj_tree_ceiling(all, 0); at.value;
	     at = sj_tree_after(all, at.key)) {
		detach_unused(registry, dso_of(at));
		leave_kin(registry, dso_of(at));
		destroy(&dso_of(at)->garbage);
	}
	sj_tree_release(all, NULL);
	sj_set_deinit(&registry->by_object);
	sj_set_deinit(&registry->by_claim);
	sj_set_deinit(&registry->attachments);
	sj_set_deinit(&registry->kins);
}
