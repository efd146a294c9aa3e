#include "support/stepper_aarch64.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "support/harness.h"

enum {
	LINK = 30,
	PC = 32,
	DIGITS = 16, // of a register in a packet
	TRAP = 5,
};

static int stub;
static char reply[4096];

// In gdb's remote protocol a packet is `$TEXT#CHECKSUM`, and `+` acknowledges it. The reply is
// empty once the program has ended.
static const char *ask(const char *request)
{
	uint8_t sum = 0;
	for (const char *at = request; *at; at++)
		sum += (uint8_t)*at;
	char packet[sizeof reply];
	int length = snprintf(packet, sizeof packet, "+$%s#%02x", request, sum);
	send(stub, packet, (size_t)length, MSG_NOSIGNAL);
	size_t size = 0;
	while (size < 3 || reply[size - 3] != '#') {
		ssize_t more = read(stub, reply + size, sizeof reply - size);
		if (more <= 0)
			return "";
		size += (size_t)more;
	}
	reply[size - 3] = 0;
	return strchr(reply, '$') + 1;
}

static uint64_t hex_at(const char *text, int digits)
{
	char copy[DIGITS + 1];
	snprintf(copy, sizeof copy, "%.*s", digits, text);
	return strtoull(copy, NULL, 16);
}

// Gives the signal that has stopped it, by gdb's numbers, or 0 if it has ended.
static unsigned resume(const char *request)
{
	const char *stop = ask(request);
	return *stop == 'T' || *stop == 'S' ? (unsigned)hex_at(stop + 1, 2) : 0;
}

static void save_thread(struct stepper *stepper)
{
	const char *hex = ask("g");
	struct sj_registers registers = {0};
	for (size_t i = 0; i <= PC; i++)
		sj_set_register(&registers, (unsigned)i,
				__builtin_bswap64(hex_at(hex + i * DIGITS, DIGITS)));
	stepper_save(stepper, &sj_aarch64, &registers);
}

static void skip_instruction(void)
{
	const char *hex = ask("g"), *pc = hex + (size_t)PC * DIGITS;
	uint64_t next = __builtin_bswap64(hex_at(pc, DIGITS)) + 4;
	EXPECT_TEXT(ask(format("G%.*s%016" PRIx64 "%s", PC * DIGITS, hex, __builtin_bswap64(next),
			       pc + DIGITS)),
		    "OK");
}

static pid_t start_emulated(const char *path)
{
	struct sockaddr_un address = {AF_UNIX, "stub"};
	unlink(address.sun_path);
	pid_t pid = fork();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execlp("qemu-aarch64", "qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L",
		       AARCH64_TOOLS "/root", "-g", "./stub", path, NULL);
		_exit(1);
	}
	stub = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	while (connect(stub, (struct sockaddr *)&address, sizeof address)) {
		cr_assert(!waitpid(pid, NULL, WNOHANG), "qemu cannot run %s", path);
		usleep(1000);
	}
	cr_assert_eq(resume("c"), TRAP, "%s has no breakpoint", path);
	skip_instruction();
	return pid;
}

// The program's addresses are qemu's own.
static void add_maps(pid_t pid)
{
	shell("sed 's/ r--p / r-xp /; /^%s-/s/ rw-p / rwxp /; s| /.*/vdso.so$| [vdso]|' "
	      "/proc/%d/maps >maps",
	      &EMULATED_JIT_ADDR[2], pid);
	OK(symjet_add_maps(engine, (uint32_t)pid, 0, "maps"));
}

// A step over a system call would take in the next instruction too. That follows it, or else is
// the one that a signal interrupted.
static unsigned run_system_call(const struct stepper *stepper)
{
	const uint64_t sigreturn = 139;
	uint64_t next = stepper->thread.registers.at[8] == sigreturn
				? stepper->calls[stepper->depth - 1].return_addr
				: pc_of(&stepper->thread) + 4;
	ask(format("Z0,%" PRIx64 ",4", next));
	unsigned stop = resume("c");
	ask(format("z0,%" PRIx64 ",4", next));
	return stop;
}

static bool is_call(uint32_t instruction)
{
	return instruction >> 26 == 0x25 || (instruction & 0xfffffc1f) == 0xd63f0000; // bl, blr
}

// A call has returned once the program is at its return address, with its stack pointer.
static void follow_calls(struct stepper *stepper, const struct sj_saved_thread *before,
			 uint32_t instruction, bool was_signalled)
{
	const struct sj_saved_thread *now = &stepper->thread;
	const uint64_t unsigned_bits = UINT64_MAX >> 16;
	struct call *calls = stepper->calls;
	if (was_signalled)
		calls[stepper->depth++] = (struct call){pc_of(before), before->stack.start};
	if (was_signalled || is_call(instruction))
		calls[stepper->depth++] =
			(struct call){now->registers.at[LINK] & unsigned_bits, now->stack.start};
	else if (stepper->depth && calls[stepper->depth - 1].return_addr == pc_of(now) &&
		 calls[stepper->depth - 1].sp <= now->stack.start)
		stepper->depth--;
}

struct stepped step_under_qemu(const char *path)
{
	const uint32_t brk = 0xd4200000, svc = 0xd4000001;
	RESTART(.threads = 1, .vdsos = (const char *[]){EMULATED_VDSO, NULL});
	struct stepper *stepper = stepper_begin(start_emulated(path), 16384);
	add_maps(stepper->pid);
	save_thread(stepper);
	for (unsigned signal = 0;;) {
		struct sj_saved_thread before = stepper->thread;
		uint32_t instruction = brk;
		stepper_read(stepper, pc_of(&before), &instruction, sizeof instruction);
		unsigned stop = signal               ? resume(format("vCont;S%02x", signal))
				: instruction == svc ? run_system_call(stepper)
				: instruction == brk ? 0
						     : resume("s");
		if (!stop)
			break;
		save_thread(stepper);
		follow_calls(stepper, &before, instruction, signal);
		stepper_check(stepper);
		signal = stop == TRAP ? 0 : stop;
		stepper->stepped.signals += signal != 0;
	}
	struct stepped stepped = stepper_end(stepper);
	close(stub);
	return stepped;
}
