// The command line: Google Benchmark's flags, and the inputs.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct options {
	const char *executable;

	const char *filter, *out;
	size_t repetitions;
	double min_time;
	size_t iterations; // instead of `min_time`, if not 0
	bool list, json, out_json;
	bool display_aggregates_only, report_aggregates_only;

	const char *vmlinux, *kallsyms, *elf, *libraries;
	bool lines; // `vmlinux` or `elf` has DWARF
	const char *gsym, *index;
	size_t addresses;      // in each workload's pool
	size_t slow_addresses; // of those, for a peer that is slow by design
	size_t processes, mapped_libraries, loaded_libraries, maps;
	const char *export_workload, *export_prefix;
};

extern struct options options;

void options_parse(int argc, char **argv);
