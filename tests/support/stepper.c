#include "support/stepper.h"

#include <signal.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "support/harness.h"

struct stepper *stepper_begin(pid_t pid, size_t stack_size)
{
	static struct stepper stepper;
	stepper = (struct stepper){pid, stack_size, .unwinder.engine = engine};
	return &stepper;
}

struct stepped stepper_end(struct stepper *stepper)
{
	kill(stepper->pid, SIGKILL);
	waitpid(stepper->pid, NULL, 0);
	sj_unwinder_deinit(&stepper->unwinder);
	return stepper->stepped;
}

size_t stepper_read(const struct stepper *stepper, uint64_t addr, void *bytes, size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	struct iovec to = {bytes, size}, from = {(void *)(uintptr_t)addr, size};
	ssize_t done = process_vm_readv(stepper->pid, &to, 1, &from, 1, 0);
	return (size_t)SJ_MAX(done, 0);
}

void stepper_save(struct stepper *stepper, const struct sj_cpu *cpu,
		  const struct sj_registers *registers)
{
	uint64_t sp = registers->at[cpu->sp];
	if (llabs((int64_t)(sp - stepper->thread.stack.start)) > MOST_STACK / 4)
		stepper->depth = 0;
	size_t size = stepper_read(stepper, sp, stepper->stack, stepper->stack_size);
	stepper->thread = (struct sj_saved_thread){
		.pid = (uint32_t)stepper->pid,
		.time = UINT64_MAX,
		.stack = {cpu, sp, sj_cursor_of(stepper->stack, size, false)},
		.registers = *registers};
}

void stepper_check(struct stepper *stepper)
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
	stepper->stepped.most_rows = SJ_MAX(stepper->stepped.most_rows, rows);
	stepper->stepped.ends[walked->end]++;
	stepper->stepped.complete += rows > stepper->depth;
}

void expect_whole(struct stepped stepped, size_t least_steps)
{
	cr_expect(stepped.steps >= least_steps && stepped.complete == stepped.steps &&
			  stepped.ends[SJ_WALK_WHOLE] == stepped.steps,
		  "of %zu stacks, %zu have all callers and %zu reach the end", stepped.steps,
		  stepped.complete, stepped.ends[SJ_WALK_WHOLE]);
}
