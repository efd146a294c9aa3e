// Writes a recording of one process with one map. Each line of standard input is a sample's
// stack, in hex. With `flat`, the event type has no stacks.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/perf_writer.h"

enum {
	PID = 100,
	MAX_DEPTH = 64
};

int main(int argc, char **argv)
{
	if (argc != 7) {
		fprintf(stderr, "usage: record OUTPUT stacks|flat PATH START END PGOFF\n");
		return 2;
	}
	struct perf_writer writer = {0};
	if (!strcmp(argv[2], "flat"))
		writer.events->fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	uint64_t start = strtoull(argv[4], NULL, 16);
	perf_comm(&writer, (struct perf_task){.pid = PID, .comm = "app", .is_exec = true});
	perf_map(&writer, (struct perf_map){.pid = PID,
					    .start = start,
					    .length = strtoull(argv[5], NULL, 16) - start,
					    .pgoff = strtoull(argv[6], NULL, 16),
					    .path = argv[3]});
	for (char line[20 * MAX_DEPTH]; fgets(line, sizeof line, stdin);) {
		uint64_t chain[MAX_DEPTH + 1] = {0};
		char *at = line;
		for (size_t depth = 0; depth < MAX_DEPTH; depth++)
			chain[depth] = strtoull(at, &at, 16);
		perf_sample(&writer, (struct perf_sample){PID, .period = 1, .chain = chain});
	}
	perf_write(argv[1], &writer);
	return 0;
}
