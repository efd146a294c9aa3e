#include "engine/replay/programs.h"

void sj_programs_deinit(struct sj_programs *programs)
{
	SJ_EACH (program, &programs->list)
		free(program->name);
	free(programs->list.at);
	sj_map_deinit(&programs->numbers);
	*programs = (struct sj_programs){0};
}

static void forget(struct sj_programs *programs, uint64_t start)
{
	uint64_t number = sj_map_get(&programs->numbers, start);
	if (!number)
		return;
	struct sj_program *program = &programs->list.at[number - 1];
	free(program->name);
	*program = programs->list.at[--programs->list.count];
	sj_map_set(&programs->numbers, program->start, number);
	sj_map_set(&programs->numbers, start, 0);
}

enum symjet_result sj_programs_note(struct sj_programs *programs,
				    const struct sj_perf_change *symbol)
{
	forget(programs, symbol->start);
	if (symbol->variant)
		return SYMJET_OK;
	SJ_AUTO_FREE char *name = strdup(symbol->name);
	SJ_TRY_ALLOC(name && sj_vec_reserve(&programs->list, 1) &&
		     sj_map_set(&programs->numbers, symbol->start, programs->list.count + 1));
	programs->list.at[programs->list.count++] =
		(struct sj_program){symbol->start, symbol->length, SJ_TAKE(name)};
	return SYMJET_OK;
}
