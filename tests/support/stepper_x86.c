#include "support/stepper_x86.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/arithmetic.h"
#include "support/harness.h"

#ifdef __x86_64__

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
	stepper_save(stepper, is_64 ? &sj_x86_64 : &sj_i386, is_64 ? &wide : &narrow);
}

// A call has returned once the stack pointer is above its return address.
static void follow_calls(struct stepper *stepper, const struct sj_saved_thread *before,
			 bool was_signalled)
{
	const struct sj_saved_thread *now = &stepper->thread;
	uint64_t sp = now->stack.start, top;
	sj_stack_read(&now->stack, sp, &top);
	while (stepper->depth && stepper->calls[stepper->depth - 1].sp < sp)
		stepper->depth--;
	const size_t longest_instruction = 15, trampoline_pops = 32;
	if (was_signalled)
		stepper->calls[stepper->depth++] =
			(struct call){pc_of(before), sp + trampoline_pops};
	if (was_signalled ||
	    (sp == before->stack.start - now->stack.cpu->word &&
	     sj_is_from_one_to(top - pc_of(before), longest_instruction) && top != pc_of(now)))
		stepper->calls[stepper->depth++] = (struct call){top, sp};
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
	RESTART(.threads = 1);
	struct stepper *stepper = stepper_begin(start_traced(path), stack_size);
	OK(symjet_add_process(engine, (uint32_t)stepper->pid, 0));
	save_thread(stepper);
	for (int signal = 0;;) {
		struct sj_saved_thread before = stepper->thread;
		int stop = resume(stepper->pid, PTRACE_SINGLESTEP, signal);
		if (!stop || (stop == SIGTRAP && is_breakpoint(stepper)))
			break;
		save_thread(stepper);
		follow_calls(stepper, &before, signal);
		stepper_check(stepper);
		signal = stop == SIGTRAP ? 0 : stop;
		stepper->stepped.signals += signal != 0;
	}
	return stepper_end(stepper);
}

#else

struct stepped step_through(const char *path, size_t stack_size)
{
	(void)stack_size;
	SKIP("only x86 can step through %s", path);
	return (struct stepped){0};
}

#endif
