#include "io/unwind/prologue_source.h"

#include "io/elf/sections.h"
#include "io/unwind/code_window.h"
#include "io/unwind/cpu.h"
#include "io/unwind/flow.h"
#include "io/unwind/start_up.h"

// A larger function all but always has an instruction that is not decoded.
enum {
	MOST_FOLLOWED_X86 = 256
};

struct prologues {
	const struct sj_cpu *cpu;
	struct sj_code_window window;
	struct sj_flow flow;
	sj_rule_ranges ranges;
};

static void prologues_deinit(struct prologues *prologues)
{
	sj_code_window_deinit(&prologues->window);
	sj_flow_deinit(&prologues->flow);
	free(prologues->ranges.at);
}

static enum symjet_result add(struct prologues *prologues, uint64_t start, uint64_t end,
			      enum sj_rule_kind kind)
{
	return sj_rule_ranges_add(&prologues->ranges, start, end, (struct sj_rule){.kind = kind});
}

// How many bytes after what may be `pop %rbp` or `leave` lead up to a return or a jump; else 0.
// Instructions are not decoded, so this errs on the side of finding an epilogue.
static size_t epilogue_at(const char *at, const char *end)
{
	const size_t longest = 16;
	if (*at != '\x5d' && *at != '\xc9')
		return 0;
	size_t size = 0;
	for (size_t i = 1; i <= longest && i < (size_t)(end - at); i++) {
		size = strchr("\xe9\xeb\xff", at[i]) && at[i] ? i : size;
		if (at[i] == '\xc3' || at[i] == '\xc2')
			return i;
	}
	return size;
}

// In an epilogue the record is gone, but no call returns there.
static enum symjet_result add_x86_body(struct prologues *prologues, uint64_t addr,
				       struct sj_text body)
{
	uint64_t done = addr;
	for (const char *at = body.at; at < body.end; at++) {
		uint64_t next = addr + (uint64_t)(at + 1 - body.at),
			 size = epilogue_at(at, body.end);
		if (!size || next + size <= done)
			continue;
		SJ_TRY(add(prologues, done, next, SJ_RULE_RECORD));
		SJ_TRY(add(prologues, SJ_MAX(done, next), next + size, SJ_RULE_RECORD_AT_CALLS));
		done = next + size;
	}
	return add(prologues, done, addr + sj_text_length(body), SJ_RULE_RECORD);
}

// Consumes a move or a sum that leaves the stack pointer alone. Those are what compilers put
// between the two instructions of a prologue.
static bool take_harmless(struct sj_text *code, unsigned word)
{
	static const char plain[] = "\x01\x03\x29\x2b\x31\x33\x39\x3b\x63\x85\x89\x8b\x8d",
			  after_0f[] = "\x10\x28\x57\x6c\x6e\x6f\x7e\xb6\xb7\xbe\xbf\xef";
	const unsigned sp = 4;
	struct sj_cursor rest = sj_cursor_of(code->at, sj_text_length(*code), false);
	uint8_t byte = sj_take_u8(&rest), rex = 0;
	if (byte == 0x66 || byte == 0xf2 || byte == 0xf3)
		byte = sj_take_u8(&rest);
	if (word == 8 && byte >> 4 == 4) {
		rex = byte;
		byte = sj_take_u8(&rest);
	}
	if (byte >> 3 == 0xb8 >> 3 && *code->at != 0x66) { // mov $constant, %register
		rest.overrun |= ((byte & 7) | (rex & 1) << 3) == sp;
		sj_take(&rest, rex & 8 ? 8 : 4);
	} else {
		bool is_known = byte == 0x0f
					? memchr(after_0f, sj_take_u8(&rest), sizeof after_0f - 1)
					: memchr(plain, byte, sizeof plain - 1);
		unsigned operands = sj_take_u8(&rest), mode = operands >> 6, base = operands & 7;
		rest.overrun |= !is_known || ((operands >> 3 & 7) | (rex & 4) << 1) == sp ||
				(mode == 3 && (base | (rex & 1) << 3) == sp);
		base = mode != 3 && base == 4 ? sj_take_u8(&rest) & 7 : base;
		sj_take(&rest, mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
	}
	code->at = rest.overrun ? code->at : rest.at;
	return !rest.overrun;
}

static bool take_record_pointer(struct sj_text *code, unsigned word)
{
	return word == 8 ? SJ_TAKE_CODE(code, "\x48\x89\xe5") || SJ_TAKE_CODE(code, "\x48\x8b\xec")
			 : SJ_TAKE_CODE(code, "\x89\xe5") || SJ_TAKE_CODE(code, "\x8b\xec");
}

// It must begin with `push %rbp` and `mov %rsp, %rbp`.
static enum symjet_result read_x86(struct prologues *prologues, uint64_t start, struct sj_text code)
{
	sj_rule_ranges *ranges = &prologues->ranges;
	unsigned word = prologues->cpu->word;
	struct sj_text rest = code;
	sj_take_endbr(&rest);
	while (!SJ_TAKE_CODE(&rest, "\x55"))
		if (!take_harmless(&rest, word))
			return SYMJET_OK;
	uint64_t pushed = start + (uint64_t)(rest.at - code.at);
	while (!take_record_pointer(&rest, word))
		if (!take_harmless(&rest, word))
			return SYMJET_OK;
	uint64_t body = start + (uint64_t)(rest.at - code.at);
	SJ_TRY(sj_rule_ranges_add(ranges, start, pushed, sj_rule_after_pushing(0, word)));
	SJ_TRY(sj_rule_ranges_add(ranges, pushed, body, sj_rule_after_pushing(word, word)));
	return add_x86_body(prologues, body, rest);
}

// Compilers move AArch64's prologues about. So unless its code can be followed, only a call shows
// that the record has been made.
static enum symjet_result read_aarch64(struct prologues *prologues, uint64_t start,
				       struct sj_text code)
{
	bool saves = false, points = false;
	for (const char *at = code.at; code.end - at >= 4; at += 4) {
		uint32_t instruction = sj_instruction_at(at);
		saves |= (instruction & 0xff407fff) == 0xa9007bfd; // stp x29, x30, [sp, #N]
		points |= saves && (instruction & 0xffc003ff) == 0x910003fd; // add x29, sp, #N
	}
	return points ? add(prologues, start, start + sj_text_length(code), SJ_RULE_RECORD_AT_CALLS)
		      : SYMJET_OK;
}

static enum symjet_result read_function(struct prologues *prologues,
					const struct sj_symbol *function)
{
	// V8 links its generated code into the program, and that is JIT code like the rest.
	if (!strncmp(function->name, "Builtins_", strlen("Builtins_")))
		return add(prologues, function->start, function->start + function->size,
			   SJ_RULE_JIT);
	struct sj_text code;
	SJ_TRY(sj_code_at(&prologues->window, function->start, function->size, &code));
	bool is_aarch64 = prologues->cpu == &sj_aarch64;
	struct sj_flow *flow = &prologues->flow;
	flow->rules.count = 0;
	if (is_aarch64 || function->size <= MOST_FOLLOWED_X86)
		SJ_TRY(sj_flow_follow(
			flow, &(struct sj_function_code){prologues->cpu, function->start, code,
							 function->start, .is_whole = is_aarch64}));
	if (!flow->rules.count || !flow->shows_entry)
		return (is_aarch64 ? read_aarch64 : read_x86)(prologues, function->start, code);
	SJ_EACH (range, &flow->rules)
		SJ_TRY_ALLOC(sj_vec_push(&prologues->ranges, *range));
	return SYMJET_OK;
}

// Marks the code at a program's entry point as outermost, since nothing calls it. That code is
// short, and is taken to end no later than where the next rule begins.
static enum symjet_result add_entry_point(struct prologues *prologues, const struct sj_cfi *covered)
{
	uint64_t start = sj_elf_entry_point(prologues->window.elf), size = 128;
	SJ_EACH (range, &prologues->ranges)
		size = SJ_MIN(size, range->start - start);
	return start && !(covered && sj_cfi_find(covered, start))
		       ? add(prologues, start, start + size, SJ_RULE_OUTERMOST)
		       : SYMJET_OK;
}

enum symjet_result sj_prologue_rules_open(struct sj_elf *elf, const struct sj_cfi *covered,
					  const sj_symbols *functions, bool is_vdso,
					  struct sj_rule_source **source)
{
	SJ_AUTO(prologues_deinit)
	struct prologues prologues = {.cpu = sj_cpu_of(elf->header.machine)};
	SJ_TRY(sj_code_window_init(&prologues.window, elf));
	// AArch64's vDSO has no rules, and symbols only for what it exports.
	SJ_TRY(sj_start_up_rules(&prologues.window, covered, is_vdso ? functions : NULL,
				 &prologues.ranges));
	SJ_EACH (function, functions)
		SJ_TRY(read_function(&prologues, function));
	if (!is_vdso)
		SJ_TRY(add_entry_point(&prologues, covered));
	return sj_listed_source_open(&prologues.ranges, source);
}
