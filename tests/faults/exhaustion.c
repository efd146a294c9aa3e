// Runs each scenario again and again, failing each allocation, thread creation and open
// in turn: first that one alone, then with all that follow it.
#include "attempt.h"
#include "inject.h"

#include <fcntl.h>
#include <stdio.h>

struct symjet_engine *engine;

static enum resource failing;

bool met_fault(enum symjet_result result, const char *file, int line)
{
	if (result == SYMJET_OK)
		return false;
	if (!inject_has_struck() || !*symjet_last_error() ||
	    result != (failing == MEMORY ? SYMJET_NO_MEMORY : SYMJET_NO_RESOURCES))
		check_failed(file, line, "the error is the injected one", symjet_last_error());
	inject_stop();
	return true;
}

void start_engine(uint32_t threads, bool is_local)
{
	struct symjet_options options = {.size = sizeof options,
					 .symfs = is_local ? NULL : ".",
					 .debug_dirs = (const char *[]){".", NULL},
					 .threads = threads};
	ATTEMPT(symjet_engine_create(&options, &engine));
}

static int open_descriptors(void)
{
	int count = 0;
	for (int fd = 0; fd < 64; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

// False if the run made too few requests to reach the point.
static bool run(const struct scenario *scenario, size_t point, bool lasting)
{
	static const char *const names[] = {"allocation", "thread", "open"};
	now_trying("%s, failing %s %zu%s", scenario->name, names[failing], point,
		   lasting ? " and all after it" : "");
	int descriptors = open_descriptors();
	long blocks = inject_live_blocks();
	inject_failure(failing, point, lasting);
	scenario->run();
	symjet_engine_destroy(SJ_TAKE(engine));
	inject_stop();
	CHECK(open_descriptors() == descriptors);
	CHECK(inject_live_blocks() <= blocks);
	return inject_has_struck();
}

static void try_all(const struct scenario *scenario, size_t totals[RESOURCE_COUNT])
{
	now_trying("%s", scenario->name);
	scenario->prepare();
	// What the C library allocates on first use is no leak.
	scenario->run();
	symjet_engine_destroy(SJ_TAKE(engine));
	printf("%-18s", scenario->name);
	for (failing = 0; failing < RESOURCE_COUNT; failing++) {
		size_t point = 0;
		for (; run(scenario, point, false); point++)
			run(scenario, point, true);
		CHECK(point || failing != MEMORY);
		printf(" %11zu", point);
		totals[failing] += point;
	}
	printf("\n");
}

// An argument picks one scenario.
int main(int argc, char **argv)
{
	const struct scenario *lists[] = {loading_scenarios,   line_scenarios,
					  history_scenarios,   stack_scenarios,
					  supplying_scenarios, profile_scenarios};
	size_t totals[RESOURCE_COUNT] = {0};
	scratch_enter();
	printf("%-18s %11s %11s %11s\n", "Points failed", "allocations", "threads", "opens");
	for (size_t i = 0; i < SJ_COUNT(lists); i++)
		for (const struct scenario *scenario = lists[i]; scenario->name; scenario++)
			if (argc < 2 || !strcmp(argv[1], scenario->name))
				try_all(scenario, totals);
	printf("%-18s %11zu %11zu %11zu\n", "all", totals[MEMORY], totals[THREADS],
	       totals[DESCRIPTORS]);
	CHECK(argc > 1 || (totals[THREADS] && totals[DESCRIPTORS]));
	scratch_leave();
	return 0;
}
