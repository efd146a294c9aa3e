#include "fuzz/probes.h"

#include "base/limits.h"
#include "engine/machine/machine.h"

void probe_addr(struct probes *probes, uint64_t addr)
{
	if (probes->count < MOST_PROBES)
		probes->addrs[probes->count++] = addr;
}

void probe_range(struct probes *probes, uint64_t start, uint64_t size)
{
	probe_addr(probes, start);
	probe_addr(probes, start - 1);
	probe_addr(probes, start + size);
	probe_addr(probes, start + size - 1);
}

struct symjet_symbol symbol_of(struct symjet_engine *engine, struct symjet_frame frame)
{
	struct symjet_names *names;
	struct symjet_symbol symbol, demangled;
	OK(symjet_names_acquire(engine, frame.dso, &names));
	OK(symjet_names_get(names, frame.symbol, false, &symbol));
	OK(symjet_names_get(names, frame.symbol, true, &demangled));
	REQUIRE(strlen(symbol.name) == symbol.length);
	REQUIRE(strlen(demangled.name) == demangled.length);
	REQUIRE(demangled.length <= SJ_MAX(symbol.length, SJ_MAX_DEMANGLED + strlen("@plt")));
	REQUIRE(!demangled.length == !symbol.length);
	REQUIRE(demangled.objdump_addr == symbol.objdump_addr);
	symjet_names_release(names);
	return symbol;
}

struct symjet_dso_info info_of(struct symjet_engine *engine, uint32_t dso)
{
	struct symjet_dso_info info = {.size = sizeof info};
	OK(symjet_dso_info(engine, dso, &info));
	REQUIRE(info.name && memchr(info.problem, '\0', sizeof info.problem));
	REQUIRE(info.build_id.length <= SYMJET_BUILD_ID_MAX);
	return info;
}

// Tables are the same for every routine. Changing it in place saves parsing the input again.
static void compare_routines(struct symjet_engine *engine, const struct symjet_batch *batch,
			     const struct symjet_frame *frames)
{
	const struct sj_search *chosen = engine->search;
	SJ_AUTO_FREE struct symjet_frame *again = malloc(batch->count * sizeof *again);
	REQUIRE(again);
	for (enum symjet_search kind = SYMJET_SEARCH_SCALAR; symjet_search_name(kind); kind++) {
		engine->search = sj_search_select(kind);
		if (!engine->search || engine->search == chosen)
			continue;
		OK(symjet_resolve(engine, batch, again));
		for (size_t i = 0; i < batch->count; i++)
			REQUIRE(same_frame(frames[i], again[i]));
	}
	engine->search = chosen;
}

void resolve_checked(struct symjet_engine *engine, const struct symjet_batch *batch,
		     struct symjet_frame *frames)
{
	if (!batch->count)
		return;
	OK(symjet_resolve(engine, batch, frames));
	compare_routines(engine, batch, frames);
	for (size_t i = 0; i < batch->count; i++) {
		struct symjet_frame frame = frames[i];
		if (frame.dso && (!i || frame.dso != frames[i - 1].dso))
			info_of(engine, frame.dso);
		if (!is_named(frame)) {
			REQUIRE((frame.symbol >= SYMJET_NO_MAP &&
				 frame.symbol <= SYMJET_NO_SYMBOL) ||
				frame.symbol == SYMJET_AMBIGUOUS);
			continue;
		}
		uint64_t start = symbol_of(engine, frame).objdump_addr;
		if (batch->space == SYMJET_SPACE_OBJDUMP)
			REQUIRE(start <= batch->addrs[i] &&
				frame.offset == batch->addrs[i] - start);
	}
}

void probes_resolve(struct probes *probes, struct symjet_engine *engine, struct symjet_batch batch)
{
	batch.size = sizeof batch;
	batch.count = probes->count;
	batch.addrs = probes->addrs;
	resolve_checked(engine, &batch, probes->frames);
}
