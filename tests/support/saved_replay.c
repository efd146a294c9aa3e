#include "support/saved_replay.h"

static uint16_t saved_machine;

void start_saving_with(uint16_t machine, uint32_t stack_size, struct cfi_bytes leaf)
{
	RESTART(0);
	saved_machine = machine;
	saved_set_up(&writer, machine, stack_size);
	saved_write_library("lib",
			    (struct cfi_file){.elf = {.machine = machine,
						      .is_big_endian = writer.is_big_endian}},
			    leaf);
	saved_map_library(&writer, PID, path_of("lib"));
}

void start_saving(uint16_t machine, uint32_t stack_size)
{
	start_saving_with(machine, stack_size, (struct cfi_bytes)CFI(""));
}

void record_saved(struct perf_sample sample, uint64_t pc, const uint64_t *callers)
{
	saved_sample(&writer, saved_machine, sample, pc, callers);
}
