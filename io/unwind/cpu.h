// The CPUs whose stacks can be unwound, and a thread's state on one. Registers go by their DWARF
// numbers.
#pragma once

#include "io/cursor.h"

#define SJ_REGISTERS 33

struct sj_cpu {
	uint16_t machine; // EM_*
	uint8_t word;     // in bytes
	uint8_t sp, fp, pc;
	uint8_t ra;         // the column of the return address: the link register, or else `pc`
	uint64_t preserved; // a bit for each register that a call leaves as it was
	// The registers in the order in which the kernel saves them for a signal handler. Those
	// that do not matter are SJ_REGISTERS.
	uint8_t context[SJ_REGISTERS];
	uint8_t context_size;
};

extern const struct sj_cpu sj_x86_64, sj_i386, sj_aarch64;

// NULL for any other.
const struct sj_cpu *sj_cpu_of(uint16_t machine);

static inline bool sj_has_link_register(const struct sj_cpu *cpu)
{
	return cpu->ra != cpu->pc;
}

// Wraps a sum as the CPU would.
static inline uint64_t sj_cpu_wrap(const struct sj_cpu *cpu, uint64_t value)
{
	return cpu->word == 4 ? (uint32_t)value : value;
}

struct sj_registers {
	uint64_t known; // a bit for each
	uint64_t at[SJ_REGISTERS];
};

static inline uint64_t sj_register_bit(unsigned number)
{
	return (uint64_t)1 << number;
}

static inline bool sj_is_known(const struct sj_registers *registers, uint64_t number)
{
	return number < SJ_REGISTERS && registers->known >> number & 1;
}

static inline void sj_set_register(struct sj_registers *registers, unsigned number, uint64_t value)
{
	registers->at[number] = value;
	registers->known |= sj_register_bit(number);
}

// A copy of the top of a thread's stack.
struct sj_stack {
	const struct sj_cpu *cpu;
	uint64_t start; // the address of its first byte
	struct sj_cursor bytes;
};

// How an attempt to step to the caller, or a part of one, comes out.
enum sj_stepped {
	SJ_STEPPED,
	SJ_NO_CALLER,
	SJ_BEYOND_COPY,
	SJ_LACKS_REGISTER,
	SJ_NO_WAY,
};

#define SJ_TRY_STEP(call) \
	do { \
		enum sj_stepped sj_tried = (call); \
		if (sj_tried != SJ_STEPPED) \
			return sj_tried; \
	} while (0)

// Reads a word. What lies far from the copy is on another stack, and a longer copy would not help.
static inline enum sj_stepped sj_stack_read(const struct sj_stack *stack, uint64_t addr,
					    uint64_t *value)
{
	const uint64_t far = 8 << 20;
	struct sj_cursor word = stack->bytes;
	sj_take(&word, addr - stack->start);
	*value = stack->cpu->word == 8 ? sj_take_u64(&word) : sj_take_u32(&word);
	return !word.overrun ? SJ_STEPPED : addr - stack->start < far ? SJ_BEYOND_COPY : SJ_NO_WAY;
}
