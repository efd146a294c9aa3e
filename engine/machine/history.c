#include "engine/machine/history.h"

static void count_range(void *history, const void *range, int change)
{
	sj_registry_count_port(((struct sj_history *)history)->registry, sj_range_port(range),
			       change);
}

static void count_tree(struct sj_node *root, const struct sj_value_type *type, struct sj_flat *flat,
		       int change)
{
	if (change > 0) {
		sj_tree_acquire(root);
		sj_flat_acquire(flat);
	} else {
		sj_tree_release(root, type);
		sj_flat_release(flat);
	}
}

void sj_version_count(struct sj_history *history, const struct sj_version *version, int change)
{
	count_tree(version->maps, &history->range_type, version->flat, change);
	sj_dso_count_use(version->jit, change);
}

void sj_process_count(struct sj_history *history, const struct sj_process *process, int change)
{
	count_tree(process->history, &history->version_type, process->flat, change);
}

void sj_step_count(struct sj_history *history, const struct sj_step *step, int change)
{
	count_range(history, &step->range, change);
	sj_dso_count_use(step->given_jit, change);
	sj_dso_count_use(step->made_jit, change);
}

static void count_version(void *history, const void *version, int change)
{
	sj_version_count(history, version, change);
}

static void count_process(void *history, const void *process, int change)
{
	sj_process_count(history, process, change);
}

void sj_history_init(struct sj_history *history, struct sj_registry *registry, size_t process_limit)
{
	*history = (struct sj_history){.registry = registry,
				       .range_type = {count_range, history},
				       .version_type = {count_version, history},
				       .process_type = {count_process, history},
				       .process_limit = process_limit};
}

void sj_history_cut_log(struct sj_history *history, size_t count)
{
	while (history->log.count > count)
		sj_step_count(history, &history->log.at[--history->log.count], -1);
}

void sj_history_deinit(struct sj_history *history)
{
	sj_history_cut_log(history, 0);
	free(history->log.at);
	sj_map_deinit(&history->gone);
	sj_tree_release(sj_published(&history->processes), &history->process_type);
}
