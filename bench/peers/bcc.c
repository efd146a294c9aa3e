// bcc's cache of the running kernel's symbols. Its other two caches would time something else: for
// each address, one formats a build-id, and the other looks at /proc.
#include <stddef.h>
#include <string.h>

#include <bcc/bcc_syms.h>

#include "bench/peers/peer.h"

struct bcc {
	void *cache;
	struct answer answers[BATCH_ROWS];
};

static bool accepts(const struct scene *scene)
{
	return scene->kind == SCENE_KALLSYMS && !strcmp(scene->path, "/proc/kallsyms") &&
	       !geteuid();
}

static void *open_bcc(const struct peer *peer, const struct scene *scene)
{
	(void)peer, (void)scene;
	struct bcc *bcc = allocate(1, sizeof *bcc);
	bcc->cache = bcc_symcache_new(-1, NULL);
	return bcc;
}

static void resolve(void *state, const struct workload *workload, size_t first, size_t count)
{
	struct bcc *bcc = state;
	for (size_t i = 0; i < count; i++) {
		struct bcc_symbol symbol;
		int failed = bcc_symcache_resolve_no_demangle(bcc->cache,
							      workload->addrs[first + i], &symbol);
		bcc->answers[i] =
			failed ? (struct answer){0} : (struct answer){symbol.name, symbol.offset};
	}
}

static struct answer answer(void *state, size_t index)
{
	return ((struct bcc *)state)->answers[index];
}

static void close_bcc(void *state)
{
	bcc_free_symcache(((struct bcc *)state)->cache, -1);
	free(state);
}

PEER(.name = "bcc", .accepts = accepts, .open = open_bcc, .resolve = resolve, .answer = answer,
     .close = close_bcc)
