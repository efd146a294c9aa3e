// Kernel modules named from their files.
#include "support/harness.h"

static void set_up_root(void)
{
	set_up();
	RESTART(.symfs = path_of("."));
}

TestSuite(modules, .init = set_up_root, .fini = tear_down);

#define M 0xffffffffc0000000

// Every section's symbols start at 0, as in any relocatable file.
static const char *put_module(const char *name, const char *function)
{
	return PUT_ELF(format("lib/modules/%s", name), .type = ET_REL,
		       .sections = SECTIONS(CODE(".init.text", 0, 0x400), CODE(".text", 0, 0x100),
					    CODE(".text.unlikely", 0, 0x400)),
		       .symbols = SYMBOLS(FUNC("init", 0, 0x400, .section = ".init.text"),
					  FUNC(function, 0, 0x100, .section = ".text"),
					  FUNC("cold", 0, 0x400, .section = ".text.unlikely")));
}

static const char *loaded_at_m(const char *name)
{
	return put_text("modules", format("%s 16384 0 - Live 0xffffffffc0000000 (OE)\n", name));
}

Test(modules, load_address_places_text_alone)
{
	put_module("6.1/kernel/fs/m.ko", "f");
	OK(ADD_KERNEL(.modules = loaded_at_m("m")));
	EXPECT_TEXT(in_kernel(M + 0xff), "f+0xff");
	EXPECT_TEXT(in_kernel(M + 0x100), "(no-symbol)");
	struct symjet_dso_info info = info_of(FRAME(M, 0).dso);
	cr_expect_eq(info.kind, SYMJET_DSO_MODULE);
	EXPECT_TEXT(info.name, "[m]");
}

Test(modules, compressed_files_are_read)
{
	static const char *const tools[] = {"gzip", "xz", "zstd"};
	need_tools("gzip xz zstd");
	for (size_t i = 0; i < SJ_COUNT(tools); i++) {
		const char *path = put_module(format("6.1/%s.ko", tools[i]), tools[i]);
		shell("%s -q '%s' && rm -f '%s'", tools[i], path, path);
		OK(ADD_KERNEL(.modules = loaded_at_m(tools[i])));
		EXPECT_TEXT(in_kernel(M), tools[i]);

		shell("truncate -s -20 '%s'.*", path);
		RESTART(.symfs = path_of("."));
		OK(ADD_KERNEL(.modules = "modules"));
		EXPECT_TEXT(in_kernel(M), "(bad-file)");
	}
}

Test(modules, dash_equals_underscore)
{
	put_module("6.1/snd-hda_core.ko", "f");
	OK(ADD_KERNEL(.modules = loaded_at_m("snd_hda_core")));
	EXPECT_TEXT(in_kernel(M), "f");
}

Test(modules, several_releases_are_a_miss)
{
	put_module("6.1/m.ko", "f");
	put_module("6.2/m.ko", "f");
	OK(ADD_KERNEL(.modules = loaded_at_m("m")));
	EXPECT_TEXT(in_kernel(M), "(no-file)");
}

Test(modules, updates_override_the_kernels_own)
{
	put_module("6.1/kernel/m.ko", "shipped");
	put_module("6.1/updates/dkms/m.ko", "updated");
	OK(ADD_KERNEL(.modules = loaded_at_m("m")));
	EXPECT_TEXT(in_kernel(M), "updated");
}

Test(modules, section_addresses_place_other_sections_but_not_freed_ones)
{
	put_module("6.1/m.ko", "f");
	const char *sections =
		put_text("sections", "/sys/module/m/sections/.text:0xffffffffc0000040\n"
				     "/sys/module/m/sections/.text.unlikely:0xffffffffc0000200\n"
				     "/sys/module/m/sections/.init.text:0xffffffffc0009000\n");
	OK(ADD_KERNEL(.modules = loaded_at_m("m"), .module_sections = sections));
	EXPECT_TEXT(in_kernel(M), "(no-map)");
	EXPECT_TEXT(in_kernel(M + 0x41), "f+0x1");
	EXPECT_TEXT(in_kernel(M + 0x201), "cold+0x1");
	cr_expect_neq(symjet_frame_status((struct symjet_frame[]){FRAME(M + 0x9000, 0)}),
		      SYMJET_RESOLVED);
}

// Since Linux 6.4 the size is a sum of regions, so it reaches over the next module.
Test(modules, size_does_not_hide_a_neighbour)
{
	put_module("6.1/a.ko", "in_a");
	put_module("6.1/b.ko", "in_b");
	OK(ADD_KERNEL(.modules = put_text("modules", "b 16384 0 - Live 0xffffffffc0001000\n"
						     "a 65536 0 - Live 0xffffffffc0000000\n")));
	EXPECT_TEXT(in_kernel(M), "in_a");
	EXPECT_TEXT(in_kernel(M + 0x1000), "in_b");
}

Test(modules, kallsyms_serves_only_modules_of_its_own_boot)
{
	put_module("6.1/m.ko", "from_file");
	const char *kernel = "ffffffff81000000 T _text\n";
	put_text("same", format("%sffffffffc0000000 t from_kallsyms\t[m]\n", kernel));
	put_text("other", format("%sffffffffc0800000 t from_kallsyms\t[m]\n", kernel));
	OK(ADD_KERNEL(.modules = loaded_at_m("m"), .kallsyms = "same"));
	EXPECT_TEXT(in_kernel(M), "from_kallsyms");
	OK(ADD_KERNEL(.modules = "modules", .kallsyms = "other"));
	EXPECT_TEXT(in_kernel(M), "from_file");
	EXPECT_TEXT(in_kernel(M + 0x800000), "(no-map)");
}

Test(modules, zeroed_addresses_blame_kptr_restrict)
{
	cr_expect_neq(
		ADD_KERNEL(.modules = put_text("modules", "m 16384 0 - Live 0x0000000000000000\n")),
		SYMJET_OK);
	EXPECT_MENTION(symjet_last_error(), "kptr_restrict");
}
