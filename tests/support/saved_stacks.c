#include "support/saved_stacks.h"

#include <string.h>

#include "support/files.h"
#include "support/require.h"

enum {
	MOST_CALLERS = 2048,
	REGISTERS = 64,
};

#define IN_FILE(addr) ((addr)-SAVED_CODE + TEXT_ADDR)

void saved_write_library(const char *path, struct cfi_file file, struct cfi_bytes leaf)
{
	static const struct cfi_bytes mids[] = {CFI("\x0e\x10"), CFI("\x0e\x08"),
						CFI("\x0e\x10\x9e\x01")},
				      starts[] = {CFI("\x07\x10"), CFI("\x07\x08"),
						  CFI("\x07\x1e")};
	size_t cpu = file.elf.machine == EM_386 ? 1 : file.elf.machine == EM_AARCH64 ? 2 : 0;
	file.elf.is_32_bit = file.elf.machine == EM_386;
	file.functions = CFI_FUNCTIONS({IN_FILE(SAVED_LEAF), 0x40, leaf},
				       {IN_FILE(SAVED_MID), 0x40, mids[cpu]},
				       {IN_FILE(SAVED_START), 0x40, starts[cpu]});
	file.elf.symbols = SYMBOLS(
		FUNC("leaf", IN_FILE(SAVED_LEAF), 0x40), FUNC("mid", IN_FILE(SAVED_MID), 0x40),
		FUNC("start", IN_FILE(SAVED_START), 0x40), FUNC("bare", IN_FILE(SAVED_BARE), 0x40));
	struct blob bytes = cfi_build(&file);
	file_write(path, "w", bytes.bytes, bytes.size);
	free(bytes.bytes);
}

void saved_map_library(struct perf_writer *writer, uint32_t pid, const char *path)
{
	perf_map(writer, (struct perf_map){.pid = pid,
					   .start = SAVED_CODE,
					   .length = 0x1000,
					   .pgoff = TEXT_OFFSET,
					   .path = path});
}

void saved_set_up(struct perf_writer *writer, uint16_t machine, uint32_t stack_size)
{
	writer->arch = machine == EM_386 ? "i686" : machine == EM_AARCH64 ? "aarch64" : "x86_64";
	struct perf_type *type = writer->events;
	type->fields |= PERF_USUAL_FIELDS | PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER |
			PERF_SAMPLE_STACK_USER | PERF_SAMPLE_DATA_SRC;
	type->user_registers = machine == EM_386       ? 0xffff
			       : machine == EM_AARCH64 ? 0x1ffffffff
						       : 0xff0fff;
	type->stack_size = stack_size;
}

void saved_sample(struct perf_writer *writer, uint16_t machine, struct perf_sample sample,
		  uint64_t pc, const uint64_t *callers)
{
	uint64_t registers[REGISTERS] = {0}, stack[2 * MOST_CALLERS + 1];
	if (sample.registers)
		memcpy(registers, sample.registers, sizeof registers);
	bool is_arm = machine == EM_AARCH64;
	registers[is_arm ? 32 : 8] = pc;
	registers[is_arm ? 31 : 7] = SAVED_SP;
	size_t words = 0;
	for (size_t i = 0; callers && callers[i]; i++) {
		REQUIRE(i < MOST_CALLERS);
		if (i)
			stack[words++] = 0xbad;
		if (is_arm && !i)
			registers[30] = callers[i];
		else
			stack[words++] = callers[i];
	}
	stack[words] = 0;
	sample.ip = sample.ip || sample.chain ? sample.ip : pc;
	sample.abi = machine == EM_386 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	sample.registers = registers;
	sample.stack = stack;
	sample.has_no_data_addr = true;
	perf_sample(writer, sample);
}
