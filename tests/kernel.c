// kallsyms, vmlinux, and the two together.
#include "support/harness.h"

SUITE(kernel);

#define K 0xffffffff81000000
#define M 0xffffffffc0000000
#define SLIDE 0x2000000

static enum symjet_result add_kallsyms(const char *text)
{
	return ADD_KERNEL(.kallsyms = put_text("kallsyms", text));
}

Test(kernel, unsorted_symbols_each_run_to_the_next)
{
	OK(add_kallsyms("ffffffff81400000 D data\n"
			"ffffffff81000020 t second\n"
			"ffffffff81000000 T _text\n"
			"ffffffff81000010 t __pfx_second\n"
			"ffffffff81000000 T startup\n"));
	EXPECT_TEXT(in_kernel(K + 0xf), "startup+0xf");
	EXPECT_TEXT(in_kernel(K + 0x10), "__pfx_second");
	EXPECT_TEXT(in_kernel(K + 0x3fffff), "second+0x3fffdf");
	EXPECT_TEXT(in_kernel(K + 0x400001), "data+0x1");
	EXPECT_TEXT(in_process(K + 0x20), "second");
}

Test(kernel, last_symbol_of_the_kernel_a_module_or_bpf_ends_within_two_pages)
{
	OK(add_kallsyms("ffffffff81000000 T _text\n"
			"ffffffffc0000000 t in_module\t[m]\n"
			"ffffffffc0010000 t bpf_prog_1_f\t[bpf]\n"));
	const uint64_t starts[] = {K, M, M + 0x10000};
	const enum symjet_dso_kind kinds[] = {SYMJET_DSO_KERNEL, SYMJET_DSO_MODULE, SYMJET_DSO_BPF};
	for (size_t i = 0; i < SJ_COUNT(starts); i++) {
		EXPECT_MENTION(in_kernel(starts[i] + 0x1000), "+0x1000");
		EXPECT_TEXT(in_kernel(starts[i] + 0x2000), "(no-map)");
		cr_expect_eq(info_of(FRAME(starts[i], 0).dso).kind, kinds[i]);
	}
}

Test(kernel, absolute_symbols_and_those_below_the_start_name_nothing)
{
	OK(add_kallsyms("0000000000001000 D per_cpu_thing\n"
			"ffffffff81000000 T _stext\n"
			"ffffffff81000010 A absolute\n"));
	EXPECT_TEXT(in_kernel(0x1000), "(no-map)");
	EXPECT_TEXT(in_kernel(K + 0x10), "_stext+0x10");
}

Test(kernel, a_profilers_map_gives_the_slide)
{
	const char *path = put_text("kallsyms", "ffffffff81000000 T _text\n"
						"ffffffff81000020 t second\n");
	struct symjet_event map = {.start = K + SLIDE,
				   .length = 0x1000,
				   .pgoff = K + SLIDE,
				   .path = "[kernel.kallsyms]_text"};
	OK(ADD_KERNEL(.kallsyms = path, .maps = &map, .map_count = 1));
	EXPECT_TEXT(in_kernel(K + SLIDE + 0x20), "second");
	map.pgoff++;
	cr_expect_eq(ADD_KERNEL(.kallsyms = path, .maps = &map, .map_count = 1), SYMJET_BAD_DATA);
	map.path = NULL;
	cr_expect_eq(ADD_KERNEL(.maps = &map, .map_count = 1), SYMJET_INVALID);
}

Test(kernel, zero_text_gives_way_to_stext)
{
	OK(add_kallsyms("0000000000000000 T _text\n"
			"0000000000002000 t too_low\n"
			"ffffffff81000000 T _stext\n"));
	EXPECT_TEXT(in_kernel(0x2000), "(no-map)");
	EXPECT_TEXT(in_kernel(K), "_stext");
}

Test(kernel, init_text_beyond_etext_is_named)
{
	OK(add_kallsyms("ffffffff81000000 T _text\n"
			"ffffffff81001000 T _etext\n"
			"ffffffff83000000 T start_kernel\n"));
	EXPECT_TEXT(in_kernel(K + 0x2000010), "start_kernel+0x10");
}

Test(kernel, regions_of_modules_may_interleave)
{
	OK(add_kallsyms("ffffffff81000000 T _text\n"
			"ffffffffc0000000 t a_code\t[a]\n"
			"ffffffffc0001000 t b_code\t[b]\n"
			"ffffffffc0100000 d a_data\t[a]\n"));
	EXPECT_TEXT(in_kernel(M + 0xfff), "a_code+0xfff");
	EXPECT_TEXT(in_kernel(M + 0x1000), "b_code");
	EXPECT_TEXT(in_kernel(M + 0x80000), "(no-map)");
	EXPECT_TEXT(in_kernel(M + 0x100000), "a_data");
	EXPECT_TEXT(info_of(FRAME(M + 0x100000, 0).dso).name, "[a]");
}

Test(kernel, zeroed_kallsyms_blames_kptr_restrict_and_keeps_the_old_maps)
{
	OK(add_kallsyms("ffffffff81000000 T _text\n"));
	cr_expect_eq(add_kallsyms("0000000000000000 T _text\n0000000000000000 t f\n"),
		     SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "kptr_restrict");
	EXPECT_TEXT(in_kernel(K), "_text");
}

Test(kernel, bad_kallsyms_line_is_blamed_by_number)
{
	cr_expect_eq(add_kallsyms("ffffffff81000000 T _text\nnonsense\n"), SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "kallsyms:2");
}

Test(kernel, kallsyms_of_another_boot_is_slid_for_the_kernel_but_not_its_modules)
{
	const char *kallsyms = put_text("kallsyms", "ffffffff81000000 T _text\n"
						    "ffffffffc0000000 t in_module\t[m]\n");
	OK(ADD_KERNEL(.kallsyms = kallsyms, .slide = SLIDE, .has_slide = true));
	EXPECT_TEXT(in_kernel(K + SLIDE + 1), "_text+0x1");
	EXPECT_TEXT(in_kernel(K), "(no-map)");
	EXPECT_TEXT(in_kernel(M), "(no-map)");
	EXPECT_TEXT(in_kernel(M + SLIDE), "(no-map)");
}

Test(kernel, given_slide_is_not_added_to_the_one_that_kallsyms_has)
{
	const char *kallsyms =
		put_text("kallsyms",
			 "ffffffff81200000 T _text\nffffffff81200100 T f\nffffffff81500000 T g\n");
	for (uint64_t slide = 0; slide <= 0x400000; slide += 0x200000) {
		OK(ADD_KERNEL(.kallsyms = kallsyms, .slide = slide, .has_slide = true));
		EXPECT_TEXT(in_kernel(K + slide + 0x100), "f");
	}
	kallsyms = put_text("arm64", "ffff800008000000 T _text\nffff800001000000 t f\t[m]\n");
	cr_expect_eq(ADD_KERNEL(.kallsyms = kallsyms, .slide = 0x200000, .has_slide = true),
		     SYMJET_INVALID);
}

Test(kernel, symbols_that_a_live_patch_uses_stay_their_owners)
{
	OK(add_kallsyms("ffffffff81000000 T _text\n"
			"ffffffff81000100 t used\n"
			"ffffffff81000200 t helper\n"
			"ffffffff81000300 W weak\n"
			"ffffffff81001000 T _etext\n"
			"ffffffffc0000000 t f\t[m]\n"
			"ffffffffc0000100 t g\t[m]\n"
			"ffffffffc0001000 t patched\t[lp]\n"
			"ffffffff81000300 W weak\t[lp]\n"
			"ffffffff81000100 u used\t[lp]\n"
			"ffffffff81000200 ? .klp.sym.vmlinux.helper,0\t[lp]\n"
			"ffffffffc0000000 u f\t[lp]\n"
			"ffffffffc0000100 ? other_name_of_g\t[lp]\n"));
	const uint64_t addrs[] = {K + 0x100, K + 0x200, K + 0x300, M, M + 0x100, M + 0x1000};
	const char *all = "";
	for (size_t i = 0; i < SJ_COUNT(addrs); i++)
		all = format("%s %s%s", all, in_kernel(addrs[i]),
			     info_of(FRAME(addrs[i], 0).dso).name);
	EXPECT_TEXT(all, " used[kernel.kallsyms] helper[kernel.kallsyms] weak[kernel.kallsyms] "
			 "f[m] g[m] patched[lp]");
}

Test(kernel, bpf_programs_come_and_go_in_time)
{
	const uint32_t pid = SYMJET_KERNEL_PID;
	EVENT(SYMBOL, .pid = pid, .time = 10, .start = M, .length = 0x40, .path = "bpf_prog_old");
	EVENT(UNMAP, .pid = pid, .time = 20, .start = M, .length = 0x40);
	EVENT(SYMBOL, .pid = pid, .time = 30, .start = M, .length = 0x20, .path = "bpf_prog_new");
	EXPECT_TEXT(NAME(M + 0x3f, .time = 19), "bpf_prog_old+0x3f");
	EXPECT_TEXT(NAME(M, .time = 20), "(no-map)");
	EXPECT_TEXT(NAME(M + 0x1f, .time = 30), "bpf_prog_new+0x1f");
	EXPECT_TEXT(NAME(M + 0x20, .time = 30), "(no-map)");
}

#define PUT_VMLINUX(...) \
	PUT_ELF("vmlinux", .type = ET_EXEC, .sections = SECTIONS(CODE(".text", K, 0x1000)), \
		.symbols = SYMBOLS(__VA_ARGS__))

static const char *put_plain_vmlinux(void)
{
	return PUT_VMLINUX(LABEL("_text", K, 0), FUNC("f", K + 0x100, 0x10),
			   FUNC("f_alias", K + 0x100, 0x10), FUNC("g", K + 0x200, 0x10));
}

Test(kernel, vmlinux_is_slid_as_told_or_not_at_all)
{
	OK(ADD_KERNEL(.vmlinux = put_plain_vmlinux()));
	EXPECT_TEXT(in_kernel(K + 0x201), "g+0x1");
	OK(ADD_KERNEL(.vmlinux = "vmlinux", .slide = SLIDE, .has_slide = true));
	EXPECT_TEXT(in_kernel(K + SLIDE + 0x201), "g+0x1");
	EXPECT_TEXT(in_kernel(K + 0x201), "(no-map)");
}

Test(kernel, vmlinux_gives_sizes_and_kallsyms_the_slide_and_modules)
{
	const char *kallsyms = put_text("kallsyms", "ffffffff83000000 T _text\n"
						    "ffffffff83000100 T f\n"
						    "ffffffff83000200 T g\n"
						    "ffffffffc0000000 t in_module\t[m]\n");
	OK(ADD_KERNEL(.vmlinux = put_plain_vmlinux(), .kallsyms = kallsyms));
	EXPECT_TEXT(in_kernel(K + SLIDE + 0x10f), "f_alias+0xf");
	EXPECT_TEXT(in_kernel(K + SLIDE + 0x110), "(no-symbol)");
	EXPECT_TEXT(in_kernel(M + 1), "in_module+0x1");
}

Test(kernel, vmlinux_and_kallsyms_of_different_builds_are_refused)
{
	const char *kallsyms = put_text("kallsyms", "ffffffff83000000 T _text\n"
						    "ffffffff83000100 T f\n"
						    "ffffffff83000280 T g\n");
	cr_expect_eq(ADD_KERNEL(.vmlinux = put_plain_vmlinux(), .kallsyms = kallsyms),
		     SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "different builds");
}

static void note_difference(void *context, const struct symjet_difference *difference)
{
	static const char *const kinds[] = {[SYMJET_MOVED] = "moved",
					    [SYMJET_RENAMED] = "renamed",
					    [SYMJET_MISSING] = "missing"};
	const char **text = context;
	*text = format("%s%s %s at %" PRIx64, *text, kinds[difference->kind], difference->name,
		       difference->expected_addr);
	if (difference->found_name)
		*text = format("%s: %s at %" PRIx64, *text, difference->found_name,
			       difference->found_addr);
	*text = format("%s\n", *text);
}

static const char *check(const char *vmlinux, const char *kallsyms)
{
	const char *text = "";
	size_t compared;
	OK(symjet_check_kernel(vmlinux, put_text("kallsyms", kallsyms), note_difference, &text,
			       &compared));
	return format("%s%zu compared", text, compared);
}

Test(kernel, check_accepts_any_alias)
{
	EXPECT_TEXT(check(put_plain_vmlinux(), "ffffffff83000000 T _text\n"
					       "ffffffff83000100 T f\n"
					       "ffffffff83000200 T only_in_kallsyms\n"
					       "ffffffff83000200 T g\n"),
		    "2 compared");
}

Test(kernel, check_slides_by_stext_when_text_is_zero)
{
	const char *vmlinux =
		PUT_VMLINUX(LABEL("_text", 0, 0, .section = "*ABS*"), FUNC("before_start", K, 0x10),
			    LABEL("_stext", K + 0x100, 0), FUNC("f", K + 0x200, 0x10));
	EXPECT_TEXT(check(vmlinux, "0000000000000000 T _text\n"
				   "ffffffff83000100 T _stext\n"
				   "ffffffff83000200 T f\n"),
		    "1 compared");
}

Test(kernel, check_skips_what_kallsyms_omits_by_design)
{
	const char *vmlinux = PUT_VMLINUX(
		LABEL("_text", K, 0), FUNC("f", K + 0x10, 0x10), FUNC("__f_veneer", K + 0x20, 8),
		FUNC("__efistub_g", K + 0x30, 8), LABEL("label", K + 0x40, 0));
	EXPECT_TEXT(check(vmlinux, "ffffffff81000000 T _text\nffffffff81000010 T f\n"),
		    "1 compared");
}

Test(kernel, check_reports_moved_renamed_and_missing_functions)
{
	const char *vmlinux =
		PUT_VMLINUX(LABEL("_text", K, 0), FUNC("a", K + 0x10, 8), FUNC("b", K + 0x20, 8),
			    FUNC("c", K + 0x30, 8), FUNC("d", K + 0x40, 8));
	EXPECT_TEXT(check(vmlinux, "ffffffff83000000 T _text\n"
				   "ffffffff83000018 T a\n"
				   "ffffffff83000020 T other\n"
				   "ffffffff83000040 T d\n"),
		    "moved a at ffffffff83000010: a at ffffffff83000018\n"
		    "renamed b at ffffffff83000020: other at ffffffff83000020\n"
		    "missing c at ffffffff83000030\n"
		    "4 compared");
}
