// An ELF file, through the engine to a table and names. Input that starts as a mangled
// name does is demangled instead, since few mutations of a file fall on its strings.
#include <zstd.h>

#include "base/limits.h"
#include "fuzz/elf_files.h"
#include "fuzz/probes.h"
#include "io/demangle.h"
#include "io/elf/build_symbols.h"
#include "io/file.h"
#include "support/files.h"

#define BASE 0x7f0000000000

static void check_name(const uint8_t *data, size_t size)
{
	SJ_AUTO_FREE char *name = strndup((const char *)data, size);
	SJ_AUTO_FREE sj_bytes out = {0};
	REQUIRE(name);
	OK((strlen(name) % 2 ? sj_demangle_signature : sj_demangle_whole)(name, &out));
	out.count = 0;
	OK(sj_demangle(name, &out));
	REQUIRE(out.count <= SJ_MAX_DEMANGLED + strlen("@plt"));
}

static void plant_debug_file(void)
{
	static bool planted;
	if (planted)
		return;
	char path[SJ_PATH_MAX];
	struct blob image = debug_file_build();
	file_write(sj_path(path, "%s/lib/.debug/" DEBUG_FILE, scratch_root()), "w", image.bytes,
		   image.size);
	free(image.bytes);
	planted = true;
}

static int supply(void *fd, const char *path, const struct symjet_build_id *id, bool debug)
{
	(void)path;
	(void)id;
	return debug ? -1 : dup(*(int *)fd);
}

// Returns whether the file says that it is a program, as vmlinux does.
static bool probe_symbols(struct probes *probes, int fd)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	SJ_AUTO_LARGE struct sj_build_symbols read = {0};
	uint64_t digest;
	if (!accepted(sj_elf_from_fd("input", dup(fd), &elf)))
		return false;
	OK(sj_elf_digest(elf, &digest));
	accepted(sj_elf_build_symbols(elf, NULL, ".text", &read));
	SJ_EACH (symbol, &read.symbols) {
		REQUIRE(symbol->length && !memchr(symbol->name, '\0', symbol->length));
		probe_range(probes, symbol->start, symbol->size);
	}
	return elf->header.type == ET_EXEC;
}

// The file is mapped whole at BASE, so all three spaces must tell the same story.
static void check_offsets(struct symjet_engine *engine, uint32_t dso)
{
	struct symjet_dso_info info = info_of(engine, dso);
	struct probes offsets = {0}, runtime = {0}, objdump = {0};
	for (size_t i = 0; i < info.segment_count; i++) {
		probe_range(&offsets, info.segments[i].file_offset, info.segments[i].file_size);
		for (uint64_t into = 16; into < 256; into += 16)
			probe_addr(&offsets, info.segments[i].file_offset + into);
	}
	struct symjet_location locations[MOST_PROBES];
	struct symjet_batch batch = {.size = sizeof batch,
				     .count = offsets.count,
				     .addrs = offsets.addrs,
				     .space = SYMJET_SPACE_OFFSET,
				     .pid = PID,
				     .dso = dso};
	OK(symjet_convert(engine, &batch, SYMJET_SPACE_RUNTIME, locations));
	OK(symjet_convert(engine, &batch, SYMJET_SPACE_OBJDUMP, locations));
	for (size_t i = 0; i < offsets.count; i++) {
		probe_addr(&runtime, BASE + offsets.addrs[i]);
		probe_addr(&objdump, locations[i].addr);
	}
	probes_resolve(&offsets, engine, batch);
	probes_resolve(&runtime, engine, (struct symjet_batch){.pid = PID});
	probes_resolve(&objdump, engine,
		       (struct symjet_batch){.space = SYMJET_SPACE_OBJDUMP, .dso = dso});
	for (size_t i = 0; i < offsets.count; i++) {
		struct symjet_frame frame = offsets.frames[i];
		// No map fits a file without code.
		if (offsets.addrs[i] < UINT32_MAX && runtime.frames[i].symbol != SYMJET_WRONG_BUILD)
			REQUIRE(same_frame(frame, runtime.frames[i]));
		if (is_named(frame) || (!locations[i].status && is_named(objdump.frames[i])))
			REQUIRE(!locations[i].status && same_frame(frame, objdump.frames[i]));
	}
}

static void check_file(const void *data, size_t size)
{
	plant_debug_file();
	MEMORY_FILE(file, data, size);
	ENGINE(engine, .supply = supply, .supply_context = &file.fd);
	struct symjet_event map = {.kind = SYMJET_EVENT_MAP,
				   .pid = PID,
				   .start = BASE,
				   .length =
					   UINT32_MAX, // no whole pages, so it places no debug file
				   .path = "/lib/a.so"};
	uint32_t dso;
	OK(symjet_update(engine, &map, 1));
	OK(symjet_dso_find(engine, PID, 0, map.path, &dso));

	struct probes probes = {0};
	probe_range(&probes, TEXT_ADDR, TEXT_SIZE);
	probe_addr(&probes, 0);
	probe_addr(&probes, UINT64_MAX);
	bool is_program = probe_symbols(&probes, file.fd);
	probes_resolve(&probes, engine,
		       (struct symjet_batch){.space = SYMJET_SPACE_OBJDUMP, .dso = dso});
	check_offsets(engine, dso);

	struct symjet_kernel kernel = {.size = sizeof kernel, .vmlinux = file.path};
	if (is_program && accepted(symjet_add_kernel(engine, &kernel)))
		probes_resolve(&probes, engine, (struct symjet_batch){.flag = SYMJET_ADDR_KERNEL});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size >= 2 && sj_may_be_mangled((const char *)data)) {
		check_name(data, size);
	} else if (size > COMPRESS_AT && *data == ELFMAG0 && data[COMPRESS_AT] & 1) {
		SJ_AUTO_FREE void *packed = malloc(ZSTD_compressBound(size));
		REQUIRE(packed);
		check_file(packed, ZSTD_compress(packed, ZSTD_compressBound(size), data, size, 1));
	} else {
		check_file(data, size);
	}
	return 0;
}
