#include "support/stepper.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "support/harness.h"

#ifdef __x86_64__

enum {
	MOST_STACK = 65536,
	MOST_ROWS = MOST_STACK / 4 + 2,
};

// It has returned once the stack pointer is above `slot`.
struct call {
	uint64_t return_addr, slot;
};

struct stepper {
	pid_t pid;
	size_t stack_size;
	struct sj_unwinder unwinder;
	struct sj_saved_thread thread;
	char stack[MOST_STACK];
	struct call calls[MOST_ROWS];
	size_t depth;
	struct stepped stepped;
};

static void save_thread(struct stepper *stepper)
{
	struct user_regs_struct r;
	cr_assert(!ptrace(PTRACE_GETREGS, stepper->pid, NULL, &r));
	bool is_64 = r.cs == 0x33;
	struct sj_registers wide = {0x1ffff,
				    {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
				     r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip}},
			    narrow = {0x1ff,
				      {r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi,
				       r.rip}};
	struct iovec to = {stepper->stack, stepper->stack_size},
		     // NOLINTNEXTLINE(performance-no-int-to-ptr)
		from = {(void *)r.rsp, stepper->stack_size};
	ssize_t size = process_vm_readv(stepper->pid, &to, 1, &from, 1, 0);
	stepper->thread = (struct sj_saved_thread){
		.pid = (uint32_t)stepper->pid,
		.time = UINT64_MAX,
		.stack = {is_64 ? &sj_x86_64 : &sj_i386, r.rsp,
			  sj_cursor_of(stepper->stack, (size_t)SJ_MAX(size, 0), false)},
		.registers = is_64 ? wide : narrow};
}

static uint64_t pc_of(const struct sj_saved_thread *thread)
{
	return thread->registers.at[thread->stack.cpu->pc];
}

static void follow_calls(struct stepper *stepper, const struct sj_saved_thread *before,
			 bool was_signalled)
{
	const struct sj_saved_thread *now = &stepper->thread;
	uint64_t sp = now->stack.start, top;
	sj_stack_read(&now->stack, sp, &top);
	bool has_switched = llabs((int64_t)(sp - before->stack.start)) > MOST_STACK / 4;
	stepper->depth = has_switched ? 0 : stepper->depth;
	while (stepper->depth && stepper->calls[stepper->depth - 1].slot < sp)
		stepper->depth--;
	const size_t longest_instruction = 15, trampoline_pops = 32;
	if (was_signalled)
		stepper->calls[stepper->depth++] =
			(struct call){pc_of(before), sp + trampoline_pops};
	if (was_signalled || (sp == before->stack.start - now->stack.cpu->word &&
			      top - pc_of(before) - 1 < longest_instruction && top != pc_of(now)))
		stepper->calls[stepper->depth++] = (struct call){top, sp};
}

static void check_stack(struct stepper *stepper)
{
	static uint64_t addrs[2][MOST_ROWS];
	static uint32_t flags[2][MOST_ROWS];
	struct sj_walked walked[2];
	for (size_t i = 0; i < 2; i++) {
		stepper->unwinder.is_plain = i;
		if (sj_unwind(&stepper->unwinder, &stepper->thread, addrs[i], flags[i], &walked[i]))
			cr_assert_fail("%s", symjet_last_error());
	}
	size_t rows = walked->rows;
	bool is_right = !memcmp(&walked[0], &walked[1], sizeof *walked) &&
			!memcmp(addrs[0], addrs[1], rows * sizeof **addrs);
	for (size_t i = 1; i < rows && i <= stepper->depth; i++)
		is_right &= addrs[0][i] == stepper->calls[stepper->depth - i].return_addr;
	if (!is_right)
		cr_assert_fail("wrong callers at %s", NAME(**addrs, .pid = stepper->thread.pid));
	stepper->stepped.steps++;
	stepper->stepped.ends[walked->end]++;
	stepper->stepped.complete += rows > stepper->depth;
}

static bool is_breakpoint(const struct stepper *stepper)
{
	siginfo_t info;
	return !ptrace(PTRACE_GETSIGINFO, stepper->pid, NULL, &info) && info.si_code == SI_KERNEL;
}

// Gives the signal that has stopped it, or 0 if it has ended.
static int resume(pid_t pid, enum __ptrace_request how, int signal)
{
	int status;
	if (ptrace(how, pid, NULL, (long)signal) || waitpid(pid, &status, 0) != pid)
		return 0;
	return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static pid_t start_traced(const char *path)
{
	pid_t pid = fork();
	if (!pid) {
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execl(path, path, NULL);
		_exit(1);
	}
	int status;
	if (waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status))
		SKIP("%s cannot be run and traced here", path);
	ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL);
	for (int signal = 0; (signal = resume(pid, PTRACE_CONT, signal)) != SIGTRAP;)
		cr_assert(signal, "%s has no breakpoint", path);
	return pid;
}

struct stepped step_through(const char *path, size_t stack_size)
{
	static struct stepper stepper;
	RESTART(.threads = 1);
	stepper = (struct stepper){start_traced(path), stack_size, .unwinder.engine = engine};
	OK(symjet_add_process(engine, (uint32_t)stepper.pid, 0));
	save_thread(&stepper);
	for (int signal = 0;;) {
		struct sj_saved_thread before = stepper.thread;
		int stop = resume(stepper.pid, PTRACE_SINGLESTEP, signal);
		if (!stop || (stop == SIGTRAP && is_breakpoint(&stepper)))
			break;
		save_thread(&stepper);
		follow_calls(&stepper, &before, signal);
		check_stack(&stepper);
		signal = stop == SIGTRAP ? 0 : stop;
		stepper.stepped.signals += signal != 0;
	}
	kill(stepper.pid, SIGKILL);
	waitpid(stepper.pid, NULL, 0);
	sj_unwinder_deinit(&stepper.unwinder);
	return stepper.stepped;
}

#else

struct stepped step_through(const char *path, size_t stack_size)
{
	(void)stack_size;
	SKIP("only x86 can step through %s", path);
	return (struct stepped){0};
}

#endif
