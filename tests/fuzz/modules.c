// /proc/modules, then a form feed, then the list of sections. The module xfs has a file.
#include "io/linux/modules.h"

#include "fuzz/elf_files.h"
#include "fuzz/probes.h"
#include "io/file.h"
#include "support/files.h"

static void plant_module(void)
{
	static bool planted;
	if (planted)
		return;
	char path[SJ_PATH_MAX];
	struct blob image = module_build();
	file_write(sj_path(path, "%s/lib/modules/6.1/xfs.ko", scratch_root()), "w", image.bytes,
		   image.size);
	free(image.bytes);
	planted = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *feed = memchr(data, '\f', size);
	size_t first = feed ? (size_t)(feed - data) : size, second = feed ? size - first - 1 : 0;
	MEMORY_FILE(list, data, first);
	MEMORY_FILE(sections, data + size - second, second);
	SJ_AUTO(sj_modules_deinit) struct sj_modules modules = {0};
	if (!accepted(sj_modules_read(list.path, &modules)) ||
	    !accepted(sj_module_sections_read(sections.path, &modules)))
		return 0;

	struct probes probes = {0};
	uint64_t lowest = UINT64_MAX;
	SJ_EACH (module, &modules.list) {
		REQUIRE(module->start && module->section);
		REQUIRE(*module->name == '[' && sj_ends_with(module->name, "]"));
		probe_range(&probes, module->start, module->size ? module->size : 0x80);
		lowest = SJ_MIN(lowest, module->start);
	}
	plant_module();
	ENGINE(engine, 0);
	OK(symjet_add_kernel(engine, &(struct symjet_kernel){.size = sizeof(struct symjet_kernel),
							     .modules = list.path,
							     .module_sections = sections.path}));
	probes_resolve(&probes, engine, (struct symjet_batch){.flag = SYMJET_ADDR_KERNEL});
	for (size_t i = 0; i < probes.count; i++) {
		struct symjet_frame frame = probes.frames[i];
		REQUIRE(probes.addrs[i] >= lowest || frame.symbol == SYMJET_NO_MAP);
		REQUIRE(!is_named(frame) || !strcmp(info_of(engine, frame.dso).name, "[xfs]"));
	}
	return 0;
}
