// The rules of real libraries: the interpreter against readelf, and the compiled rules against the
// interpreter.
#include <stdio.h>

#include "index/rule_table.h"
#include "io/elf/elf.h"
#include "io/unwind/cfi_source.h"
#include "io/unwind/step.h"
#include "support/harness.h"
#include "support/require.h"
#include "support/rng.h"

SUITE(unwind_rules);

enum {
	STACK_START = 0x70000000,
	STACK_WORDS = 8192,
};

struct library {
	const char *path;
	const struct sj_cpu *cpu;
	struct sj_rule_source *source;
};

static struct library open_library(const char *compiler, const char *name)
{
	struct library library = {shell("printf %%s \"$(%s -print-file-name=%s)\"", compiler, name),
				  NULL, NULL};
	if (*library.path != '/')
		SKIP("%s is not installed", name);
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	OK(sj_elf_open(NULL, library.path, &elf));
	library.cpu = sj_cpu_of(elf->header.machine);
	OK(sj_eh_frame_open(elf, &library.source));
	return library;
}

// Every register and every word points into the stack, so that expressions have something to read.
struct thread {
	uint64_t words[STACK_WORDS];
	struct sj_registers registers;
};

static void make_thread(struct thread *thread, const struct sj_cpu *cpu)
{
	struct rng rng = {1};
	for (size_t i = 0; i < STACK_WORDS; i++) {
		uint64_t addr = STACK_START + 8 * rng_below(&rng, STACK_WORDS / 2);
		thread->words[i] = cpu->word == 8 ? addr : addr << 32 | (addr ^ 0x48);
	}
	for (unsigned i = 0; i <= cpu->pc; i++)
		sj_set_register(&thread->registers, i, STACK_START + 1024 + 16 * i);
	thread->registers.at[cpu->sp] = STACK_START;
}

static bool agree_on(const struct sj_registers *a, const struct sj_registers *b, unsigned number)
{
	return sj_is_known(a, number) == sj_is_known(b, number) &&
	       (!sj_is_known(a, number) || a->at[number] == b->at[number]);
}

static bool has_same_effect(struct sj_rule rule, const struct sj_cfi_row *row,
			    const struct sj_cpu *cpu, const struct thread *thread)
{
	struct sj_stack stack = {cpu, STACK_START,
				 sj_cursor_of(thread->words, sizeof thread->words, false)};
	struct sj_registers plain = thread->registers, compact = plain;
	enum sj_stepped expected = sj_step_by_row(row, &stack, &plain);
	if (rule.kind == SJ_RULE_OUTERMOST)
		return expected == SJ_NO_CALLER;
	if (rule.interrupts != row->cie->is_signal || rule.kind == SJ_RULE_GENERAL)
		return rule.interrupts == row->cie->is_signal;
	return (rule.kind == SJ_RULE_FROM_SP || rule.kind == SJ_RULE_FROM_FP) &&
	       sj_step_by_rule(rule, &stack, &compact) == expected &&
	       (expected != SJ_STEPPED ||
		(agree_on(&plain, &compact, cpu->pc) && agree_on(&plain, &compact, cpu->sp) &&
		 agree_on(&plain, &compact, cpu->fp)));
}

static struct sj_rule_table *compile(const struct sj_rule_source *source, size_t unit)
{
	SJ_AUTO_FREE sj_rule_draft draft = {0};
	struct sj_rule_table *table;
	OK(source->type->read_unit(source, unit, &draft));
	OK(sj_rule_table_create(&draft, &table));
	return table;
}

static void expect_compiled_rules_to_agree(struct library library)
{
	static struct thread thread;
	make_thread(&thread, library.cpu);
	const struct sj_rule_source *source = library.source;
	SJ_AUTO_FREE struct sj_rule_table *table = NULL;
	size_t row_count = 0, general_count = 0, next_unit = 0;
	SJ_EACH (fde, &source->cfi->fdes) {
		if (next_unit < source->units.count &&
		    fde->start >= source->units.at[next_unit].start) {
			free(table);
			table = compile(source, next_unit++);
		}
		REQUIRE(table);
		struct sj_cfi_rows rows;
		for (sj_cfi_rows_begin(&rows, source->cfi, fde); sj_cfi_rows_next(&rows);
		     row_count++) {
			struct sj_rule rule = sj_rule_table_find(table, rows.row.start);
			if (rule.is_from_code) // unwind_flow.c checks those
				continue;
			if (!has_same_effect(rule, &rows.row, library.cpu, &thread) ||
			    sj_rule_bits(sj_rule_table_find(table, rows.row.end - 1)) !=
				    sj_rule_bits(rule))
				cr_assert_fail("%s differs at %#" PRIx64, library.path,
					       rows.row.start);
			general_count += rule.kind == SJ_RULE_GENERAL;
		}
		uint64_t end = fde->start + fde->size;
		if (rows.row.start != end ||
		    (!sj_cfi_find(source->cfi, end) &&
		     sj_rule_table_find(table, end).kind != SJ_RULE_ABSENT))
			cr_assert_fail("%s: the rules do not end at %#" PRIx64, library.path, end);
	}
	cr_expect(row_count > 10000 && general_count < row_count / 100,
		  "%zu of %zu rows are general", general_count, row_count);
}

// As readelf spells them, but with a number for the CFA's register: "7+16 c-8".
static void spell(const struct sj_cfi_row *row, char text[64])
{
	struct sj_cfi_value cfa = row->values.cfa, ra = row->values.registers[row->cie->ra_column];
	int used = cfa.how == SJ_CFI_IN_REGISTER
			   ? sprintf(text, "%u%+" PRId64 " ", cfa.number, cfa.offset)
			   : sprintf(text, "exp ");
	if (ra.how == SJ_CFI_AT_OFFSET)
		sprintf(text + used, "c%+" PRId64, ra.offset);
	else
		sprintf(text + used, "other");
}

static void expect_readelf_to_agree(struct library library)
{
	const char *rows = shell(
		"readelf --debug-dump=no-follow-links --debug-dump=frames-interp %s | "
		"sed -E 's/ r[0-9]+ \\(([a-z0-9]+)\\)/ \\1/g' | awk '"
		"BEGIN { n = split(\"rax rdx rcx rbx rsi rdi rbp rsp\", a); for (i = 1; i <= n; "
		"i++) r[a[i]] = i - 1;"
		"  n = split(\"eax ecx edx ebx esp ebp esi edi\", a); for (i = 1; i <= n; i++) "
		"r[a[i]] = i - 1;"
		"  for (i = 0; i < 31; i++) r[\"r\" i] = r[\"x\" i] = i; r[\"sp\"] = 31 }"
		"/ CIE/ { is_fde = 0; next }"
		"/ FDE/ { is_fde = 1; end = $NF; sub(/.*\\.\\./, \"\", end); next }"
		"/LOC/ { column = 0; for (i = 1; i <= NF; i++) if ($i == \"ra\") column = i; next }"
		"is_fde && NF > 1 && $1 \"\" != end \"\" && $2 != \"ZERO\" { at = match($2, "
		"/[-+]/);"
		"  ra = column && $column ~ /^c/ ? $column : \"other\";"
		"  print $1, $2 == \"exp\" ? \"exp\" : r[substr($2, 1, at - 1)] substr($2, at), ra "
		"}'",
		library.path);
	size_t count = 0;
	for (char *rest = (char *)rows; *rest; rest = strchr(rest, '\n') + 1, count++) {
		uint64_t addr = strtoull(rest, &rest, 16);
		struct sj_cfi_row row;
		char text[64] = "none";
		if (sj_cfi_row_at(library.source->cfi, addr, &row))
			spell(&row, text);
		// readelf also prints a row that the next replaces at once.
		bool is_replaced = strtoull(strchr(rest, '\n'), NULL, 16) == addr;
		if (!is_replaced &&
		    (strncmp(rest + 1, text, strlen(text)) != 0 || rest[1 + strlen(text)] != '\n'))
			cr_assert_fail("%s at %#" PRIx64 ": %s, not %.20s", library.path, addr,
				       text, rest);
	}
	cr_expect_gt(count, 10000);
}

static void check(const char *compiler, const char *name)
{
	struct library library = open_library(compiler, name);
	expect_compiled_rules_to_agree(library);
	expect_readelf_to_agree(library);
	sj_rule_source_close(&library.source);
}

Test(unwind_rules, every_row_of_libc)
{
	check("cc", "libc.so.6");
}

Test(unwind_rules, every_row_of_libstdcxx)
{
	check("c++", "libstdc++.so.6");
}

Test(unwind_rules, every_row_of_the_libc_of_i386)
{
	if (strcmp(shell("uname -m"), "x86_64\n") != 0 && strcmp(shell("uname -m"), "x86_64") != 0)
		SKIP("this is no x86");
	check("cc -m32", "libc.so.6");
}

Test(unwind_rules, every_row_of_the_libc_of_aarch64)
{
	need_tools("'" AARCH64_TOOLS "/gcc'");
	check("'" AARCH64_TOOLS "/gcc'", "libc.so.6");
}
