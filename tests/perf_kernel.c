// Which kernel, modules and vDSO serve a recording.
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "support/replay.h"

SUITE(perf_kernel);

#define K 0xffffffff81000000
#define M 0xffffffffc0000000
#define SLIDE 0x2000000

static const char *put_vmlinux(const char *name, const char *id)
{
	return PUT_ELF(name, .type = ET_EXEC, .build_id = id,
		       .sections = SECTIONS(CODE(".text", K, 0x8000)),
		       .symbols = SYMBOLS(LABEL("_text", K, 0), LABEL("_stext", K + 0x40, 0),
					  FUNC("f", K + 0x100, 0x100),
					  FUNC("beyond_the_map", K + 0x7000, 0x100)));
}

static const char *put_kallsyms(const char *name)
{
	return put_text(name, "ffffffff81000000 T _text\n"
			      "ffffffff81000100 T f\n"
			      "ffffffffc0000000 t listed\t[m]\n");
}

static const char *put_module(const char *name, const char *function, const char *id)
{
	return PUT_ELF(name, .type = ET_REL, .build_id = id,
		       .sections = SECTIONS(CODE(".text", 0, 0x100)),
		       .symbols = SYMBOLS(FUNC(function, 0, 0x100, .section = ".text")));
}

static void map_module(const char *path, uint64_t start)
{
	MMAP(.pid = UINT32_MAX, .mode = PERF_RECORD_MISC_KERNEL, .time = PERF_TIME_ZERO,
	     .path = path, .start = start, .length = 0x4000, .is_old = true);
}

Test(perf_kernel, slide_comes_from_the_reference_symbol)
{
	perf_kernel(&writer, "_stext", K + SLIDE + 0x40);
	IN_KERNEL(K + SLIDE + 0x101);
	IN_KERNEL(K + SLIDE + 0x7000);
	IN_KERNEL(K + 0x101);
	EXPECT_TEXT(REPLAY(.kernel.vmlinux = put_vmlinux("vmlinux", NULL)),
		    "f+0x1 beyond_the_map (no-map)");
}

Test(perf_kernel, given_slide_serves_where_the_recording_hides_the_kernel)
{
	perf_kernel(&writer, "_text", 0);
	IN_KERNEL(K + SLIDE + 0x100);
	EXPECT_TEXT(REPLAY(.kernel = {.vmlinux = put_vmlinux("vmlinux", NULL),
				      .slide = SLIDE,
				      .has_slide = true}),
		    "f");
}

Test(perf_kernel, given_slide_must_be_the_recordings)
{
	const struct symjet_kernel files[] = {{.vmlinux = put_vmlinux("vmlinux", NULL)},
					      {.kallsyms = put_kallsyms("proc/kallsyms")},
					      {0}};
	for (size_t i = 0; i < 2 * SJ_COUNT(files); i++) {
		RESTART(.symfs = path_of("."));
		struct symjet_kernel kernel = files[i / 2];
		kernel.has_slide = true;
		kernel.slide = i % 2 ? 0 : SLIDE;
		perf_kernel(&writer, "_text", K + SLIDE);
		IN_KERNEL(K + SLIDE + 0x100);
		EXPECT_TEXT(REPLAY(.kernel = kernel, .may_fail = true), i % 2 ? "" : "f");
		EXPECT_MENTION(replayed.error, i % 2 ? "contradicts the slide 0x0" : "");
	}
}

#define ETEXT 0x1ef2
#define EDATA 0x4ec0

// Some symbol lies at each end that the tests try.
static const char *put_sized_kallsyms(const char *name, const char *function, uint64_t etext)
{
	return put_text(name, format("ffffffff81000000 T _text\n"
				     "ffffffff81000100 T %s\n"
				     "ffffffff81001ee2 T before\n"
				     "%" PRIx64 " T _etext\n"
				     "ffffffff81001f02 D after\n"
				     "ffffffff81004ec0 D _edata\n",
				     function, K + etext));
}

static void map_kernel(const char *reference, uint64_t start, uint64_t length)
{
	MMAP(.pid = UINT32_MAX, .mode = PERF_RECORD_MISC_KERNEL, .time = PERF_TIME_ZERO,
	     .path = format("[kernel.kallsyms]%s", reference), .start = start,
	     .pgoff = *reference ? start : 0, .length = length);
}

static bool accepts_length(struct symjet_kernel kernel, uint64_t length)
{
	map_kernel("_text", K + SLIDE, length);
	map_module("[m]", M);
	IN_KERNEL(K + SLIDE + 0x100);
	const char *names = REPLAY(.kernel = kernel, .may_fail = true);
	EXPECT_MENTION(*names ? names : replayed.error, *names ? "f" : "another build");
	return *names;
}

Test(perf_kernel, kernel_must_end_where_the_recorded_one_does)
{
	const struct symjet_kernel files[] = {
		{.kallsyms = put_sized_kallsyms("kallsyms", "f", ETEXT)},
		{.vmlinux = PUT_ELF(
			 "vmlinux", .type = ET_EXEC,
			 .sections = SECTIONS(CODE(".text", K, ETEXT),
					      DATA(".data", K + 0x4000, EDATA - 0x4000)),
			 .symbols = SYMBOLS(LABEL("_text", K, 0), FUNC("f", K + 0x100, 0x100),
					    LABEL("_etext", K + ETEXT, 0, .section = ".text"),
					    LABEL("_edata", K + EDATA, 0, .section = ".data")))}};
	for (size_t i = 0; i < SJ_COUNT(files); i++) {
		writer.version = "6.1.187";
		cr_expect(accepts_length(files[i], ETEXT) && accepts_length(files[i], EDATA));
		const uint64_t others[] = {ETEXT - 16, ETEXT + 16, EDATA + 0x100000, 0x2000};
		for (size_t other = 0; other < SJ_COUNT(others); other++)
			cr_expect(!accepts_length(files[i], others[other]), "%zu", other);
		// These say nothing of the build.
		cr_expect(accepts_length(files[i], M - K - SLIDE));
		cr_expect(accepts_length(files[i], M - K - SLIDE - 1));
		cr_expect(accepts_length(files[i], UINT64_MAX - K - SLIDE));
		writer.version = "4.14";
		cr_expect(accepts_length(files[i], 0x2000));
	}
}

Test(perf_kernel, contradicted_kallsyms_does_not_hide_a_later_candidate)
{
	RESTART(.symfs = path_of("."));
	put_sized_kallsyms(".debug/.build-id/aa/bb/kallsyms", "wrong", ETEXT + 8);
	for (int has_later = 0; has_later < 2; has_later++) {
		perf_build_id(&writer, "[kernel.kallsyms]", "aabb", false);
		map_kernel("_text", K, ETEXT);
		IN_KERNEL(K + 0x100);
		EXPECT_TEXT(REPLAY(0), has_later ? "right" : "(no-file)");
		if (!has_later)
			EXPECT_MENTION(info_of(FRAME(K, 0).dso).problem, "another build");
		put_sized_kallsyms("proc/kallsyms", "right", ETEXT);
	}
}

Test(perf_kernel, kallsyms_of_another_boot_does_not_hide_that_of_the_recorded_one)
{
	RESTART(.symfs = path_of("."));
	put_text(".debug/.build-id/aa/bb/kallsyms", "ffffffff83000000 T _text\n");
	put_kallsyms("proc/kallsyms");
	perf_build_id(&writer, "[kernel.kallsyms]", "aabb", false);
	perf_kernel(&writer, "_text", K);
	IN_KERNEL(M);
	EXPECT_TEXT(REPLAY(0), "listed");
}

Test(perf_kernel, map_without_a_reference_symbol_places_the_kernel_only_on_evidence)
{
	const struct {
		uint64_t start, length;
		const char *name;
	} maps[] = {{K + SLIDE, ETEXT, "f"}, {K, 0x8000, "f"}, {K + 0x1000, 0x8000, "(no-file)"}};
	put_sized_kallsyms("kallsyms", "f", ETEXT);
	for (size_t i = 0; i < SJ_COUNT(maps); i++) {
		map_kernel("", maps[i].start, maps[i].length);
		IN_KERNEL(maps[i].start + 0x100);
		EXPECT_TEXT(REPLAY(.kernel.kallsyms = "kallsyms"), maps[i].name);
	}
}

Test(perf_kernel, kallsyms_of_another_boot_serves_the_kernel_and_never_modules)
{
	for (uint64_t slide = 0; slide <= SLIDE; slide += SLIDE) {
		perf_kernel(&writer, "_text", K + slide);
		map_module("[m]", M);
		IN_KERNEL(K + slide + 0x100);
		IN_KERNEL(M);
		IN_KERNEL(M + SLIDE);
		EXPECT_TEXT(REPLAY(.kernel.kallsyms = put_kallsyms("kallsyms")),
			    slide ? "f (no-file) (no-map)" : "f listed (no-map)");
	}
}

Test(perf_kernel, moved_module_shows_another_boot_without_kaslr)
{
	perf_kernel(&writer, "_text", K);
	map_module("[other]", M);
	map_module("[m]", M + 0x10000);
	IN_KERNEL(M);
	EXPECT_TEXT(REPLAY(.kernel.kallsyms = put_kallsyms("kallsyms")), "(no-file)");
}

Test(perf_kernel, given_kernel_of_another_build_fails)
{
	perf_kernel(&writer, "_text", K);
	perf_build_id(&writer, "[kernel.kallsyms]", "aaaa", false);
	IN_KERNEL(K + 0x100);
	EXPECT_TEXT(REPLAY(.kernel.vmlinux = put_vmlinux("vmlinux", "bbbb"), .may_fail = true), "");
	EXPECT_MENTION(replayed.error, "another build");
}

static const char *replay_kernel_aabb(void)
{
	RESTART(.symfs = path_of("."));
	writer.release = "6.1";
	perf_kernel(&writer, "_text", K + SLIDE);
	perf_build_id(&writer, "[kernel.kallsyms]", "aabb", false);
	IN_KERNEL(K + SLIDE + 0x100);
	return REPLAY(0);
}

Test(perf_kernel, kernel_is_found_by_build_id_or_release)
{
	put_vmlinux("usr/lib/debug/boot/vmlinux-6.1", "cccc");
	EXPECT_TEXT(replay_kernel_aabb(), "(no-file)");
	put_vmlinux("boot/vmlinux-6.1", "aabb");
	EXPECT_TEXT(replay_kernel_aabb(), "f");
	unlink("boot/vmlinux-6.1");
	put_kallsyms(".debug/.build-id/aa/bb/kallsyms");
	EXPECT_TEXT(replay_kernel_aabb(), "f");
}

// The recording of the build aabb has a map whose end says nothing.
static bool accepts_kallsyms(const char *path)
{
	writer.release = "6.1";
	perf_build_id(&writer, "[kernel.kallsyms]", "aabb", false);
	map_kernel("_text", K + SLIDE, UINT64_MAX - K - SLIDE);
	IN_KERNEL(K + SLIDE + 0x100);
	const char *names = REPLAY(.kernel.kallsyms = path, .may_fail = true);
	EXPECT_MENTION(*names ? "another build" : replayed.error, "another build");
	return *names;
}

Test(perf_kernel, given_kallsyms_must_agree_with_a_file_of_the_recorded_build)
{
	const char *right = put_kallsyms("right"),
		   *wrong = put_text("wrong", "ffffffff81000000 T _text\n"
					      "ffffffff81000100 T g\n"
					      "ffffffff81000180 T f\n");
	RESTART(.symfs = path_of("."));
	put_vmlinux("boot/vmlinux-6.1", "cccc");
	cr_expect(accepts_kallsyms(wrong));
	put_vmlinux("boot/vmlinux-6.1", "aabb");
	cr_expect(!accepts_kallsyms(wrong) && accepts_kallsyms(right));
	unlink("boot/vmlinux-6.1");
	put_text(".debug/.build-id/aa/bb/kallsyms", "ffffffff85000000 T _text\n"
						    "ffffffff85000100 T f\n");
	cr_expect(!accepts_kallsyms(wrong) && accepts_kallsyms(right));
}

Test(perf_kernel, running_kallsyms_does_not_serve_another_build)
{
	if (!*shell("grep -a -o GNU /sys/kernel/notes || true") ||
	    !strtoull(shell("awk '$3 == \"_text\" {print $1; exit}' /proc/kallsyms || true"), NULL,
		      16))
		SKIP("this machine hides its kernel");
	cr_expect(!accepts_kallsyms("/proc/kallsyms"));
}

Test(perf_kernel, modules_are_found_by_recorded_path_or_by_release)
{
	RESTART(.symfs = path_of("."));
	put_module("opt/by-path.ko", "by_path", NULL);
	put_module("lib/modules/6.1/kernel/m.ko", "too_old", NULL);
	put_module("lib/modules/6.2/kernel/m.ko", "by_release", NULL);
	writer.release = "6.2";
	perf_kernel(&writer, "_text", K);
	map_module("/opt/by-path.ko", M);
	map_module("[m]", M + 0x10000);
	IN_KERNEL(M + 1);
	IN_KERNEL(M + 0x10002);
	EXPECT_TEXT(REPLAY(0), "by_path+0x1 by_release+0x2");
}

Test(perf_kernel, module_here_serves_another_machine_only_by_build_id)
{
	perf_kernel(&writer, "_text", K);
	map_module(put_module("a.ko", "a", "aaaa"), M);
	map_module(put_module("b.ko", "b", "bbbb"), M + 0x10000);
	map_module(put_module("c.ko", "c", "cccc"), M + 0x20000);
	perf_build_id(&writer, path_of("b.ko"), "bbbb", false);
	perf_build_id(&writer, path_of("c.ko"), "cccd", false);
	for (uint64_t i = 0; i < 3; i++)
		IN_KERNEL(M + i * 0x10000);
	EXPECT_TEXT(REPLAY(0), "(no-file) b (wrong-build)");
}

Test(perf_kernel, given_sections_are_of_the_recorded_file_and_boot)
{
	RESTART(.symfs = path_of("."));
	put_module("opt/m.ko", "recorded", NULL);
	put_module("lib/modules/6.1/m.ko", "namesake", NULL);
	put_text("sections", "/sys/module/m/sections/.text:0xffffffffc0000040\n");
	for (uint64_t moved = 0; moved <= 0x10000; moved += 0x10000) {
		perf_kernel(&writer, "_text", K);
		map_module("/opt/m.ko", M + moved);
		IN_KERNEL(M + 0x40);
		IN_KERNEL(M + 0x10000);
		EXPECT_TEXT(REPLAY(.kernel.module_sections = "sections"),
			    moved ? "(no-file) recorded" : "recorded (no-symbol)");
	}
}

Test(perf_kernel, module_does_not_displace_a_bpf_program_in_either_order)
{
	const struct perf_ksymbol program = {PERF_TIME_ZERO, M + 0x1000, 0x40, "bpf_prog_a", false};
	for (int is_first = 0; is_first < 2; is_first++) {
		RESTART(0);
		if (is_first)
			perf_ksymbol(&writer, program);
		perf_kernel(&writer, "_text", K);
		map_module("[m]", M);
		if (!is_first)
			perf_ksymbol(&writer, program);
		IN_KERNEL(program.start);
		EXPECT_TEXT(REPLAY(0), "bpf_prog_a");
	}
}

Test(perf_kernel, bpf_programs_come_and_go)
{
	perf_kernel(&writer, "_text", K);
	struct perf_ksymbol program = {.start = M + 0x10000, .length = 0x40, .name = "bpf_prog_a"};
	IN_KERNEL(program.start);
	perf_ksymbol(&writer, program);
	IN_KERNEL(program.start + 0x3f);
	IN_KERNEL(program.start + 0x40);
	program.is_removed = true;
	perf_ksymbol(&writer, program);
	IN_KERNEL(program.start);
	perf_ksymbol(&writer, (struct perf_ksymbol){0, program.start, 0x40, "bpf_prog_b", false});
	IN_KERNEL(program.start);
	EXPECT_TEXT(REPLAY(.kernel.kallsyms = put_kallsyms("kallsyms")),
		    "(no-map) bpf_prog_a+0x3f (no-map) (no-map) bpf_prog_b");
}

// Whether this machine's kernel and vDSO serve the recording so far.
static bool uses_host(const char *host_name, uint64_t text)
{
	static struct utsname host;
	cr_assert(!uname(&host));
	RESTART(0);
	writer.is_pipe = true;
	writer.host_name = host_name ? host_name : host.nodename;
	writer.release = host.release;
	perf_kernel(&writer, "_text", text);
	MMAP(.path = "[vdso]", .start = BASE, .length = 0x2000);
	IN_KERNEL(text);
	bool has_kernel = strcmp(REPLAY(0), "(no-file)") != 0;
	cr_expect_eq(strcmp(in_process(BASE), "(no-file)") != 0, has_kernel);
	return has_kernel;
}

Test(perf_kernel, this_machine_serves_only_what_it_recorded_since_it_booted)
{
	uint64_t text = strtoull(
		shell("awk '$3 == \"_text\" {print $1; exit}' /proc/kallsyms || true"), NULL, 16);
	cr_expect(!uses_host("elsewhere", text ? text : K));
	cr_expect(!uses_host(NULL, (text ? text : K) + SLIDE));
	cr_expect(!uses_host(NULL, 0));
	perf_build_id(&writer, "[kernel.kallsyms]", "aabb", false);
	cr_expect(access("/sys/kernel/notes", R_OK) || !uses_host(NULL, text ? text : K));
	free(perf_build(&writer).bytes);
	if (text && getauxval(AT_SYSINFO_EHDR))
		cr_expect(uses_host(NULL, text));
}

Test(perf_kernel, listed_vdso_does_not_serve_a_32_bit_process)
{
	put_library(".debug/.build-id/aa/bb/vdso", "time64", "aabb");
	perf_build_id(&writer, "[vdso]", "aabb", false);
	MMAP(.path = "[vdso]", .start = BASE, .length = 0x2000, .pgoff = 0x7777000);
	MMAP(.pid = PID + 1, .path = "[vdso]", .start = 0xf7000000, .length = 0x2000);
	SAMPLE(.ip = BASE + TEXT_OFFSET);
	SAMPLE(.pid = PID + 1, .ip = 0xf7000000 + TEXT_OFFSET);
	const char *names = REPLAY(0);
	cr_expect(!strncmp(names, "time64 (", strlen("time64 (")), "%s", names);
}
