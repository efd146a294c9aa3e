// Running processes, whose files are reached through /proc.
#include <stdio.h>

#include "support/harness.h"

SUITE(live);

// Prints where it has main, a vDSO function and JIT code that it has logged.
static const char source[] =
	"#include <dlfcn.h>\n#include <stdio.h>\n#include <sys/mman.h>\n#include <unistd.h>\n"
	"int main(int argc, char **argv) {\n"
	"  void *vdso = dlopen(sizeof(long) == 8 ? \"linux-vdso.so.1\" : \"linux-gate.so.1\", "
	"RTLD_NOW);\n"
	"  void *jit = mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
	"  if (argc > 1) {\n"
	"    char path[64];\n"
	"    sprintf(path, \"/tmp/perf-%d.map\", getpid());\n"
	"    FILE *map = fopen(path, \"w\");\n"
	"    fprintf(map, \"%lx 10 %s\\n\", (long)jit, argv[1]);\n"
	"    fclose(map);\n"
	"  }\n"
	"  printf(\"%lx %lx %lx\\n\", (long)main, vdso ? (long)dlsym(vdso, "
	"\"__vdso_clock_gettime\") : 0, (long)jit);\n"
	"  fflush(stdout);\n"
	"  return getchar();\n"
	"}\n";

struct child {
	uint32_t pid;
	uint64_t main, vdso, jit;
};

static void compile(const char *flags)
{
	put_text("a.c", source);
	if (system(format("cc %s a.c -ldl -o program 2>/dev/null", flags)))
		SKIP("needs cc %s", flags);
}

static struct child start(const char *command)
{
	const char *line;
	struct child child = {.pid = start_child(command, &line)};
	if (!child.pid)
		SKIP("cannot run %s", command);
	cr_assert_eq(sscanf(line, "%" SCNx64 " %" SCNx64 " %" SCNx64, &child.main, &child.vdso,
			    &child.jit),
		     3);
	return child;
}

static void expect_vdso(struct child child, unsigned elf_class)
{
	if (!child.vdso)
		SKIP("the vDSO has no __vdso_clock_gettime");
	EXPECT_TEXT(NAME(child.vdso, .pid = child.pid), "__vdso_clock_gettime");
	cr_expect_eq(info_of(FRAME(child.vdso, .pid = child.pid).dso).elf_class, elf_class);
}

Test(live, program_and_its_vdso_are_named)
{
	compile("");
	struct child child = start("./program");
	OK(symjet_add_process(engine, child.pid, 0));
	EXPECT_TEXT(NAME(child.main + 1, .pid = child.pid), "main+0x1");
	expect_vdso(child, ELFCLASS64);
}

Test(live, process_of_32_bits_has_its_own_vdso)
{
	compile("-m32");
	struct child child = start("./program");
	OK(symjet_add_process(engine, child.pid, 0));
	EXPECT_TEXT(NAME(child.main, .pid = child.pid), "main");
	expect_vdso(child, ELFCLASS32);
}

Test(live, replaced_program_is_read_through_map_files_or_missed)
{
	compile("");
	struct child child = start("./program");
	shell("rm program && cc -Dmain=impostor -shared -fPIC a.c -o program");
	bool may_read = !system(format("cat /proc/%u/map_files/* >/dev/null 2>&1", child.pid));
	OK(symjet_add_process(engine, child.pid, 0));
	EXPECT_TEXT(NAME(child.main, .pid = child.pid), may_read ? "main" : "(no-file)");
}

// The child has a /tmp of its own, and `unshare` may be told to give it a pid of its own.
static struct child start_in_container(const char *options)
{
	need_tools("unshare mount");
	compile("");
	put_text("enter", "exec 3<program && mount -t tmpfs none /tmp && cat <&3 >/tmp/inside &&\n"
			  "chmod +x /tmp/inside && exec /tmp/inside jitted\n");
	return start(format("unshare --map-root-user --mount %s sh enter 2>/dev/null", options));
}

Test(live, files_in_another_mount_namespace_are_found)
{
	struct child child = start_in_container("");
	OK(symjet_add_process(engine, child.pid, 0));
	EXPECT_TEXT(NAME(child.main, .pid = child.pid), "main");
	EXPECT_TEXT(NAME(child.jit, .pid = child.pid), "jitted");
}

Test(live, perf_map_goes_by_the_pid_in_its_own_namespace)
{
	struct child child = start_in_container("--pid --fork");
	uint32_t pid = (uint32_t)atoi(
		shell("grep -ls '^PPid:.%u$' /proc/[0-9]*/status | cut -d/ -f3", child.pid));
	OK(symjet_add_process(engine, pid, 0));
	EXPECT_TEXT(NAME(child.jit + 1, .pid = pid), "jitted+0x1");
}

Test(live, absent_process_is_not_found)
{
	cr_expect_eq(symjet_add_process(engine, PID, 0), SYMJET_NOT_FOUND);
}
