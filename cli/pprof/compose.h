// Makes a pprof profile without names, from stacks of addresses and a copy of /proc/PID/maps.
#pragma once

#include "base/hash.h"
#include "base/wire.h"

struct composer {
	struct sj_wire_out *out;
	struct sj_wire_out stack, message, inner;
	uint64_t string_count, salt;
	SJ_VEC(uint64_t) addrs;     // of the locations, whose ids count from 1
	struct sj_map location_ids; // by salted address
};

void composer_init(struct composer *composer, struct sj_wire_out *out);
void composer_deinit(struct composer *composer);

// Appends a string, and gives its index.
uint64_t compose_string(struct composer *composer, struct sj_text text);

// `field` is PROFILE_SAMPLE_TYPE or PROFILE_PERIOD_TYPE.
void compose_value_type(struct composer *composer, uint32_t field, const char *name,
			const char *unit);

// Adds a frame to the next sample, from the innermost on.
enum symjet_result compose_frame(struct composer *composer, uint64_t addr);

// Ends the sample. Unless `label_key` is 0, the sample gets a label: `label_key` is the index of
// its name among the strings, and `label` is its number.
void compose_sample(struct composer *composer, const uint64_t *values, size_t count,
		    uint64_t label_key, uint64_t label);

// Ends the profile. Lines of `maps` that are no maps of code are passed over.
enum symjet_result compose_maps(struct composer *composer, struct sj_text maps);

// Consumes a line, and gives it without its end.
struct sj_text take_line(struct sj_text *text);
