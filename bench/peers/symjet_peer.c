#include "bench/peers/symjet_peer.h"

#include <stdio.h>

struct symjet_engine *engine_create(enum symjet_search search, size_t threads)
{
	struct symjet_options settings = {
		.size = sizeof settings, .search = search, .threads = (uint32_t)threads};
	struct symjet_engine *engine;
	MUST(symjet_engine_create(&settings, &engine));
	return engine;
}

struct symjet_event map_event(const struct scene *scene, uint32_t pid,
			      const struct mapping *mapping)
{
	return (struct symjet_event){.kind = SYMJET_EVENT_MAP,
				     .pid = pid,
				     .time = mapping->time,
				     .start = mapping->start,
				     .length = mapping->length,
				     .pgoff = mapping->pgoff,
				     .path = scene->images[mapping->image].path};
}

void engine_add_scene(struct symjet_engine *engine, const struct scene *scene)
{
	if (scene_is_kernel(scene)) {
		struct symjet_kernel kernel = {.size = sizeof kernel};
		*(scene->kind == SCENE_VMLINUX ? &kernel.vmlinux : &kernel.kallsyms) = scene->path;
		MUST(symjet_add_kernel(engine, &kernel));
		return;
	}
	SJ_AUTO_FREE struct symjet_event *events = allocate(scene->maps_each, sizeof *events);
	const struct mapping *mapping = scene->mappings;
	for (uint32_t process = 0; process < scene->process_count; process++) {
		for (size_t i = 0; i < scene->maps_each; i++)
			events[i] = map_event(scene, FIRST_PID + process, mapping++);
		MUST(symjet_update(engine, events, scene->maps_each));
	}
}

void engine_resolve(struct symjet_engine *engine, const struct workload *workload, size_t first,
		    size_t count, struct symjet_frame *frames)
{
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = count,
				     .addrs = workload->addrs + first,
				     .pid = FIRST_PID};
	if (workload->pids) {
		batch.pids = workload->pids + first;
		batch.flags = workload->flags + first;
		batch.times = workload->times + first;
	}
	MUST(symjet_resolve(engine, &batch, frames));
}

struct client {
	struct symjet_engine *engine;
	struct symjet_names *names; // of `dso`, or NULL
	uint32_t dso;
	struct symjet_frame frames[BATCH_ROWS];
};

static void drop_names(struct client *client)
{
	if (client->names)
		symjet_names_release(SJ_TAKE(client->names));
}

static struct answer answer(void *state, size_t index)
{
	struct client *client = state;
	const struct symjet_frame *frame = &client->frames[index];
	if (symjet_frame_status(frame) != SYMJET_RESOLVED)
		return (struct answer){0};
	if (!client->names || client->dso != frame->dso) {
		drop_names(client);
		client->dso = frame->dso;
		MUST(symjet_names_acquire(client->engine, frame->dso, &client->names));
	}
	struct symjet_symbol symbol;
	MUST(symjet_names_get(client->names, frame->symbol, false, &symbol));
	return (struct answer){symbol.name, frame->offset};
}

void engine_check(struct symjet_engine *engine, const struct workload *workload)
{
	SJ_AUTO_FREE struct client *client = allocate(1, sizeof *client);
	client->engine = engine;
	for (size_t first = 0; first < workload->count; first += BATCH_ROWS) {
		engine_resolve(engine, workload, first, BATCH_ROWS, client->frames);
		for (size_t i = 0; i < BATCH_ROWS; i++)
			check_answer("symjet", workload, first + i, answer(client, i));
	}
	drop_names(client);
}

static void *open_client(const struct peer *peer, const struct scene *scene)
{
	struct client *client = allocate(1, sizeof *client);
	client->engine = engine_create((enum symjet_search)peer->variant, 1);
	engine_add_scene(client->engine, scene);
	return client;
}

static void resolve(void *state, const struct workload *workload, size_t first, size_t count)
{
	struct client *client = state;
	engine_resolve(client->engine, workload, first, count, client->frames);
}

static void close_client(void *state)
{
	struct client *client = state;
	drop_names(client);
	symjet_engine_destroy(client->engine);
	free(client);
}

// "symjet" leaves the choice of kernel to the library.
__attribute__((constructor)) static void add_each_kernel(void)
{
	static char names[8][32];
	for (enum symjet_search search = 0; search < SJ_COUNT(names); search++) {
		if (!symjet_search_name(search) || !symjet_search_supported(search))
			continue;
		snprintf(names[search], sizeof names[search], "symjet-%s",
			 symjet_search_name(search));
		peer_add((struct peer){.name = search ? names[search] : "symjet",
				       .is_exact = true,
				       .variant = (int)search,
				       .open = open_client,
				       .resolve = resolve,
				       .answer = answer,
				       .close = close_client});
	}
}
