#include "engine/resolve/names.h"

#include <stdio.h>

#include "engine/cache/objects.h"
#include "engine/machine/machine.h"
#include "io/demangle.h"

enum symjet_result symjet_names_acquire(struct symjet_engine *engine, uint32_t dso,
					struct symjet_names **names)
{
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	SJ_TRY(sj_registry_acquire(&engine->registry, dso, &object));
	SJ_TRY(sj_object_hold(object));
	*names = (struct symjet_names *)SJ_TAKE(object);
	return SYMJET_OK;
}

void symjet_names_release(struct symjet_names *names)
{
	struct sj_object *object = sj_names_object(names);
	if (object)
		sj_object_let_go(object);
	sj_object_release(&object);
}

enum symjet_result symjet_names_get(struct symjet_names *names, uint32_t symbol, bool demangle,
				    struct symjet_symbol *out)
{
	return sj_object_symbol(sj_names_object(names), symbol, demangle, out);
}

enum symjet_result symjet_frame_name(struct symjet_engine *engine, const struct symjet_frame *frame,
				     char *name, size_t capacity)
{
	struct symjet_symbol symbol = {.name = "[unknown]"};
	struct symjet_names *names = NULL;
	if (symjet_frame_status(frame) == SYMJET_RESOLVED)
		SJ_TRY(symjet_names_acquire(engine, frame->dso, &names));
	enum symjet_result result =
		names ? symjet_names_get(names, frame->symbol, true, &symbol) : SYMJET_OK;
	if (result == SYMJET_OK)
		snprintf(name, capacity, "%s", symbol.name);
	symjet_names_release(names);
	return result;
}

enum symjet_result symjet_demangle(const char *name, char *text, size_t capacity)
{
	SJ_AUTO_FREE sj_bytes whole = {0};
	SJ_TRY(sj_demangle_whole(name, &whole));
	// The name's parameters may be too much for the demangler, so try without them.
	if (!whole.count)
		SJ_TRY(sj_demangle(name, &whole));
	if (whole.count)
		snprintf(text, capacity, "%.*s", (int)whole.count, whole.at);
	else
		snprintf(text, capacity, "%s", name);
	return SYMJET_OK;
}
