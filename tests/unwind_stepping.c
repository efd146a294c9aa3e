// Real programs, unwound at every instruction.
#include "support/harness.h"
#include "support/stepped_programs.h"
#include "support/stepper_x86.h"

SUITE(stepping);

static struct stepped run(const char *source, const char *compiler)
{
	put_text("a.c", source);
	shell("%s -O2 -w -Wl,-z,lazy,--build-id a.c -o a", compiler);
	return step_through(path_of("a"), 16384);
}

static void expect_varied_whole(const char *compiler)
{
	struct stepped stepped = run(varied_program, compiler);
	expect_whole(stepped, 400);
	cr_expect_eq(stepped.signals, 2);
}

Test(stepping, gcc_and_its_linker)
{
	expect_varied_whole("gcc");
}

Test(stepping, marks_for_indirect_calls)
{
	expect_varied_whole("gcc -fcf-protection -Wl,-z,ibtplt -fno-omit-frame-pointer");
}

Test(stepping, static_program)
{
	expect_varied_whole("gcc -static");
}

Test(stepping, plt_of_lld_has_no_cfi)
{
	need_tools("clang ld.lld");
	expect_varied_whole("clang -fuse-ld=lld");
	expect_varied_whole("clang -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt 2>/dev/null");
}

Test(stepping, plt_of_mold)
{
	need_tools("mold");
	expect_varied_whole("gcc -fuse-ld=mold");
}

// The rules of glibc's memcpy are wrong in part.
Test(stepping, i386)
{
	for (size_t i = 0; i < 2; i++) {
		struct stepped stepped = run(varied_program, i ? "gcc -m32 -static" : "gcc -m32");
		cr_expect(stepped.signals == 2 && stepped.steps > 400 &&
				  stepped.steps - stepped.complete < 60,
			  "%zu of %zu", stepped.complete, stepped.steps);
	}
}

Test(stepping, start_up_files_of_a_stripped_program)
{
	expect_whole(run(empty_program, "gcc -s"), 400);
	expect_whole(run(empty_program, "gcc -s -no-pie"), 400);
	struct stepped stepped = run(empty_program, "gcc -s -m32");
	cr_expect(stepped.steps > 400 && stepped.steps - stepped.complete < 20);
	need_tools("clang ld.lld");
	expect_whole(run(empty_program, "clang -s -fuse-ld=lld"), 400);
}

Test(stepping, debug_frame_in_a_compressed_debug_file)
{
	put_text("a.c", varied_program);
	shell("gcc -O2 -w -g -fno-asynchronous-unwind-tables -ffunction-sections -Wl,--gc-sections "
	      "a.c -o a && "
	      "objcopy --only-keep-debug --compress-debug-sections a a.debug && "
	      "objcopy -S --add-gnu-debuglink=a.debug a");
	expect_whole(step_through(path_of("a"), 16384), 400);
}

Test(stepping, file_without_section_headers)
{
	put_text("a.c", varied_program);
	shell("gcc -O2 -w a.c -o a && dd if=/dev/zero of=a bs=1 seek=40 count=8 conv=notrunc 2>&1 "
	      "&& "
	      "dd if=/dev/zero of=a bs=1 seek=60 count=4 conv=notrunc 2>&1");
	expect_whole(step_through(path_of("a"), 16384), 400);
}

// Its leaves have no frame, and nor has the function that aligns its stack.
Test(stepping, without_cfi_only_a_prologue_shows_a_frame_pointer)
{
	const char *flags = "-fno-asynchronous-unwind-tables -fno-omit-frame-pointer";
	struct stepped stepped = run(varied_program, format("gcc %s", flags));
	cr_expect(stepped.complete > stepped.steps / 2 && stepped.ends[SJ_WALK_NO_RULES]);
	stepped = run(varied_program, "gcc -fno-asynchronous-unwind-tables");
	cr_expect_lt(stepped.complete, stepped.steps / 2);
	need_tools("clang");
	stepped = run(varied_program, format("clang -fno-unwind-tables %s", flags));
	cr_expect_gt(stepped.complete, stepped.steps / 2);
}

Test(stepping, signal_trampoline_without_cfi)
{
	static const char source[] = PRELUDE
		"__asm__(\".text; nop; restore: mov $15, %rax; syscall; .fill 16, 1, 0xcc\");\n"
		"void restore(void);\n"
		"KEPT void handler(int number) { sink++; }\n"
		"KEPT void signals(void) { kill(getpid(), SIGUSR1); sink++; }\n"
		"int main(void) { struct { void *handler; long flags; void *restorer; long mask; "
		"}\n"
		"  action = {handler, 0x4000000, restore}; syscall(13, SIGUSR1, &action, 0, 8);\n"
		"  MARK; signals(); MARK; }\n";
	struct stepped stepped = run(source, "gcc");
	expect_whole(stepped, 20);
	cr_expect_eq(stepped.signals, 1);
}

// The generated code is `push %rbp; mov %rsp, %rbp; int3; call *%rdi; int3`.
Test(stepping, jit_code_with_a_frame_pointer)
{
	static const char source[] =
		PRELUDE "KEPT void callback(void) { sink += getppid(); }\n"
			"int main(void) { void (*code)(void *) = mmap(0, 4096, 7, MAP_PRIVATE | "
			"MAP_ANONYMOUS, -1, 0);\n"
			"  memcpy(code, \"\\x55\\x48\\x89\\xe5\\xcc\\xff\\xd7\\xcc\", 8); "
			"code(callback); return 1; }\n";
	expect_whole(run(source, "gcc"), 10);
}

// Here that register points at a pair of function pointers.
Test(stepping, jit_code_without_one_ends_the_stack)
{
	static const char source[] =
		PRELUDE "KEPT void callback(void) { sink++; }\n"
			"int main(void) { void (*code)(void *, void *) = mmap(0, 4096, 7, "
			"MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
			"  void *pair[] = {callback, (char *)callback + 1};\n"
			"  memcpy(code, \"\\x55\\x48\\x89\\xf5\\xcc\\xff\\xd7\\xcc\", 8); "
			"code(callback, pair); return 1; }\n";
	struct stepped stepped = run(source, "gcc");
	cr_expect(stepped.steps && stepped.ends[SJ_WALK_NO_RULES] == stepped.steps);
}

// Here at a pair that points into the stack. Like a thread's, that is anonymous memory.
Test(stepping, stack_is_not_taken_for_jit_code)
{
	static const char source[] = PRELUDE
		"#include <ucontext.h>\n"
		"#define MAP(mode) mmap(0, 1 << 16, mode, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)\n"
		"KEPT void callback(void) { sink++; }\n"
		"void enters(void) { void (*code)(void *, void *) = MAP(7), *pair[] = {0, pair};\n"
		"  memcpy(code, \"\\x55\\x48\\x89\\xf5\\xcc\\xff\\xd7\\xcc\", 8);\n"
		"  code(callback, pair); sink++; }\n"
		"int main(void) { ucontext_t other; getcontext(&other);\n"
		"  other.uc_stack = (stack_t){MAP(3), 0, 1 << 15}; makecontext(&other, enters, "
		"0);\n"
		"  setcontext(&other); }\n";
	struct stepped stepped = run(source, "gcc");
	cr_expect(stepped.steps && stepped.most_rows == 2);
}

Test(stepping, small_function_in_assembly_language)
{
	static const char source[] = PRELUDE
		"__asm__(\".text; .type spin, @function; spin: push %rbx; pause; pop %rbx;\"\n"
		"  \"ret; .size spin, . - spin\");\n"
		"int main(void) { MARK; spin(); MARK; }\n";
	expect_whole(run(source, "gcc"), 4);
}

Test(stepping, short_copy_ends_the_stack_and_says_so)
{
	run(varied_program, "gcc -static");
	struct stepped stepped = step_through(path_of("a"), 64);
	cr_expect(stepped.steps > 400 && stepped.ends[SJ_WALK_SHORT_COPY] == stepped.steps);
}

Test(stepping, stripped_go_program)
{
	build_go_program("amd64", "BYTE $0xcc");
	struct stepped stepped = step_through(path_of("a"), 16384);
	cr_expect(stepped.steps > 200 && stepped.ends[SJ_WALK_WHOLE] > 200);
	cr_expect(stepped.ends[SJ_WALK_OTHER_STACK] && !stepped.ends[SJ_WALK_NO_RULES]);
}
