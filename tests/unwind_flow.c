// Rules from following a function's code, against those that gcc wrote for it.
#include "io/elf/sections.h"
#include "io/unwind/cfi_source.h"
#include "io/unwind/code_window.h"
#include "io/unwind/flow.h"
#include "io/unwind/step.h"
#include "support/harness.h"

SUITE(unwind_flow);

// gcc notes that a register has been saved only some instructions later, and mostly goes on
// counting from the stack pointer once there is a frame pointer.
static bool agrees(struct sj_rule followed, struct sj_rule written)
{
	return (followed.kind != written.kind || followed.size == written.size) &&
	       (!written.ra_at || followed.ra_at == written.ra_at) &&
	       (!written.fp_at || !followed.fp_at || followed.fp_at == written.fp_at);
}

static struct sj_rule written_at(const struct sj_cfi *cfi, const struct sj_cpu *cpu, uint64_t addr)
{
	struct sj_cfi_row row;
	return sj_cfi_row_at(cfi, addr, &row) ? sj_rule_of_row(&row, cpu) : (struct sj_rule){0};
}

// Gives the share of its functions that could be followed, in percent.
static size_t follow_library(const char *path)
{
	if (access(path, R_OK))
		SKIP("needs %s", path);
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	SJ_AUTO(sj_rule_source_close) struct sj_rule_source *source = NULL;
	SJ_AUTO(sj_code_window_deinit) struct sj_code_window window = {0};
	SJ_AUTO(sj_flow_deinit) struct sj_flow flow = {0};
	OK(sj_elf_open(NULL, path, &elf));
	OK(sj_eh_frame_open(elf, &source));
	OK(sj_code_window_init(&window, elf));
	const struct sj_cpu *cpu = sj_cpu_of(elf->header.machine);
	bool is_aarch64 = cpu == &sj_aarch64;
	size_t followed = 0;
	SJ_EACH (fde, &source->cfi->fdes) {
		struct sj_rule first = written_at(source->cfi, cpu, fde->start);
		if (first.kind != SJ_RULE_FROM_SP || first.size != (is_aarch64 ? 0 : cpu->word))
			continue;
		struct sj_function_code function = {cpu, fde->start, .entry = fde->start,
						    .is_whole = is_aarch64};
		OK(sj_code_at(&window, fde->start, fde->size, &function.code));
		OK(sj_flow_follow(&flow, &function));
		followed += flow.rules.count > 0;
		SJ_EACH (range, &flow.rules) {
			struct sj_rule written = written_at(source->cfi, cpu, range->start);
			if (written.kind != SJ_RULE_OUTERMOST && !agrees(range->rule, written))
				cr_expect_fail("%s differs at %#" PRIx64, path, range->start);
		}
	}
	return followed * 100 / source->cfi->fdes.count;
}

Test(unwind_flow, nearly_all_of_the_libc_of_aarch64)
{
	cr_expect_geq(follow_library(AARCH64_TOOLS "/root/lib/aarch64-linux-gnu/libc.so.6"), 97);
}

Test(unwind_flow, simple_functions_of_the_libc_of_x86_64)
{
	cr_expect_geq(follow_library("/lib/x86_64-linux-gnu/libc.so.6"), 10);
}
