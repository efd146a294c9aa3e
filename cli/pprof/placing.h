// From a profile's mappings to an engine's maps.
//
// Mappings may overlap, as in a merged profile, so each gets a process of its own. The kernel and
// its modules are the engine's kernel instead. A profile with several kernels takes a round for
// each, and all else is in the first.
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
	// By a location's `mapping`, so the first stands for none.
	struct placement *placements;
	unsigned rounds;
	SJ_VEC(struct symjet_event) kernels, modules;
	struct sj_strings paths;
};

// Adds the maps of the first round's processes: those for which `is_wanted`, which is indexed as
// `placements` is. `elf` is the DSO of --elf, or 0. The struct needs deinit either way.
enum symjet_result placing_init(struct placing *placing, struct symjet_engine *engine,
				const struct options *options, const struct pprof *profile,
				uint32_t elf, const bool *is_wanted);
void placing_deinit(struct placing *placing);

// Gives the engine that round's kernel. If the options contradict the only kernel, it fails.
enum symjet_result placing_add_kernel(struct placing *placing, unsigned round);

enum obstacle placing_obstacle(const struct placing *placing,
			       const struct pprof_location *location);
