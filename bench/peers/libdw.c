// elfutils' dwfl_module_addrinfo, which scans the symbol table for each address.
#include <elfutils/libdwfl.h>

#include "bench/peers/peer.h"

struct libdw {
	Dwfl *dwfl;
	Dwfl_Module *module;
	struct answer answers[BATCH_ROWS];
};

static bool accepts(const struct scene *scene)
{
	return scene->kind == SCENE_VMLINUX || scene->kind == SCENE_ELF;
}

// It is given the file with the symbols, and must not search or download another.
static int find_nothing(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			const char *path, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base;
	(void)path, (void)link, (void)crc, (void)found;
	return -1;
}

static void *open_libdw(const struct peer *peer, const struct scene *scene)
{
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_nothing};
	const char *path = scene->images->symbol_path;
	struct libdw *libdw = allocate(1, sizeof *libdw);
	MUST_ALLOC(libdw->dwfl = dwfl_begin(&callbacks));
	libdw->module = dwfl_report_elf(libdw->dwfl, path, path, -1, scene->mappings->bias, true);
	if (!libdw->module || dwfl_report_end(libdw->dwfl, NULL, NULL))
		errx(1, "%s: %s: %s", peer->name, path, dwfl_errmsg(-1));
	return libdw;
}

static void resolve(void *state, const struct workload *workload, size_t first, size_t count)
{
	struct libdw *libdw = state;
	for (size_t i = 0; i < count; i++) {
		GElf_Off offset = 0;
		GElf_Sym symbol;
		const char *name = dwfl_module_addrinfo(libdw->module, workload->addrs[first + i],
							&offset, &symbol, NULL, NULL, NULL);
		libdw->answers[i] = (struct answer){name, offset};
	}
}

static struct answer answer(void *state, size_t index)
{
	return ((struct libdw *)state)->answers[index];
}

static void close_libdw(void *state)
{
	dwfl_end(((struct libdw *)state)->dwfl);
	free(state);
}

PEER(.name = "libdw", .is_slow = true, .accepts = accepts, .open = open_libdw, .resolve = resolve,
     .answer = answer, .close = close_libdw)
