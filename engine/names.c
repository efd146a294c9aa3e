// Fetching names by id.
#include <stdio.h>

#include "engine/demangled.h"
#include "engine/jit.h"
#include "engine/registry.h"

enum symjet_result symjet_names_acquire(struct symjet_engine *engine, uint32_t id,
					struct symjet_names **names)
{
	SJ_AUTO(sj_dso_release) struct sj_dso *dso = NULL;
	SJ_TRY(sj_registry_acquire(engine, id, &dso));
	SJ_TRY(sj_loader_pin(engine, dso));
	*names = (struct symjet_names *)SJ_TAKE(dso);
	return SYMJET_OK;
}

void symjet_names_release(struct symjet_names *names)
{
	struct sj_dso *dso = sj_names_dso(names);
	if (dso)
		sj_loader_unpin(dso->engine, dso);
	sj_dso_release(&dso);
}

enum symjet_result symjet_names_get(struct symjet_names *names, uint32_t id, bool demangle,
				    struct symjet_symbol *out)
{
	struct sj_dso *dso = sj_names_dso(names);
	struct sj_loaded *loaded = atomic_load_explicit(&dso->loaded, memory_order_acquire);
	struct symjet_symbol symbol;
	bool found;
	if (dso->jit) {
		sj_jit_lock(dso->jit);
		found = sj_jit_symbol(dso->jit, id, &symbol);
		sj_jit_unlock(dso->jit);
	} else {
		found = loaded && sj_table_symbol(&loaded->table, id - loaded->first_id, &symbol);
	}
	if (!found)
		return sj_fail(SYMJET_NOT_FOUND, "%s has no symbol %u, or has changed since",
			       dso->identity.name, id);
	if (demangle && loaded) {
		size_t bytes = 0;
		enum symjet_result result =
			sj_demangled_get(loaded, id - loaded->first_id, &symbol, &bytes);
		if (bytes) {
			loaded->demangled_bytes += bytes;
			dso->engine->budget.bytes += bytes;
		}
		SJ_TRY(result);
	}
	*out = symbol;
	return SYMJET_OK;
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
