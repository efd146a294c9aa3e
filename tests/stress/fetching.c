// Readers on several engines, against a service that defers, fails, supplies and hands over the
// files of one cache at random. No name or line may be wrong, and all must come in the end.
// The second half has a budget, and debuginfod with a folder as its server.
// Usage: fetching SECONDS
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/result.h"
#include "support/chain_text.h"
#include "support/dwarf_writer.h"
#include "support/files.h"
#include "support/require.h"
#include "support/rng.h"

enum {
	BUILDS = 100, // more than keep a descriptor
	DOWNLOADED = 8,
	ENGINES = 3,
	ROWS = 8,
};

static struct symjet_cache *cache;
static atomic_bool is_over;
static atomic_ulong calls, answered, pending;
static unsigned downloaded; // the first so many builds

// ThreadSanitizer does not know that a download's thread has descriptors of its own.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const char *__tsan_default_suppressions(void)
{
	return "called_from_lib:libcurl\ncalled_from_lib:libdebuginfod\nrace:io/debuginfod.c\n";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static struct symjet_build_id id_of(uint64_t build)
{
	return (struct symjet_build_id){2, {0xaa, (uint8_t)build}};
}

static const char *path_of(uint64_t build, char path[64])
{
	snprintf(path, 64, "buildid/aa%02x/debuginfo", (unsigned)build);
	return path;
}

static int open_build(uint64_t build)
{
	char path[64];
	return open(path_of(build, path), O_RDONLY | O_CLOEXEC);
}

static int supply(void *context, const char *path, const struct symjet_build_id *id, bool debug)
{
	(void)context, (void)path, (void)debug;
	struct rng rng = {++calls};
	sched_yield();
	if (id->bytes[1] < downloaded)
		return SYMJET_SUPPLY_NONE;
	if (is_over || rng_one_in(&rng, 3))
		return open_build(id->bytes[1]);
	return rng_one_in(&rng, 2) ? SYMJET_SUPPLY_LATER : SYMJET_SUPPLY_AGAIN;
}

// Returns how many rows are pending.
static size_t ask(struct symjet_engine *engine, const uint32_t *dsos, size_t count,
		  uint32_t options, uint64_t offset)
{
	uint64_t addrs[ROWS];
	for (size_t i = 0; i < count; i++)
		addrs[i] = TEXT_ADDR + offset;
	struct symjet_batch batch = {sizeof batch,         count,   addrs,
				     SYMJET_SPACE_OBJDUMP, options, .dsos = dsos};
	struct symjet_answers *answers;
	if (symjet_symbolize(engine, &batch, SYMJET_MANGLED, &answers)) {
		fprintf(stderr, "FAILED: %s\n", symjet_last_error());
		abort();
	}
	size_t left = 0;
	for (const struct symjet_answer *at = answers->at; at < answers->at + count; at++) {
		char text[CHAIN_TEXT_MAX];
		levels_text(at->levels, at->depth, text);
		left += at->pending;
		if (!at->pending &&
		    strcmp(text, offset == 0x18 ? SAMPLE_DEEPEST : SAMPLE_OTHER) != 0) {
			fprintf(stderr, "FAILED: wrong chain %s\n", text);
			abort();
		}
	}
	symjet_answers_destroy(answers);
	pending += left;
	answered += count - left;
	return left;
}

static void *read_builds(void *rng)
{
	struct symjet_engine *engine;
	uint32_t dsos[BUILDS];
	REQUIRE(!symjet_engine_create(
		&(struct symjet_options){sizeof(struct symjet_options), .cache = cache}, &engine));
	for (size_t i = 0; i < BUILDS; i++) {
		struct symjet_build_id id = id_of(i);
		REQUIRE(!symjet_dso_open(engine, NULL, &id, &dsos[i]));
	}
	while (!is_over)
		ask(engine, dsos + rng_below(rng, BUILDS - ROWS + 1), ROWS,
		    rng_one_in(rng, 2) ? SYMJET_NO_WAIT : 0, rng_one_in(rng, 2) ? 0x18 : 0x100);
	for (size_t i = 0; i < BUILDS; i++)
		do {
			struct symjet_build_id id = id_of(i);
			symjet_cache_rescan(cache, &id);
		} while (ask(engine, &dsos[i], 1, 0, 0x18));
	symjet_engine_destroy(engine);
	return NULL;
}

static void serve(struct rng *rng)
{
	uint64_t build = downloaded + rng_below(rng, BUILDS - downloaded);
	struct symjet_build_id id = id_of(build);
	struct symjet_segment code = {
		rng_below(rng, 2) * TEXT_OFFSET, TEXT_SIZE, TEXT_ADDR, TEXT_SIZE, PF_X, 0};
	SJ_AUTO_CLOSE int fd = open_build(build);
	uint64_t choice = rng_below(rng, 8);
	if (choice < 2)
		REQUIRE(!symjet_cache_add_file(cache, &id, fd));
	else if (choice == 2)
		REQUIRE(!symjet_cache_add_layout(cache, &id, &code, 1));
	else
		(choice < 6 ? symjet_cache_forget : symjet_cache_rescan)(cache, &id);
	usleep(100);
}

static void run(size_t memory_budget, time_t until)
{
	struct symjet_debuginfod debuginfod = {.size = sizeof debuginfod};
	struct symjet_cache_options options = {sizeof options,
					       .supply = supply,
					       .memory_budget = memory_budget,
					       .threads = 2,
					       .retry_ms = UINT32_MAX,
					       .debuginfod = downloaded ? &debuginfod : NULL};
	pthread_t threads[ENGINES];
	struct rng rngs[ENGINES + 1] = {{1}, {2}, {3}, {4}};
	REQUIRE(!symjet_cache_create(&options, &cache));
	is_over = false;
	for (size_t i = 0; i < ENGINES; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, read_builds, &rngs[i]));
	// The time may be up before it begins.
	for (size_t served = 0; served < 200 || time(NULL) <= until; served++)
		serve(&rngs[ENGINES]);
	is_over = true;
	for (size_t i = 0; i < ENGINES; i++)
		pthread_join(threads[i], NULL);
	symjet_cache_destroy(cache);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	long seconds = strtol(argv[1], NULL, 10);
	alarm((unsigned)seconds + 200);
	char *directory = temp_dir_create(), url[4096];
	snprintf(url, sizeof url, "file://%s", directory);
	REQUIRE(!chdir(directory) && !setenv("HOME", directory, 1));
	for (uint64_t i = 0; i < BUILDS; i++) {
		char path[64], hex[2 * SYMJET_BUILD_ID_MAX + 1];
		struct symjet_build_id id = id_of(i);
		dwarf_write(path_of(i, path),
			    &(struct dwarf_program){
				    dwarf_sample, .filler = 1100000,
				    .elf = {.build_id = symjet_build_id_format(&id, hex),
					    .is_debug = true}});
	}
	run(0, time(NULL) + seconds / 2);
	REQUIRE(!setenv("DEBUGINFOD_URLS", url, 1) && !setenv("DEBUGINFOD_CACHE_PATH", "cache", 1));
	downloaded = dlopen("libdebuginfod.so.1", RTLD_LAZY) ? DOWNLOADED : 0;
	run(1 << 20, time(NULL) + seconds / 2);
	printf("%lu rows answered and %lu pending, in %lu calls of supply\n", answered, pending,
	       calls);
	REQUIRE(answered && pending);
	temp_dir_destroy(directory);
	return 0;
}
