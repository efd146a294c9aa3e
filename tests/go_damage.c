// What damage to Go's tables costs.
#include "base/limits.h"
#include "support/go_chains.h"

#define G GO_TEXT

SUITE(go_damage);

static struct go_image sample(void)
{
	return go_build(&(struct go_program){.release = 20});
}

static const char *with_number(struct go_image image, size_t offset, uint32_t number)
{
	for (size_t i = 0; i < 4; i++)
		image.file.bytes[offset + i] = (uint8_t)(number >> 8 * i);
	RESTART(0);
	return put_go_image("a", image);
}

static void expect_refusal(const char *path, const char *reason)
{
	uint32_t dso = open_dso(path);
	EXPECT_TEXT(in_dso(dso, G), "(no-symbol)");
	EXPECT_TEXT(in_dso(dso, TEXT_ADDR), "exported");
	EXPECT_MENTION(info_of(dso).problem, reason);
	struct sj_line_source *source;
	cr_expect(open_go_lines(path, &source) != SYMJET_OK && !source);
	EXPECT_MENTION(symjet_last_error(), reason);
}

Test(go_damage, tables_that_do_not_hold_together_name_nothing)
{
	struct go_image image = sample();
	expect_refusal(with_number(image, image.header, 0xfffffffb), "Go 1.16 or later");
	image = sample();
	expect_refusal(with_number(image, image.header + 32, 8), "none were found");
	image = sample();
	expect_refusal(with_number(image, image.header + 8, 1 << 20), "not where the code is");
	image = sample();
	expect_refusal(with_number(image, image.header + 8, SJ_MAX_SYMBOLS + 1), "more than");
	image = sample();
	expect_refusal(with_number(image, image.index + 8, 0x50), "out of order");
	image = sample();
	expect_refusal(with_number(image, image.module + 8 * 22, G + 16), "no text section");
}

Test(go_damage, damaged_record_costs_one_name)
{
	// Its start; its name, which here begins inside another; and the table that gives its size.
	static const size_t fields[] = {0, 4, 16}, numbers[] = {4, 1, 1 << 20};
	for (size_t i = 0; i < SJ_COUNT(fields); i++) {
		struct go_image image = sample();
		uint32_t dso = open_dso(
			with_number(image, image.first_record + fields[i], (uint32_t)numbers[i]));
		EXPECT_TEXT(in_dso(dso, G), "(no-symbol)");
		EXPECT_TEXT(in_dso(dso, G + 0x40), "main.main");
		EXPECT_MENTION(info_of(dso).problem, "the function at 0x11100 is damaged");
	}
}

static void expect_lost_lines(const char *path, const char *reason)
{
	EXPECT_TEXT(in_dso(open_dso(path), G), "main.fold");
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
	OK(open_go_lines(path, &source));
	EXPECT_MENTION(go_chain(source, G), reason);
}

Test(go_damage, damaged_lines_cost_no_name)
{
	struct go_image image = sample();
	expect_lost_lines(with_number(image, image.first_lines, 0x7f02), "pc-value table");
	image = sample();
	expect_lost_lines(with_number(image, image.first_lines, 0x0402), "pc-value table");
	image = sample();
	expect_lost_lines(with_number(image, image.first_record + 32, 1 << 20), "list of files");
	image = sample();
	expect_lost_lines(with_number(image, image.first_calls + 4, 1 << 20), "a name");
	image = sample();
	expect_lost_lines(with_number(image, image.first_calls + 8, 36), "an inlined call");
}

Test(go_damage, call_that_is_its_own_caller_costs_only_the_lines_inside_it)
{
	struct go_image image = sample();
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
	OK(open_go_lines(with_number(image, image.first_calls + 8, 12), &source));
	EXPECT_TEXT(go_chain(source, G + 8), "main.fold /a/main.go:11");
	EXPECT_TEXT(go_chain(source, G + 12), "");
	EXPECT_TEXT(go_chain(source, G + 16), "");
}

Test(go_damage, no_call_has_its_site_where_a_frame_is_made)
{
	for (int has_frames = 0; has_frames < 2; has_frames++) {
		struct go_image image =
			go_build(&(struct go_program){.release = 26, .has_frames = has_frames});
		SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
		OK(open_go_lines(with_number(image, image.first_calls + 8, 0), &source));
		EXPECT_TEXT(go_chain(source, G + 12),
			    has_frames ? "" : "main.mix /a/mix.go:5 < main.fold /a/main.go:10");
	}
}

Test(go_damage, chain_past_the_limit_is_refused)
{
	// Each byte is the site of one more call.
	struct go_run runs[SYMJET_MAX_DEPTH + 2] = {0};
	struct go_call calls[SYMJET_MAX_DEPTH + 1] = {0};
	for (int i = 0; i <= SYMJET_MAX_DEPTH; i++)
		runs[i] = (struct go_run){1, "a.go", 1, SYMJET_MAX_DEPTH - i};
	for (uint32_t i = 0; i < SYMJET_MAX_DEPTH; i++)
		calls[i] = (struct go_call){"f", SYMJET_MAX_DEPTH - i};
	expect_lost_lines(PUT_GO("a", .release = 20,
				 .functions = GO_FUNCTIONS({"main.fold", 0, runs, calls})),
			  "more than 255 functions");
}

enum {
	MANY = 600
};

// Each has 8 bytes of code, 16 apart, and one inlined call.
static struct go_image many_functions(const char *inlined_name)
{
	const struct go_run *runs = GO_RUNS({4, "a.go", 1, 0}, {4, "b.go", 2, 1});
	const struct go_call *calls = GO_CALLS({inlined_name, 0});
	struct go_function functions[MANY + 1] = {0};
	for (uint32_t i = 0; i < MANY; i++)
		functions[i] = (struct go_function){format("f%u", i), 16 * i, runs, calls};
	return go_build(&(struct go_program){.release = 20, .functions = functions});
}

Test(go_damage, damage_costs_only_its_unit)
{
	struct go_image image = many_functions("g");
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
	// The address of the first function's inlined calls.
	OK(open_go_lines(with_number(image, image.first_record + 72, 1 << 30), &source));
	cr_expect_eq(source->unit_count, 3);
	EXPECT_MENTION(go_chain(source, G + 16 * 255), "0x11100: an inlined call is damaged");
	for (uint32_t i = 256; i < MANY; i++)
		EXPECT_TEXT(go_chain(source, G + 16 * i + 4), format("g b.go:2 < f%u a.go:1", i));
}

Test(go_damage, names_out_of_all_proportion_to_the_code_are_refused)
{
	SJ_AUTO(sj_line_source_close) struct sj_line_source *source = NULL;
	OK(open_go_lines(put_go_image("a", many_functions(format("%24576s", "g"))), &source));
	EXPECT_MENTION(go_chain(source, G), "names exceed 4 MiB");
}
