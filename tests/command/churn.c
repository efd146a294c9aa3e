// Writes a piped recording of short-lived processes, a thousand a second, to standard output.
// Its files are those of fixtures.c.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/perf_writer.h"

#define BASE 0x7f0000000000

enum {
	PARENT = 100, // which has a JIT map
	PAGE = 0x1000,
};

static void map(struct perf_writer *writer, uint32_t pid, uint64_t page, const char *path)
{
	perf_map(writer, (struct perf_map){.pid = pid,
					   .start = BASE + page * PAGE,
					   .length = PAGE,
					   .pgoff = PAGE,
					   .path = path});
}

// `pattern` is the path of its program, where a # stands for its number. With NULL it does not
// exec, and runs JIT code of its own and of its parent.
static void put_child(struct perf_writer *writer, uint32_t number, const char *pattern)
{
	const uint32_t pid = 1000 + number;
	writer->time += 1000000;
	perf_fork(writer, (struct perf_task){.pid = pid, .parent = PARENT});
	if (pattern) {
		char path[256];
		int length = (int)strcspn(pattern, "#");
		snprintf(path, sizeof path, pattern[length] ? "%.*s%u" : "%.*s", length, pattern,
			 number);
		perf_comm(writer, (struct perf_task){.pid = pid, .comm = "child", .is_exec = true});
		map(writer, pid, 0, path);
	} else {
		map(writer, pid, 2, "//anon");
	}
	const uint64_t *in_program = CHAIN(BASE + 0x101, BASE + 0x10),
		       *in_jit = CHAIN(BASE + 0x2001, BASE + 0x1001, BASE + 0x10);
	perf_sample(writer,
		    (struct perf_sample){pid, .period = 1, .chain = pattern ? in_program : in_jit});
	perf_exit(writer, (struct perf_task){.pid = pid, .parent = PARENT});
}

static void flush(struct blob *blob)
{
	if (fwrite(blob->bytes, 1, blob->size, stdout) != blob->size)
		exit(1);
	blob->size = 0;
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 3) {
		fprintf(stderr, "usage: churn COUNT [PATH or PATH#]\n");
		return 2;
	}
	struct perf_writer writer = {.is_pipe = true};
	perf_comm(&writer, (struct perf_task){.pid = PARENT, .comm = "node", .is_exec = true});
	map(&writer, PARENT, 0, "/lib/app");
	map(&writer, PARENT, 1, "//anon");
	struct blob start = perf_build(&writer);
	flush(&start);
	for (uint32_t i = 0, count = (uint32_t)strtoul(argv[1], NULL, 10); i < count; i++) {
		put_child(&writer, i, argv[2]);
		if (i % 100 == 99 || i + 1 == count) {
			perf_round(&writer);
			flush(&writer.records);
		}
	}
	free(start.bytes);
	free(writer.records.bytes);
	return 0;
}
