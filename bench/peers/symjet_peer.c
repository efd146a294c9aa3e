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

static void reload(struct symjet_engine *engine, const struct scene *scene, uint32_t process,
		   size_t index)
{
	const struct mapping *mapping = &scene->reloads[process * scene->reloads_each + index];
	struct symjet_event events[] = {{.kind = SYMJET_EVENT_UNMAP,
					 .pid = FIRST_PID + process,
					 .time = mapping->time,
					 .start = mapping->start,
					 .length = PLUGIN_ROOM},
					map_event(scene, FIRST_PID + process, mapping)};
	MUST(symjet_update(engine, events, SJ_COUNT(events)));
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
		for (size_t i = 0; i < scene->reloads_each; i++)
			reload(engine, scene, process, i);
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
	struct symjet_lines *hold;
	struct symjet_frame frames[BATCH_ROWS];
	struct symjet_chain chains[FETCH_ROWS]; // each of the symbol alone
	struct symjet_level names[BATCH_ROWS];
};

struct client *client_create(struct symjet_engine *engine)
{
	struct client *client = allocate(1, sizeof *client);
	client->engine = engine;
	MUST(symjet_lines_create(engine, &client->hold));
	for (size_t i = 0; i < FETCH_ROWS; i++)
		client->chains[i].depth = 1;
	return client;
}

void client_destroy(struct client *client)
{
	symjet_lines_destroy(client->hold);
	free(client);
}

void client_resolve(void *state, const struct workload *workload, size_t first, size_t count)
{
	struct client *client = state;
	engine_resolve(client->engine, workload, first, count, client->frames);
}

void client_fetch_names(void *state, size_t count)
{
	struct client *client = state;
	for (size_t row = 0; row < count; row += FETCH_ROWS)
		MUST(symjet_lines_get(client->hold, client->frames + row, client->chains,
				      SJ_MIN(count - row, FETCH_ROWS), false, client->names + row));
}

static struct answer answer(void *state, size_t index)
{
	const struct client *client = state;
	return (struct answer){client->names[index].function, client->frames[index].offset};
}

void engine_check(struct symjet_engine *engine, const struct workload *workload)
{
	struct client *client = client_create(engine);
	for (size_t first = 0; first < workload->count; first += BATCH_ROWS) {
		client_resolve(client, workload, first, BATCH_ROWS);
		client_fetch_names(client, BATCH_ROWS);
		for (size_t i = 0; i < BATCH_ROWS; i++)
			check_answer("symjet", workload, first + i, answer(client, i));
	}
	client_destroy(client);
}

static void *open_client(const struct peer *peer, const struct scene *scene)
{
	struct symjet_engine *engine = engine_create((enum symjet_search)peer->variant, 1);
	engine_add_scene(engine, scene);
	return client_create(engine);
}

static void close_client(void *state)
{
	struct symjet_engine *engine = ((struct client *)state)->engine;
	client_destroy(state);
	symjet_engine_destroy(engine);
}

// "symjet" leaves the choice of search routine to the library.
__attribute__((constructor)) static void add_each_routine(void)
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
				       .resolve = client_resolve,
				       .fetch_names = client_fetch_names,
				       .answer = answer,
				       .close = close_client});
	}
}
