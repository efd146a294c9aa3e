// Kernel modules named from their files.
#include "support/harness.h"

static void set_up_root(void)
{
	set_up();
	RESTART(.symfs = path_of("."));
}

TestSuite(modules, .init = set_up_root, .fini = tear_down);

#define K 0xffffffff81000000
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

Test(modules, vmlinux_tells_the_release)
{
	put_module("6.1/m.ko", "too_old");
	put_module("6.2-rc1/m.ko", "f");
	static const char banner[64] = "Linux version 6.2-rc1 (builder@host)";
	PUT_ELF("vmlinux", .type = ET_EXEC,
		.sections = SECTIONS(CODE(".text", K, 0x1000),
				     DATA(".rodata", K + 0x1000, sizeof banner, .data = banner)),
		.symbols = SYMBOLS(LABEL("_text", K, 0),
				   OBJECT("linux_banner", K + 0x1000, sizeof banner)));
	OK(ADD_KERNEL(.vmlinux = "vmlinux", .modules = loaded_at_m("m")));
	EXPECT_TEXT(in_kernel(M), "f");
	shell("rm -r lib/modules/6.2-rc1");
	OK(ADD_KERNEL(.vmlinux = "vmlinux", .modules = "modules"));
	EXPECT_TEXT(in_kernel(M), "(no-file)");
}

Test(modules, files_of_one_name_in_several_directories_are_a_miss)
{
	const char *const files[] = {"nested/m.ko", "nested/below/m.ko", "updates/a/m.ko",
				     "updates/b/m.ko", "updates/c/m.ko"};
	for (size_t i = 0; i < SJ_COUNT(files); i++) {
		put_module(format("6.1/%s", files[i]), "f");
		OK(ADD_KERNEL(.modules = loaded_at_m("m")));
		EXPECT_TEXT(in_kernel(M), i == 0 || i == 2 ? "f" : "(no-file)");
	}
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

static const char *owner_of(uint64_t addr)
{
	uint32_t dso = FRAME(addr, 0).dso;
	return dso ? info_of(dso).name : "nothing";
}

Test(modules, size_covers_neither_the_kernel_nor_what_kallsyms_lists)
{
	PUT_ELF("vmlinux", .type = ET_EXEC, .sections = SECTIONS(CODE(".text", K, 0x1000)),
		.symbols = SYMBOLS(LABEL("_text", K, 0), FUNC("f", K + 0x100, 0x100)));
	put_text("kallsyms", "ffffffff81000000 T _text\n"
			     "ffffffff81000100 T f\n"
			     "ffffffffc0002000 t bpf_prog_a\t[bpf]\n");
	put_text("modules", "below 1000000 0 - Live 0xffffffff80fff000\n"
			    "inside 1000000 0 - Live 0xffffffff81000080\n"
			    "m 1000000 0 - Live 0xffffffffc0000000\n");
	for (int has_vmlinux = 0; has_vmlinux < 2; has_vmlinux++) {
		OK(ADD_KERNEL(.kallsyms = "kallsyms", .modules = "modules",
			      .vmlinux = has_vmlinux ? "vmlinux" : NULL));
		EXPECT_TEXT(owner_of(K - 1), "[below]");
		EXPECT_TEXT(in_kernel(K + 0x100), "f");
		EXPECT_TEXT(owner_of(M + 0x1fff), "[m]");
		EXPECT_TEXT(in_kernel(M + 0x2000), "bpf_prog_a");
		EXPECT_TEXT(owner_of(M + 0x8000), "nothing");
	}
}

Test(modules, listed_symbol_does_not_run_over_a_module_that_kallsyms_lacks)
{
	put_module("6.1/m.ko", "f");
	put_text("kallsyms", "ffffffff81000000 T _text\n"
			     "ffffffffbfffff00 t bpf_prog_a\t[bpf]\n"
			     "ffffffffc0010000 t bpf_prog_b\t[bpf]\n");
	OK(ADD_KERNEL(.kallsyms = "kallsyms", .modules = loaded_at_m("m")));
	EXPECT_TEXT(in_kernel(M - 1), "bpf_prog_a+0xff");
	EXPECT_TEXT(in_kernel(M), "f");
	EXPECT_TEXT(in_kernel(M + 0x8000), "(no-map)");
	EXPECT_TEXT(in_kernel(M + 0x10000), "bpf_prog_b");
}

Test(modules, two_modules_at_one_address_are_a_miss)
{
	put_module("6.1/a.ko", "in_a");
	put_module("6.1/b.ko", "in_b");
	OK(ADD_KERNEL(.modules = put_text("modules", "a 4096 0 - Live 0xffffffffc0000000\n"
						     "b 8192 0 - Live 0xffffffffc0000000\n")));
	EXPECT_TEXT(in_kernel(M), "(no-map)");
}

Test(modules, kallsyms_with_another_module_in_this_ones_place_is_of_another_boot)
{
	put_module("6.1/m.ko", "f");
	const char *const others[] = {"ffffffffc0000000 t starts_here\t[other]\n",
				      "ffffffffbffff000 t runs_through\t[other]\n"};
	for (size_t i = 0; i < SJ_COUNT(others); i++) {
		put_text("kallsyms", format("ffffffff81000000 T _text\n%s"
					    "ffffffffc0002000 t later\t[other]\n",
					    others[i]));
		OK(ADD_KERNEL(.kallsyms = "kallsyms", .modules = loaded_at_m("m")));
		EXPECT_TEXT(in_kernel(M), "f");
		EXPECT_TEXT(in_kernel(M + 0x2000), "(no-symbol)");
	}
}

Test(modules, section_address_alone_shows_another_boot)
{
	put_module("6.1/m.ko", "from_file");
	put_text("kallsyms", "ffffffff81000000 T _text\nffffffffc0800000 t listed\t[m]\n");
	put_text("sections", "/sys/module/m/sections/.text:0xffffffffc0000000\n");
	OK(ADD_KERNEL(.kallsyms = "kallsyms", .module_sections = "sections"));
	EXPECT_TEXT(in_kernel(M), "from_file");
	EXPECT_TEXT(in_kernel(M + 0x800000), "(no-symbol)");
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
