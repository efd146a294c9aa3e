#include "io/unwind/stub_source.h"

#include "io/elf/sections.h"
#include "io/unwind/code_window.h"
#include "io/unwind/cpu.h"
#include "io/unwind/listed_source.h"

struct stubs {
	const struct sj_cpu *cpu;
	struct sj_code_window window;
	sj_rule_ranges ranges;
};

static void stubs_deinit(struct stubs *stubs)
{
	sj_code_window_deinit(&stubs->window);
	free(stubs->ranges.at);
}

enum effect {
	NONE,
	PUSHES,
	PUSHES_LINK_MAP, // after a stub has pushed its number, even if it then jumped here
	JUMPS,
};

// All that x86 linkers put in a PLT.
static const struct plt_instruction {
	const char *start;
	uint8_t size;
	enum effect effect;
} plt_instructions[] = {
	{"\xf3\x0f\x1e", 4, NONE},        // endbr
	{"\xf2", 1, NONE},                // the prefix bnd
	{"\x41\xbb", 6, NONE},            // mov $number, %r11d
	{"\xb9", 5, NONE},                // mov $number, %ecx
	{"\x68", 5, PUSHES},              // push $number
	{"\x41\x53", 2, PUSHES},          // push %r11
	{"\xff\x35", 6, PUSHES_LINK_MAP}, // push slot
	{"\xff\xb3", 6, PUSHES_LINK_MAP}, // push slot(%ebx)
	{"\xff\x25", 6, JUMPS},           // jmp *slot
	{"\xff\xa3", 6, JUMPS},           // jmp *slot(%ebx)
	{"\xe9", 5, JUMPS},
};

static const struct plt_instruction *decode(struct sj_text code)
{
	for (size_t i = 0; i < SJ_COUNT(plt_instructions); i++)
		if (sj_take_code(&code, plt_instructions[i].start,
				 strlen(plt_instructions[i].start)))
			return &plt_instructions[i];
	return NULL;
}

// Stubs start every 8 or 16 bytes. What cannot be decoded after a jump is padding, and anything
// else gets no rules until the next stub.
static enum symjet_result read_x86_plt(struct stubs *stubs, uint64_t start, uint64_t end)
{
	unsigned word = stubs->cpu->word, pushed = 0;
	bool has_jumped = false;
	for (uint64_t addr = start; addr < end;) {
		struct sj_text code;
		SJ_TRY(sj_code_at(&stubs->window, addr, SJ_MIN(end - addr, 8), &code));
		const struct plt_instruction *instruction = decode(code);
		if (!sj_text_length(code))
			break;
		if (!instruction) {
			uint64_t stride = has_jumped && (addr - start) % 8 ? 8 : 16;
			addr += stride - (addr - start) % stride;
			pushed = 0;
			continue;
		}
		pushed = instruction->effect == PUSHES_LINK_MAP ? word : pushed;
		SJ_TRY(sj_rule_ranges_add(&stubs->ranges, addr, addr + instruction->size,
					  sj_rule_after_pushing(pushed, word)));
		has_jumped = instruction->effect == JUMPS;
		pushed = has_jumped ? 0 : pushed + (instruction->effect ? word : 0);
		addr += instruction->size;
	}
	return SYMJET_OK;
}

// The return address stays in the link register. Only the stubs that call the loader push.
static enum symjet_result read_aarch64_plt(struct stubs *stubs, uint64_t start, uint64_t end)
{
	struct sj_rule rule = {.kind = SJ_RULE_FROM_SP};
	for (uint64_t addr = start; addr < end; addr += 4) {
		struct sj_text code;
		SJ_TRY(sj_code_at(&stubs->window, addr, 4, &code));
		if (sj_text_length(code) < 4)
			break;
		SJ_TRY(sj_rule_ranges_add(&stubs->ranges, addr, addr + 4, rule));
		uint32_t instruction = sj_instruction_at(code.at);
		if ((instruction & 0xffff83e0) == 0xa9bf03e0) // stp xN, xM, [sp, #-16]!
			rule.size = 16;
		if ((instruction & 0xfffffc1f) == 0xd61f0000) // br xN
			rule.size = 0;
	}
	return SYMJET_OK;
}

static enum symjet_result read_plts(struct stubs *stubs)
{
	static const char *const names[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
	for (size_t i = 0; i < SJ_COUNT(names); i++) {
		struct sj_section section = {0};
		SJ_TRY(sj_section_named(stubs->window.elf, names[i], &section));
		uint64_t start = section.header.sh_addr, size = section.header.sh_size;
		if (size <= SJ_MAX_PLT_WITH_RULES && start < UINT64_MAX - 2 * SJ_MAX_PLT_WITH_RULES)
			SJ_TRY((stubs->cpu == &sj_aarch64 ? read_aarch64_plt : read_x86_plt)(
				stubs, start, start + size));
	}
	return SYMJET_OK;
}

// Each calls sigreturn. `context_at` is how far above the stack pointer the registers are.
static const struct trampoline {
	const struct sj_cpu *cpu;
	const char *code;
	uint8_t size;
	uint8_t steady_size; // the stack pointer is the same for so many of its bytes
	uint16_t context_at;
} trampolines[] = {
	{&sj_x86_64, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, 10, 40},
	{&sj_x86_64, "\xb8\x0f\0\0\0\x0f\x05", 7, 8, 40},
	{&sj_i386, "\x58\xb8\x77\0\0\0\xcd\x80", 8, 1, 4},
	{&sj_i386, "\xb8\xad\0\0\0\xcd\x80", 7, 8, 160},
	{&sj_aarch64, "\x68\x11\x80\xd2\x01\0\0\xd4", 8, 9, 312},
};

bool sj_starts_with_trampoline(uint16_t machine, struct sj_text code)
{
	for (size_t i = 0; i < SJ_COUNT(trampolines); i++) {
		const struct trampoline *kind = &trampolines[i];
		if (kind->cpu == sj_cpu_of(machine) && sj_text_length(code) >= kind->size &&
		    !memcmp(code.at, kind->code, kind->size))
			return true;
	}
	return false;
}

// Adds a rule for each trampoline of this kind in `code`. The walk looks up the byte before a
// return address, so the rule begins a byte early, unless that byte is x86's `ret`.
static enum symjet_result match(struct stubs *stubs, uint64_t addr, struct sj_text code,
				const struct trampoline *kind)
{
	struct sj_rule rule = {.kind = SJ_RULE_SIGNAL, .interrupts = 1, .size = kind->context_at};
	for (const char *at = code.at;
	     (at = memmem(at, (size_t)(code.end - at), kind->code, kind->size)); at++) {
		uint64_t start = addr + (uint64_t)(at - code.at);
		bool follows_return = at > code.at && at[-1] == '\xc3' && stubs->cpu != &sj_aarch64;
		SJ_TRY(sj_rule_ranges_add(&stubs->ranges, start - !follows_return,
					  start + kind->steady_size, rule));
	}
	return SYMJET_OK;
}

// Searches code that has no FDE for trampolines, a window at a time. Windows overlap by more than a
// trampoline's length. A gap shorter than the overlap is only padding, and is skipped.
static enum symjet_result search_gap(struct stubs *stubs, uint64_t start, uint64_t end)
{
	const uint64_t overlap = 16;
	for (uint64_t addr = start; addr < end && end - addr >= overlap;) {
		struct sj_text code;
		SJ_TRY(sj_code_at(&stubs->window, addr, end - addr, &code));
		for (size_t i = 0; i < SJ_COUNT(trampolines); i++)
			if (trampolines[i].cpu == stubs->cpu)
				SJ_TRY(match(stubs, addr, code, &trampolines[i]));
		if (sj_text_length(code) < SJ_CODE_WINDOW)
			break;
		addr += SJ_CODE_WINDOW - overlap;
	}
	return SYMJET_OK;
}

static enum symjet_result find_trampolines(struct stubs *stubs, const struct sj_cfi *covered)
{
	size_t next = 0, count = covered ? covered->fdes.count : 0;
	SJ_EACH (segment, &stubs->window.segments) {
		uint64_t addr = segment->objdump_addr, end = addr + segment->file_size;
		for (; next < count && covered->fdes.at[next].start < end; next++) {
			const struct sj_fde *fde = &covered->fdes.at[next];
			if (covered->cies.at[fde->cie].is_signal)
				continue;
			SJ_TRY(search_gap(stubs, addr, fde->start));
			addr = SJ_MAX(addr, fde->start + fde->size);
		}
		SJ_TRY(search_gap(stubs, addr, end));
	}
	return SYMJET_OK;
}

enum symjet_result sj_stub_rules_open(struct sj_elf *elf, const struct sj_cfi *covered,
				      struct sj_rule_source **source)
{
	SJ_AUTO(stubs_deinit) struct stubs stubs = {.cpu = sj_cpu_of(elf->header.machine)};
	SJ_TRY(sj_code_window_init(&stubs.window, elf));
	SJ_TRY(read_plts(&stubs));
	SJ_TRY(find_trampolines(&stubs, covered));
	return sj_listed_source_open(&stubs.ranges, source);
}
