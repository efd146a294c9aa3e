#include "engine/engine.h"

#include <string.h>

#include "base/limits.h"
#include "base/vec.h"
#include "engine/registry.h"
#include "engine/sync/threads.h"

enum {
	DEFAULT_RETRY_MS = 30000
};

const char *symjet_version(void)
{
	return SJ_VERSION;
}

const char *symjet_status_name(enum symjet_status status)
{
	static const char *const names[SYMJET_STATUS_COUNT] = {
		"ok",        "no-map",    "no-file", "wrong-build", "bad-file",
		"no-symbol", "bad-input", "pending", "ambiguous"};
	return (size_t)status < SJ_COUNT(names) ? names[status] : "?";
}

enum symjet_result symjet_engine_create(const struct symjet_options *given,
					struct symjet_engine **out)
{
	struct symjet_options options = {0};
	if (given)
		SJ_TRY(sj_copy_in(&options, sizeof options, given));
	const struct sj_search *search = sj_search_select(options.search);
	if (!search)
		return sj_fail(SYMJET_INVALID, "this CPU cannot run that search routine");
	if (options.threads > SJ_MAX_THREADS || options.reserved)
		return sj_fail(SYMJET_INVALID,
			       "options: more than %d threads, or a reserved field set",
			       SJ_MAX_THREADS);

	struct symjet_engine *engine = sj_zeroed_lines(sizeof *engine);
	SJ_TRY_ALLOC(engine);
	sj_rcu_start();
	engine->search = search;
	engine->retry_ms = options.retry_ms ? options.retry_ms : DEFAULT_RETRY_MS;
	engine->budget.limit = options.memory_budget;
	engine->reclaimer.threshold =
		options.memory_budget
			? SJ_MAX(SJ_MIN(options.memory_budget / 16, 64 * SJ_MIB), SJ_MIB)
			: 8 * SJ_MIB;
	pthread_mutex_init(&engine->writers, NULL);
	pthread_mutex_init(&engine->reclaimer.lock, NULL);
	sj_loader_init(&engine->loader,
		       options.threads ? options.threads : symjet_default_threads());
	enum symjet_result result = sj_search_paths_init(&engine->paths, &options);
	if (result != SYMJET_OK) {
		symjet_engine_destroy(engine);
		return result;
	}
	*out = engine;
	return SYMJET_OK;
}

void symjet_engine_destroy(struct symjet_engine *engine)
{
	if (!engine)
		return;
	sj_loader_deinit(&engine->loader);
	sj_rcu_collect(&engine->reclaimer, engine, true);
	sj_spaces_deinit(engine);
	sj_registry_deinit(engine);
	sj_search_paths_deinit(&engine->paths);
	for (size_t i = 0; i < SJ_COUNT(engine->kernel_files); i++) {
		free(engine->kernel_files[i].source);
		free(engine->kernel_files[i].stored_as);
	}
	free(engine);
}

struct sj_draft *sj_draft_create(_Atomic(struct sj_node *) *tree, const struct sj_value_type *type)
{
	struct sj_draft *draft = malloc(sizeof *draft);
	if (draft)
		*draft = (struct sj_draft){
			.tree = tree, .type = type, .root = sj_tree_acquire(sj_published(tree))};
	return draft;
}

void sj_draft_destroy(struct sj_draft **draft)
{
	if (*draft)
		sj_tree_release((*draft)->root, (*draft)->type);
	free(SJ_TAKE(*draft));
}

static void release_old_root(struct symjet_engine *engine, struct sj_garbage *garbage)
{
	struct sj_draft *draft = SJ_CONTAINER(garbage, struct sj_draft, garbage);
	SJ_LOCKED(&engine->writers);
	sj_draft_destroy(&draft);
}

void sj_publish(struct symjet_engine *engine, struct sj_draft **draft, size_t bytes)
{
	struct sj_draft *old = SJ_TAKE(*draft);
	old->root = atomic_exchange_explicit(old->tree, old->root, memory_order_release);
	old->garbage.release = release_old_root;

	sj_rcu_defer(&engine->reclaimer, &old->garbage, 2 * SJ_KIB + bytes);
}

void sj_engine_collect(struct symjet_engine *engine)
{
	sj_rcu_collect(&engine->reclaimer, engine, false);
}

enum symjet_result symjet_engine_stats(struct symjet_engine *engine, struct symjet_stats *out)
{
	struct sj_budget *budget = &engine->budget;
	struct symjet_stats stats = {
		.loads = engine->loader.loads,
		.failed_loads = engine->loader.failed_loads,
		.evictions = budget->evictions,
		.table_bytes = budget->bytes,
		.name_bytes = budget->name_bytes,
		.symbols = budget->symbols,
	};
	for (size_t stripe = 0; stripe < SJ_STRIPES; stripe++)
		for (size_t status = 0; status < SYMJET_STATUS_COUNT; status++)
			stats.frames[status] += engine->stripes[stripe].frames[status];
	SJ_LOCKED(&engine->writers);
	stats.dsos = engine->dso_count;
	stats.processes = engine->process_count;
	return sj_copy_out(out, &stats, sizeof stats);
}
