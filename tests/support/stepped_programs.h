// Sources of programs to step through, for any CPU.
#pragma once

// MARK starts and ends the stepping. The trampoline that qemu-user gives a signal handler is in no
// file, so there the program brings its own, as musl does.
#define PRELUDE \
	"#include <alloca.h>\n#include <fcntl.h>\n#include <signal.h>\n#include <stdlib.h>\n" \
	"#include <string.h>\n#include <sys/mman.h>\n#include <time.h>\n#include <unistd.h>\n" \
	"#define KEPT __attribute__((noinline))\n" \
	"volatile long sink;\n" \
	"#ifdef __aarch64__\n" \
	"#define MARK __asm__ volatile(\"brk 0\" ::: \"memory\")\n" \
	"__asm__(\".text; nop; restore: mov x8, 139; svc 0; nop; nop\");\n" \
	"__attribute__((visibility(\"hidden\"))) void restore(void);\n" \
	"void *restorer = restore;\n" \
	"#define CATCH(handler, flags) \\\n" \
	"  syscall(134, SIGUSR1, (long[]){(long)handler, flags | 1 << 26, (long)restorer, 0}, 0, " \
	"8)\n" \
	"#else\n" \
	"#define MARK __asm__ volatile(\"int3\")\n" \
	"#define CATCH(handler, flags) \\\n" \
	"  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, 0)\n" \
	"#endif\n"

// Calls are bound lazily, so it also passes through the PLT and the loader.
extern const char varied_program[];

// It is stepped from before _init until after _fini. The compiler's start-up files have no CFI.
extern const char empty_program[];

// Makes the stripped program `a`, whose marks are that line of Go's assembly language.
void build_go_program(const char *goarch, const char *mark);
