// Measures each case at two sizes, ten times apart, and prints a Markdown table.
// Usage: symjet-scaling [PART OF A NAME]
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/result.h"
#include "cases.h"
#include "support/files.h"
#include "support/require.h"

enum {
	RUNS = 3
};

struct cost {
	double cpu_ms, peak_mib;
};

static double milliseconds(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

static struct cost in_child(void (*work)(size_t), size_t size)
{
	fflush(stdout);
	pid_t child = fork();
	if (!child) {
		work(size);
		_exit(0);
	}
	int status;
	struct rusage usage;
	REQUIRE(child > 0 && wait4(child, &status, 0, &usage) == child && !status);
	return (struct cost){milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime),
			     (double)usage.ru_maxrss / 1024};
}

static struct cost least_cost(const struct scaling_case *one, size_t size)
{
	char *directory = temp_dir_create();
	REQUIRE(!chdir(directory));
	if (one->prepare)
		in_child(one->prepare, size);
	struct cost least = in_child(one->run, size);
	for (int run = 1; run < RUNS; run++) {
		struct cost cost = in_child(one->run, size);
		least.cpu_ms = SJ_MIN(least.cpu_ms, cost.cpu_ms);
		least.peak_mib = SJ_MIN(least.peak_mib, cost.peak_mib);
	}
	REQUIRE(!chdir("/"));
	temp_dir_destroy(directory);
	return least;
}

int main(int argc, char **argv)
{
	puts("| Input | n | CPU ms at n | at 10 n | Ratio | Peak MiB at n | at 10 n | Ratio |\n"
	     "|---|--:|--:|--:|--:|--:|--:|--:|");
	for (const struct scaling_case *one = scaling_cases; one->name; one++) {
		if (argc > 1 && !strstr(one->name, argv[1]))
			continue;
		struct cost small = least_cost(one, one->size),
			    large = least_cost(one, 10 * one->size);
		printf("| %s | %zu | %.0f | %.0f | %.1f | %.0f | %.0f | %.1f |\n", one->name,
		       one->size, small.cpu_ms, large.cpu_ms, large.cpu_ms / small.cpu_ms,
		       small.peak_mib, large.peak_mib, large.peak_mib / small.peak_mib);
	}
	return 0;
}
