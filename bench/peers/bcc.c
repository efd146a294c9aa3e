// bcc's symbol caches. Its kernel cache reads /proc/kallsyms and nothing else. For
// a file, the build-id cache needs no live process, and so no stat() per address.
#include <stddef.h>
#include <string.h>

#include <bcc/bcc_syms.h>

#include "bench/peers/peer.h"
#include "io/elf/elf.h"

struct bcc {
	void *cache;
	const struct scene *scene;
	const char *names[BATCH_ROWS];
};

// bcc wants 20 bytes, in a section named .note.gnu.build-id, which vmlinux lacks.
static bool has_build_id(const char *path)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	if (sj_elf_open(NULL, path, &elf) != SYMJET_OK ||
	    elf->header.build_id.length != BPF_BUILD_ID_SIZE)
		return false;
	void *cache = bcc_buildsymcache_new();
	bool added = !bcc_buildsymcache_add_module(cache, path);
	bcc_free_buildsymcache(cache);
	return added;
}

static bool accepts(const struct scene *scene)
{
	if (scene->kind == SCENE_KALLSYMS)
		return !strcmp(scene->path, "/proc/kallsyms") && !geteuid();
	return scene->kind != SCENE_PROCESSES && has_build_id(scene->path);
}

static void *open_bcc(const struct peer *peer, const struct scene *scene)
{
	struct bcc *bcc = allocate(1, sizeof *bcc);
	bcc->scene = scene;
	if (scene->kind == SCENE_KALLSYMS) {
		bcc->cache = bcc_symcache_new(-1, NULL);
		return bcc;
	}
	bcc->cache = bcc_buildsymcache_new();
	if (bcc_buildsymcache_add_module(bcc->cache, scene->images->symbol_path))
		errx(1, "%s cannot read %s", peer->name, scene->images->symbol_path);
	return bcc;
}

static void resolve(void *state, const struct workload *workload, size_t first, size_t count)
{
	struct bcc *bcc = state;
	bool is_kallsyms = bcc->scene->kind == SCENE_KALLSYMS;
	struct bpf_stack_build_id frame = {.status = BPF_STACK_BUILD_ID_VALID};
	memcpy(frame.build_id, bcc->scene->images->build_id.bytes, sizeof frame.build_id);
	for (size_t i = 0; i < count; i++) {
		struct bcc_symbol symbol;
		frame.offset = workload->addrs[first + i] - bcc->scene->mappings->bias;
		int failed = is_kallsyms ? bcc_symcache_resolve_no_demangle(bcc->cache,
									    frame.offset, &symbol)
					 : bcc_buildsymcache_resolve(bcc->cache, &frame, &symbol);
		bcc->names[i] = failed ? NULL : symbol.name;
	}
}

static struct answer answer(void *state, size_t index)
{
	return (struct answer){((struct bcc *)state)->names[index], SYMJET_NO_OFFSET};
}

static void close_bcc(void *state)
{
	struct bcc *bcc = state;
	if (bcc->scene->kind == SCENE_KALLSYMS)
		bcc_free_symcache(bcc->cache, -1);
	else
		bcc_free_buildsymcache(bcc->cache);
	free(bcc);
}

PEER(.name = "bcc", .accepts = accepts, .open = open_bcc, .resolve = resolve, .answer = answer,
     .close = close_bcc)
