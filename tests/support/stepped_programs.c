#include "support/stepped_programs.h"

#include "support/harness.h"

const char varied_program[] = PRELUDE
	"KEPT void leaf(long n) { while (n--) sink += n; }\n"
	"KEPT int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }\n"
	"KEPT void sorts(void) {\n"
	"  int all[4] = {3, 1, 2}; qsort(all, 4, sizeof *all, compare); sink++; }\n"
	"KEPT void handler(int number) { leaf(2); sink++; }\n"
	"KEPT void signals(int flags) { CATCH(handler, flags); kill(getpid(), SIGUSR1); sink++; }\n"
	"KEPT void grows(int n) {\n"
	"  char *room = alloca(n); room[sink & 7] = 1; leaf(2); sink += room[3]; }\n"
	"KEPT void aligns(int n) { _Alignas(64) volatile char room[64]; volatile char more[n];\n"
	"  room[0] = more[0] = 1; grows(n); sink += room[1]; }\n"
	"KEPT void large(void) { volatile char room[5000]; room[sink & 7] = 1; leaf(1); sink++; }\n"
	"KEPT void seldom(int n) { if (n) { leaf(1); sink++; } }\n"
	"KEPT void clocks(void) {\n"
	"  struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); sink++; }\n"
	"KEPT __attribute__((noreturn)) void ends(void) { leaf(1); MARK; abort(); }\n"
	"KEPT void all(int n) { sorts(); signals(0); signals(SA_SIGINFO); aligns(n); large();\n"
	"  seldom(n); seldom(n > 99); clocks(); if (n) ends(); }\n"
	"int main(int n, char **v) { MARK; all(n + 40); return sink; }\n";

const char empty_program[] =
	PRELUDE "KEPT void mark(void) { MARK; }\n"
		"__attribute__((used, section(\".preinit_array\"))) void (*first)(void) = mark;\n"
		"int main(void) { return 0; }\n";

// A slow step makes the runtime try to preempt it, at the next function that checks its stack.
// Being pinned, it then comes straight back.
static const char go_program[] =
	"package main\n"
	"import (\"runtime\"; \"sort\"; _ \"unsafe\")\n"
	"//go:linkname pin runtime.procPin\n"
	"func pin() int\n"
	"//go:linkname nanotime runtime.nanotime\n"
	"func nanotime() int64\n"
	"func mark()\n"
	"func init() { runtime.LockOSThread() }\n"
	"var sink int\n"
	"//go:noinline\n//go:nosplit\n"
	"func leaf(n int) int { var room [9]int; room[n&7] = n; return room[sink&7] }\n"
	"//go:noinline\n//go:nosplit\n"
	"func large(n int) { var room [50]int; room[n&7] = leaf(n); sink += room[sink&7] }\n"
	"func main() { var all sort.Interface = sort.IntSlice{5, 2, 4, 1, 3}\n"
	"  sort.Ints([]int{2, 1}); pin()\n"
	"  mark(); for i := 0; i < 3; i++ { large(i) }; sort.Sort(all); nanotime(); mark() }\n";

void build_go_program(const char *goarch, const char *mark)
{
	need_tools("go");
	put_text("go.mod", "module a\n");
	put_text("a.s", format("TEXT ·mark(SB),4,$0\n\t%s\n\tRET\n", mark));
	put_text("a.go", go_program);
	shell("CGO_ENABLED=0 GOARCH=%s GOFLAGS= GOTOOLCHAIN=local GOCACHE=$PWD/cache "
	      "go build -ldflags='-s -w' -o a",
	      goarch);
	setenv("GODEBUG", "asyncpreemptoff=1", 1);
}
