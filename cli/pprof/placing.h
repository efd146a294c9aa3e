// From a profile's mappings to an engine's maps.
//
// Mappings may overlap, as in a merged profile, so each gets a process of its own. Mappings of the
// kernel and its modules become the engine's kernel instead. An engine has one kernel at a time, so
// a profile with several is named in rounds, one for each kernel. All other mappings belong to the
// first round.
#pragma once

#include "base/strings.h"
#include "cli/options.h"
#include "cli/pprof/decode.h"

// Why a location cannot be looked up.
enum obstacle {
	NO_OBSTACLE,
	NO_MAPPING,
	OUTSIDE_MAPPING,
	NAMELESS_MAPPING,
	FOREIGN_ID,
	UNPLACED_MODULE,
	OTHER_KERNEL,
	OBSTACLE_COUNT,
};

struct placement {
	enum obstacle obstacle;
	uint32_t pid; // SYMJET_KERNEL_PID for the kernel's
	unsigned round;
	struct symjet_event map;
	struct symjet_build_id id;
};

struct placing {
	struct symjet_engine *engine;
	const struct options *options;
	const struct pprof *profile;
	// Indexed by a location's `mapping`, so the first is for locations without a mapping.
	struct placement *placements;
	unsigned rounds;
	SJ_VEC(struct symjet_event) kernels, modules;
	struct sj_strings paths;
};

// Places every mapping, and gives the engine the maps of those outside the kernel for which
// `is_wanted` is true. `is_wanted` is indexed as `placements` is. `elf` is the DSO of --elf, or 0.
// Needs deinit even if it fails.
enum symjet_result placing_init(struct placing *placing, struct symjet_engine *engine,
				const struct options *options, const struct pprof *profile,
				uint32_t elf, const bool *is_wanted);
void placing_deinit(struct placing *placing);

// Gives the engine that round's kernel. If the options contradict that kernel, its mappings get the
// obstacle OTHER_KERNEL, or the call fails if the profile has no other kernel.
enum symjet_result placing_add_kernel(struct placing *placing, unsigned round);

enum obstacle placing_obstacle(const struct placing *placing,
			       const struct pprof_location *location);
