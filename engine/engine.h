// The engine's state.
//
// Readers see two trees, each published by one pointer: processes by pid, and
// DSOs by id. Locks are taken in this order: writers, loader, reclaimer.
#pragma once

#include "base/hash.h"
#include "engine/budget.h"
#include "engine/dso.h"
#include "engine/loader.h"
#include "engine/spaces.h"

// Threads count in different cache lines, picked by hash.
#define SJ_STRIPES 64

struct sj_stripe {
	_Alignas(64) _Atomic uint64_t frames[SYMJET_STATUS_COUNT];
};

// Where the kernel's symbols were read, and where a copy belongs. Both own their text.
struct sj_kernel_file {
	char *source, *stored_as;
	uint64_t collected_to; // a hash of the directory
};

struct symjet_engine {
	// Release stores in sj_publish() pair with acquire loads in sj_published().
	_Alignas(64) _Atomic(struct sj_node *) processes;
	_Atomic(struct sj_node *) dsos;
	const struct sj_search *search;
	uint32_t retry_ms;
	struct sj_search_paths paths;

	// Guards the rest of this group, the counts of tree nodes, and each DSO's `uses`.
	_Alignas(64) pthread_mutex_t writers;
	struct sj_map dsos_by_hash; // to the first of a chain
	uint32_t last_dso_id;
	size_t dso_count, process_count;
	struct sj_kernel_file kernel_files[2];
	uint64_t watermark;
	sj_steps log; // every step after the watermark, in the order given

	struct sj_loader loader;
	struct sj_budget budget;
	struct sj_reclaimer reclaimer;
	struct sj_stripe stripes[SJ_STRIPES];
};

// Inside a read-side section, or under the writers' lock.
static inline struct sj_node *sj_published(_Atomic(struct sj_node *) *tree)
{
	return atomic_load_explicit(tree, memory_order_acquire);
}

// A private copy of a published tree, under the writers' lock.
struct sj_draft {
	_Atomic(struct sj_node *) *tree;
	const struct sj_value_type *type;
	struct sj_node *root;
	struct sj_garbage garbage;
};

// NULL when memory runs out.
struct sj_draft *sj_draft_create(_Atomic(struct sj_node *) *tree, const struct sj_value_type *type);

// Discards the changes. Accepts NULL, and clears the pointer.
void sj_draft_destroy(struct sj_draft **draft);

// A change replaces a few leaves and the paths to them, which its neighbours share.
#define SJ_BYTES_PER_CHANGE 256

// Cannot fail. Takes over the draft, to carry the old root through its grace period.
// `bytes` estimates what that will free, beyond one path.
void sj_publish(struct symjet_engine *engine, struct sj_draft **draft, size_t bytes);

// Frees garbage if enough has piled up. Call it with no lock held.
void sj_engine_collect(struct symjet_engine *engine);
