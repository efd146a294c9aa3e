#include "bench/peers/symjet_lines.h"

struct line_client *line_client_create(struct workload *workload, size_t threads)
{
	workload_prepare(workload);
	struct line_client *client = allocate(1, sizeof *client);
	client->engine = engine_create(SYMJET_SEARCH_AUTO, threads);
	engine_add_scene(client->engine, workload->scene);
	engine_resolve(client->engine, workload, 0, 1, client->frames);
	client->dso = client->frames[0].dso;
	MUST(symjet_lines_create(client->engine, &client->lines));
	return client;
}

void line_client_destroy(struct line_client *client)
{
	symjet_lines_destroy(client->lines);
	symjet_engine_destroy(client->engine);
	free(client);
}

void line_client_compile(struct line_client *client)
{
	MUST(symjet_preload_lines(client->engine, &client->dso, 1));
	struct symjet_line_info info = {.size = sizeof info};
	MUST(symjet_dso_line_info(client->engine, client->dso, &info));
	if (!info.units)
		errx(1, "the file has no lines. %s", info.problem);
	if (info.compiled_units != info.units || info.damaged_units || info.lacking_units)
		errx(1, "%s: not every unit has been compiled. %s", info.path, info.problem);
}

void line_client_resolve(struct line_client *client, const struct workload *workload, size_t first)
{
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = BATCH_ROWS,
				     .addrs = workload->addrs + first,
				     .pid = FIRST_PID};
	MUST(symjet_resolve_lines(client->engine, &batch, client->frames, client->chains));
}

void line_client_fetch(struct line_client *client, size_t first, size_t count)
{
	MUST(symjet_lines_get(client->lines, client->frames + first, client->chains + first, count,
			      false, client->levels));
}
