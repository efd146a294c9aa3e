// For scripts/check-install. Writes a recording of itself, whose one sample is in a function that
// was inlined twice. It must be built with -g.
//
// Usage: /ABSOLUTE/PATH/sampled OUTPUT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/perf_writer.h"
#include "support/require.h"

enum {
	PID = 5000000
};

static uint64_t sampled_addr;

__attribute__((noinline)) static void sample_caller(void)
{
	sampled_addr = (uintptr_t)__builtin_return_address(0) - 1;
}

__attribute__((always_inline)) static inline void inner(void)
{
	sample_caller(); // in inner
}

__attribute__((always_inline)) static inline void outer(void)
{
	inner(); // in outer
}

// A line of the list begins "START-END MODE PGOFF".
static struct perf_map map_of(uint64_t addr, const char *path)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	REQUIRE(maps);
	struct perf_map map = {.pid = PID, .path = path};
	while (map.start + map.length <= addr) {
		char line[8192], *at;
		REQUIRE(fgets(line, sizeof line, maps));
		map.start = strtoull(line, &at, 16);
		map.length = strtoull(at + 1, &at, 16) - map.start;
		map.pgoff = strtoull(at + strlen(" r-xp "), NULL, 16);
	}
	REQUIRE(!fclose(maps));
	return map;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	outer(); // in main
	struct perf_writer writer = {0};
	perf_comm(&writer, (struct perf_task){.pid = PID, .comm = "sampled", .is_exec = true});
	perf_map(&writer, map_of(sampled_addr, argv[0]));
	perf_sample(&writer, (struct perf_sample){PID, .period = 1, .chain = CHAIN(sampled_addr)});
	perf_write(argv[1], &writer);
	return 0;
}
