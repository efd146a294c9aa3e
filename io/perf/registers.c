#include "io/perf/registers.h"

#include "base/result.h"

enum {
	NONE = SJ_REGISTERS,
	X86_CS = 10,
};

// perf's order is ax bx cx dx si di bp sp ip flags cs ss ds es fs gs r8-r15. On AArch64 its numbers
// are DWARF's.
static const uint8_t of_x86_64[] = {0,    3,    2,    1,    4, 5, 6,  7,  16, NONE, NONE, NONE,
				    NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};
static const uint8_t of_i386[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};

// Guesses the architecture, which a recording that was killed does not name. perf asks for all of a
// machine's registers, so the set that was saved tells the machine. Only 32-bit ARM has the same
// set as i386, and i386 is known by the two values that its code segment can have.
static enum sj_perf_arch arch_by_registers(uint64_t saved, struct sj_cursor values)
{
	const uint64_t all_of_x86_64 = 0xff0fff, all_of_i386 = 0xffff, all_of_arm64 = 0x1ffffffff,
		       vector_length = (uint64_t)1 << 46;
	uint64_t segment = sj_perf_word_at(values, X86_CS);
	if (saved == all_of_x86_64 ||
	    (saved == all_of_i386 && (segment == 0x73 || segment == 0x23)))
		return SJ_PERF_X86;
	return (saved & ~vector_length) == all_of_arm64 ? SJ_PERF_ARM64 : SJ_PERF_OTHER_ARCH;
}

static unsigned dwarf_number(const struct sj_cpu *cpu, unsigned number)
{
	if (cpu == &sj_x86_64)
		return number < SJ_COUNT(of_x86_64) ? of_x86_64[number] : NONE;
	if (cpu == &sj_i386)
		return number < SJ_COUNT(of_i386) ? of_i386[number] : NONE;
	return SJ_MIN(number, NONE);
}

const struct sj_cpu *sj_perf_registers(enum sj_perf_arch arch,
				       const struct sj_perf_event_type *type,
				       const struct sj_perf_extras *extras,
				       struct sj_registers *registers)
{
	struct sj_cursor values = extras->registers;
	if (arch == SJ_PERF_UNKNOWN_ARCH)
		arch = arch_by_registers(type->user_registers, values);
	bool is_wide = extras->abi == SJ_PERF_ABI_64;
	const struct sj_cpu *cpu = arch == SJ_PERF_X86 ? (is_wide ? &sj_x86_64 : &sj_i386)
				   : arch == SJ_PERF_ARM64 && is_wide ? &sj_aarch64
								      : NULL;
	*registers = (struct sj_registers){0};
	for (uint64_t left = cpu ? type->user_registers : 0; left; left &= left - 1) {
		unsigned number = dwarf_number(cpu, (unsigned)__builtin_ctzll(left));
		uint64_t value = sj_take_u64(&values);
		// In a system call, an NMI gives -1 for what the kernel has not saved.
		bool is_withheld = cpu == &sj_x86_64 && value == UINT64_MAX;
		if (number != NONE && !is_withheld)
			sj_set_register(registers, number, sj_cpu_wrap(cpu, value));
	}
	return cpu;
}
