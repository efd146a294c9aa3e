// Asks an engine about addresses, and checks what must hold whatever it has read.
#pragma once

#include "fuzz/target.h"

enum {
	MOST_PROBES = 256
};

struct probes {
	size_t count;
	uint64_t addrs[MOST_PROBES];
	struct symjet_frame frames[MOST_PROBES];
};

// Both do nothing once the list is full. A range adds both sides of both its edges.
void probe_addr(struct probes *probes, uint64_t addr);
void probe_range(struct probes *probes, uint64_t start, uint64_t size);

// Resolves a batch, on which every search routine must agree, and fetches each name.
void resolve_checked(struct symjet_engine *engine, const struct symjet_batch *batch,
		     struct symjet_frame *frames);

// The same into `probes->frames`. `batch` says whose addresses they are.
void probes_resolve(struct probes *probes, struct symjet_engine *engine, struct symjet_batch batch);

// The name lasts as long as the engine, which has no budget and so evicts nothing.
struct symjet_symbol symbol_of(struct symjet_engine *engine, struct symjet_frame frame);

struct symjet_dso_info info_of(struct symjet_engine *engine, uint32_t dso);

static inline bool is_named(struct symjet_frame frame)
{
	return symjet_frame_status(&frame) == SYMJET_RESOLVED;
}

static inline bool same_frame(struct symjet_frame a, struct symjet_frame b)
{
	return a.offset == b.offset && a.symbol == b.symbol && a.dso == b.dso;
}
