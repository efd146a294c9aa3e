// symjet-first-name: times a new process's first name from an ELF file, with any build of
// libsymjet. It has libc's allocator, as most hosts do.
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "symjet.h"

// Declares the library's function under its name without the prefix.
#define IMPORT(name) \
	__typeof__ (&symjet_##name)(name) = \
		__extension__(__typeof__(&symjet_##name)) import(library, "symjet_" #name)

static void *import(void *library, const char *name)
{
	void *function = dlsym(library, name);
	if (!function)
		errx(1, "%s", dlerror());
	return function;
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long page_faults(void)
{
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: symjet-first-name LIBSYMJET FILE OBJDUMP-ADDRESS\n"
			"Prints the seconds, the page faults and the name.");
	void *library = dlopen(argv[1], RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	IMPORT(engine_create);
	IMPORT(engine_destroy);
	IMPORT(dso_open);
	IMPORT(resolve);
	IMPORT(names_acquire);
	IMPORT(names_get);
	IMPORT(names_release);
	IMPORT(last_error);

	uint64_t addr = strtoull(argv[3], NULL, 16);
	struct symjet_batch batch = {
		.size = sizeof batch, .count = 1, .addrs = &addr, .space = SYMJET_SPACE_OBJDUMP};
	struct symjet_engine *engine;
	struct symjet_frame frame;
	struct symjet_names *names;
	struct symjet_symbol symbol;
	long faults = page_faults();
	double start = now();
	if (engine_create(NULL, &engine) || dso_open(engine, argv[2], NULL, &batch.dso) ||
	    resolve(engine, &batch, &frame) || names_acquire(engine, frame.dso, &names) ||
	    names_get(names, frame.symbol, false, &symbol))
		errx(1, "%s", last_error());
	double seconds = now() - start;
	printf("%.9f\t%ld\t%s\n", seconds, page_faults() - faults, symbol.name);
	names_release(names);
	engine_destroy(engine);
	return 0;
}
