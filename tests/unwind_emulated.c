// Real programs for AArch64, unwound at every instruction. They need scripts/fetch-aarch64.
#include "support/harness.h"
#include "support/stepped_programs.h"
#include "support/stepper_aarch64.h"

SUITE(emulated);

#define ROOT AARCH64_TOOLS "/root"
#define GCC "'" AARCH64_TOOLS "/gcc'"
#define CLANG \
	"clang --target=aarch64-linux-gnu --sysroot='" ROOT "' --gcc-toolchain='" ROOT "/usr' " \
	"-fuse-ld=lld"
#define NO_CFI " -fno-asynchronous-unwind-tables -fno-unwind-tables"
#define NO_RECORDS " -fomit-frame-pointer"
#define SIGNING " -mbranch-protection=standard"

static void need_emulator(void)
{
	need_tools("qemu-aarch64 aarch64-linux-gnu-as clang ld.lld");
	if (access(EMULATED_VDSO, R_OK))
		SKIP("needs scripts/fetch-aarch64");
}

static struct stepped run(const char *source, const char *compiler)
{
	need_emulator();
	put_text("a.c", source);
	shell("%s -O2 -w -Wl,-z,lazy,--build-id a.c -o a", compiler);
	return step_under_qemu(path_of("a"));
}

static void expect_varied_whole(const char *compiler)
{
	struct stepped stepped = run(varied_program, compiler);
	expect_whole(stepped, 400);
	cr_expect_eq(stepped.signals, 2);
}

Test(emulated, gcc_and_its_linker)
{
	expect_varied_whole(GCC);
	expect_varied_whole(GCC NO_RECORDS " -static");
}

Test(emulated, clang_and_lld)
{
	expect_varied_whole(CLANG);
	expect_varied_whole(CLANG NO_RECORDS " -static");
}

Test(emulated, signed_return_addresses)
{
	expect_varied_whole(GCC " -mbranch-protection=pac-ret+leaf+b-key");
	expect_varied_whole(GCC SIGNING);
	expect_varied_whole(CLANG SIGNING);
}

Test(emulated, functions_without_cfi)
{
	expect_varied_whole(GCC NO_CFI SIGNING);
	expect_varied_whole(GCC NO_CFI NO_RECORDS " -static");
	expect_varied_whole(CLANG NO_CFI " -static");
	expect_varied_whole(CLANG NO_CFI NO_RECORDS " -static");
}

Test(emulated, start_up_files_of_a_stripped_program)
{
	expect_whole(run(empty_program, GCC " -s"), 400);
	expect_whole(run(empty_program, CLANG " -s"), 400);
}

// Zeros in place of the kernel's data, which lie below it, make it fall back on system calls.
static const char vdso_program[] = PRELUDE
	"char *vdso; struct timespec t;\n"
	"#define CALL(offset, ...) ((int (*)(long, void *))(vdso + offset))(__VA_ARGS__)\n"
	"KEPT void handler(int number) { CALL(GETTIME, CLOCK_MONOTONIC_COARSE, &t); sink++; }\n"
	"KEPT void all(void) { CALL(GETTIME, CLOCK_MONOTONIC, &t); CALL(TIMEOFDAY, (long)&t, 0);\n"
	"  kill(getpid(), SIGUSR1); sink++; }\n"
	"int main(void) { char *room = mmap(0, 1 << 17, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
	"  vdso = mmap(room + (1 << 16), 16384, 5, MAP_PRIVATE | MAP_FIXED, open(VDSO, 0), 0);\n"
	"  restorer = vdso + SIGRETURN; CATCH(handler, 0); MARK; all(); MARK; }\n";

static uint64_t in_vdso(const char *name)
{
	return readelf_value(EMULATED_VDSO, format("__kernel_%s@@LINUX_2.6.39", name));
}

Test(emulated, vdso_and_its_trampoline)
{
	need_emulator();
	const char *flags = format("-static -DVDSO='\"%s\"' -DGETTIME=%" PRIu64
				   " -DTIMEOFDAY=%" PRIu64 " -DSIGRETURN=%" PRIu64,
				   EMULATED_VDSO, in_vdso("clock_gettime"), in_vdso("gettimeofday"),
				   in_vdso("rt_sigreturn"));
	for (size_t i = 0; i < 2; i++) {
		struct stepped stepped =
			run(vdso_program, format(GCC "%s %s", i ? NO_RECORDS : "", flags));
		expect_whole(stepped, 100);
		cr_expect_eq(stepped.signals, 1);
	}
}

// The generated code is `stp x29, x30, [sp, -48]!; mov x29, sp; brk 0; blr x0; brk 0`.
#define JIT_PROGRAM(calling) \
	PRELUDE "unsigned bytes[] = {0xa9bd7bfd, 0x910003fd, 0xd4200000, 0xd63f0000, " \
		"0xd4200000};\n" \
		"void (*code)(void *);\n" \
		"KEPT void callback(void) { sink += getppid(); }\n" calling \
		"int main(void) { code = mmap((void *)" EMULATED_JIT_ADDR ", 4096, 7,\n" \
		"  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);\n" \
		"  memcpy(code, bytes, sizeof bytes); enters(); return 1; }\n"

Test(emulated, jit_code_with_a_frame_record)
{
	static const char source[] =
		JIT_PROGRAM("KEPT void enters(void) { code(callback); sink++; }\n");
	expect_whole(run(source, GCC SIGNING), 10);
	expect_whole(run(source, CLANG), 10);
}

// This caller saves the frame pointer, but leaves it at the record of main(), as clang's functions
// do without frame pointers.
Test(emulated, caller_of_jit_code_without_a_record_ends_the_stack)
{
	static const char source[] = JIT_PROGRAM(
		"__asm__(\"enters: .cfi_startproc; stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset "
		"16;\"\n"
		"  \".cfi_offset 29, -16; .cfi_offset 30, -8; adr x0, callback; ldr x1, code;\"\n"
		"  \"blr x1; .cfi_endproc\");\n");
	struct stepped stepped = run(source, GCC " -static");
	cr_expect(stepped.steps && stepped.ends[SJ_WALK_NO_RULES] == stepped.steps);
}

Test(emulated, stripped_go_program)
{
	need_emulator();
	build_go_program("arm64", "WORD $0xd4200000");
	struct stepped stepped = step_under_qemu(path_of("a"));
	cr_expect_gt(stepped.ends[SJ_WALK_WHOLE], 200);
}
