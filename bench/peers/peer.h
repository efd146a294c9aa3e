// A symbolizer that runs in this process. Each is one file, ending in PEER().
#pragma once

#include "bench/harness/check.h"
#include "bench/workloads/workload.h"

struct answer {
	const char *name; // not demangled; NULL for a miss
	uint64_t offset;  // from the symbol's start; SYMJET_NO_OFFSET if the peer does not say
};

struct peer {
	const char *name;
	bool is_slow; // timed on --slow-addresses only
	// Must agree on every row. Others may differ on 1%, over what counts as a function.
	bool is_exact;
	int variant;
	// Judges by the scene's kind and path. NULL accepts all.
	bool (*accepts)(const struct scene *scene);
	void *(*open)(const struct peer *peer, const struct scene *scene);
	// The timed call: resolves up to BATCH_ROWS rows, and keeps the results.
	void (*resolve)(void *state, const struct workload *workload, size_t first, size_t count);
	// Timed too, for names: finds the string of each of those results. NULL if `resolve` gives
	// names already, and has no cheaper form.
	void (*fetch_names)(void *state, size_t count);
	// One result of those calls. The name need only last until the next call.
	struct answer (*answer)(void *state, size_t index);
	void (*close)(void *state);
};

void peer_add(struct peer peer);

#define PEER(...) \
	__attribute__((constructor)) static void add_this_peer(void) \
	{ \
		peer_add((struct peer){__VA_ARGS__}); \
	}

// The peers in order of name; NULL past the last.
const struct peer *peer_at(size_t index);

// Whether `answer` has the row's offset and one of its names.
bool answer_is_right(const struct workload *workload, size_t row, struct answer answer);

// Ends the program if not.
void check_answer(const char *who, const struct workload *workload, size_t row,
		  struct answer answer);
