// kallsyms: alone, with a slide, and with a fixed vmlinux.
#include "io/linux/kallsyms.h"

#include "fuzz/elf_files.h"
#include "fuzz/probes.h"

static const char *vmlinux_path(void)
{
	static struct memory_file file;
	if (!*file.path) {
		struct blob image = vmlinux_build();
		file = memory_file_create(image.bytes, image.size);
		free(image.bytes);
	}
	return file.path;
}

static void check_difference(void *count, const struct symjet_difference *difference)
{
	++*(size_t *)count;
	REQUIRE(*difference->name);
	REQUIRE((difference->kind == SYMJET_MISSING) == !difference->found_name);
	if (difference->kind == SYMJET_MOVED)
		REQUIRE(difference->found_addr != difference->expected_addr);
	if (difference->kind == SYMJET_RENAMED)
		REQUIRE(strcmp(difference->found_name, difference->name) != 0);
}

static void check_kernel(const struct sj_kallsyms *kallsyms, struct symjet_kernel kernel)
{
	ENGINE(engine, 0);
	kernel.size = sizeof kernel;
	kernel.kallsyms = kallsyms->path;
	bool is_plain = !kernel.vmlinux && !kernel.has_slide;
	if (!accepted(symjet_add_kernel(engine, &kernel))) {
		REQUIRE(!is_plain);
		return;
	}
	struct probes probes = {0};
	SJ_EACH (symbol, &kallsyms->symbols)
		probe_range(&probes, symbol->start + kernel.slide, symbol->size);
	probes_resolve(&probes, engine, (struct symjet_batch){.flag = SYMJET_ADDR_KERNEL});
	for (size_t i = 0; is_plain && i < probes.count; i += 4)
		REQUIRE(is_named(probes.frames[i]) && !probes.frames[i].offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	MEMORY_FILE(file, data, size);
	SJ_AUTO(sj_kallsyms_deinit) struct sj_kallsyms kallsyms = {0};
	if (!accepted(sj_kallsyms_read(NULL, file.path, &kallsyms)))
		return 0;
	SJ_EACH (symbol, &kallsyms.symbols) {
		REQUIRE(symbol == kallsyms.symbols.at || symbol[-1].start <= symbol->start);
		REQUIRE(symbol->size && symbol->length &&
			symbol->owner <= kallsyms.owners.list.count);
	}

	size_t differences = 0, compared;
	if (size % 4 == 0)
		check_kernel(&kallsyms, (struct symjet_kernel){0});
	else if (size % 4 == 1)
		check_kernel(&kallsyms, (struct symjet_kernel){.slide = 1 << 21, .has_slide = 1});
	else if (size % 4 == 2)
		check_kernel(&kallsyms, (struct symjet_kernel){.vmlinux = vmlinux_path()});
	else if (accepted(symjet_check_kernel(vmlinux_path(), file.path, check_difference,
					      &differences, &compared)))
		REQUIRE(differences <= compared);
	return 0;
}
