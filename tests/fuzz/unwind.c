// An ELF file's unwind rules, of every source, over made-up stacks. The compact rules must give
// what the plain interpreter gives.
#include "engine/resolve/unwinder.h"
#include "fuzz/target.h"
#include "support/cfi_writer.h"
#include "support/rng.h"

enum {
	STACK_START = 0x7ffd0000,
	STACK_SIZE = 512,
	MOST_ROWS = STACK_SIZE / 4 + 2,
	JIT_START = TEXT_ADDR + 0x1000,
	SAMPLES = 24,
};

// Nearly all lead somewhere: into the stack, the file or JIT code.
static uint64_t random_word(struct rng *rng)
{
	switch (rng_below(rng, 16) / 2) {
	case 0:
		return rng_below(rng, 2) ? JIT_START + 8 : 0;
	case 1:
	case 2:
		return STACK_START + 8 * rng_below(rng, STACK_SIZE / 8);
	default:
		return TEXT_ADDR + rng_below(rng, CFI_CODE_SIZE);
	}
}

static void unwind_both_ways(struct sj_unwinder *unwinder, const struct sj_saved_thread *thread)
{
	uint64_t addrs[2][MOST_ROWS];
	uint32_t flags[2][MOST_ROWS];
	struct sj_walked walked[2];
	for (size_t i = 0; i < 2; i++) {
		unwinder->is_plain = i;
		OK(sj_unwind(unwinder, thread, addrs[i], flags[i], &walked[i]));
	}
	size_t rows = walked->rows;
	REQUIRE(rows && rows <= MOST_ROWS && !memcmp(&walked[0], &walked[1], sizeof *walked));
	REQUIRE(!memcmp(addrs[0], addrs[1], rows * sizeof **addrs) &&
		!memcmp(flags[0], flags[1], rows * sizeof **flags));
	for (size_t i = 0; i < rows; i++)
		REQUIRE(addrs[0][i] - TEXT_ADDR <= 0x2000);
}

static void unwind_samples(struct symjet_engine *engine, const struct sj_cpu *cpu)
{
	struct rng rng = {1};
	struct blob stack = {0};
	while (stack.size < STACK_SIZE)
		blob_number(&stack, random_word(&rng), cpu->word);
	struct sj_saved_thread thread = {
		PID, UINT64_MAX,
		.stack = {cpu, STACK_START, sj_cursor_of(stack.bytes, stack.size, SJ_HOST_IS_BIG)}};
	SJ_AUTO(sj_unwinder_deinit) struct sj_unwinder unwinder = {.engine = engine};
	for (uint64_t sample = 0; sample < SAMPLES; sample++) {
		for (unsigned i = 0; i < cpu->pc; i++)
			sj_set_register(&thread.registers, i, random_word(&rng));
		thread.registers.at[cpu->sp] = STACK_START;
		thread.registers.at[cpu->fp] = STACK_START + 16 * rng_below(&rng, 8);
		sj_set_register(&thread.registers, cpu->pc,
				TEXT_ADDR + sample * CFI_CODE_SIZE / SAMPLES);
		unwind_both_ways(&unwinder, &thread);
	}
	free(stack.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	MEMORY_FILE(file, data, size);
	ENGINE(engine, 0);
	struct symjet_event maps[] = {{SYMJET_EVENT_MAP, PID, .start = JIT_START, .length = 0x1000},
				      {SYMJET_EVENT_MAP, PID, .start = TEXT_ADDR, .length = 0x1000,
				       .pgoff = TEXT_ADDR, .flags = SYMJET_MAP_OBJDUMP}};
	OK(symjet_dso_open(engine, file.path, NULL, &maps[1].dso));
	OK(symjet_update(engine, maps, SJ_COUNT(maps)));
	struct symjet_dso_info info = {.size = sizeof info};
	OK(symjet_dso_info(engine, maps[1].dso, &info));
	if (sj_cpu_of(info.machine))
		unwind_samples(engine, sj_cpu_of(info.machine));
	return 0;
}
