#include "support/map_model.h"

#include "support/require.h"

static uint64_t last_time_of(const map_model *model, uint32_t pid)
{
	uint64_t time = 0;
	SJ_EACH (event, model)
		if (event->pid == pid || (event->kind == SYMJET_EVENT_FORK && event->parent == pid))
			time = event->time;
	return time;
}

void map_model_add(map_model *model, struct symjet_event event)
{
	if (!event.time)
		event.time = SJ_MAX(
			last_time_of(model, event.pid),
			event.kind == SYMJET_EVENT_FORK ? last_time_of(model, event.parent) : 0);
	REQUIRE(sj_vec_push(model, event));
	size_t at = model->count - 1;
	for (; at && model->at[at - 1].time > event.time; at--)
		model->at[at] = model->at[at - 1];
	model->at[at] = event;
}

static bool has_exited(const map_model *model, uint32_t pid)
{
	bool exited = false;
	SJ_EACH (event, model)
		if (event->pid == pid && event->kind != SYMJET_EVENT_UNMAP)
			exited = event->kind == SYMJET_EVENT_EXIT;
	return exited;
}

void map_model_retire(map_model *model, uint64_t watermark)
{
	for (size_t i = 0; i < model->count; i++) {
		uint32_t pid = model->at[i].pid;
		if (model->at[i].kind == SYMJET_EVENT_EXIT && has_exited(model, pid) &&
		    last_time_of(model, pid) < watermark)
			map_model_add(model,
				      (struct symjet_event){.kind = SYMJET_EVENT_EXEC, .pid = pid});
	}
}

const struct symjet_event *map_model_find(const map_model *model, uint32_t pid, uint64_t time,
					  uint64_t addr)
{
	bool mapped_since = false;
	for (size_t i = model->count; i--;) {
		const struct symjet_event *event = &model->at[i];
		if (event->pid != pid || (time && event->time > time))
			continue;
		// A map after an exit shows that the pid has been reused.
		if (event->kind == SYMJET_EVENT_EXEC ||
		    (event->kind == SYMJET_EVENT_EXIT && mapped_since))
			return NULL;
		if (addr - event->start < event->length)
			return event->kind == SYMJET_EVENT_MAP ? event : NULL;
		mapped_since |= event->kind == SYMJET_EVENT_MAP;
		if (event->kind == SYMJET_EVENT_FORK) {
			pid = event->parent;
			mapped_since = false;
		}
	}
	return NULL;
}
