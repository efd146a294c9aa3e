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

Test(perf_kernel, given_slide_wins)
{
	perf_kernel(&writer, "_text", K);
	IN_KERNEL(K + SLIDE + 0x100);
	EXPECT_TEXT(REPLAY(.kernel = {.vmlinux = put_vmlinux("vmlinux", NULL),
				      .slide = SLIDE,
				      .has_slide = true}),
		    "f");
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
