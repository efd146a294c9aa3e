// Loads the shared library, uses it from a thread, and unloads it while that thread
// lives on: liburcu runs a destructor when the thread ends.
//
// Usage: dlopen-check LIBRARY
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "support/require.h"
#include "symjet.h"

static void *library;
static pthread_barrier_t barrier;

#define CALL(name) (__extension__(__typeof__(name) *) dlsym(library, #name))

static void *use_library(void *unused)
{
	(void)unused;
	struct symjet_engine *engine;
	struct symjet_frame frame;
	char name[32];
	uint64_t addr = (uintptr_t)use_library;
	struct symjet_batch batch = {
		.size = sizeof batch, .count = 1, .addrs = &addr, .pid = (uint32_t)getpid()};
	REQUIRE(!CALL(symjet_engine_create)(NULL, &engine));
	REQUIRE(!CALL(symjet_add_process)(engine, batch.pid, 0));
	REQUIRE(!CALL(symjet_resolve)(engine, &batch, &frame));
	REQUIRE(!CALL(symjet_frame_name)(engine, &frame, name, sizeof name));
	REQUIRE(!strcmp(name, "use_library"));
	CALL(symjet_engine_destroy)(engine);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return NULL;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2 && !pthread_barrier_init(&barrier, NULL, 2));
	for (int round = 0; round < 3; round++) {
		pthread_t thread;
		REQUIRE((library = dlopen(argv[1], RTLD_NOW)));
		REQUIRE(!pthread_create(&thread, NULL, use_library, NULL));
		pthread_barrier_wait(&barrier);
		REQUIRE(!dlclose(library));
		pthread_barrier_wait(&barrier);
		REQUIRE(!pthread_join(thread, NULL));
	}
	return 0;
}
