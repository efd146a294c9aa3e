// DWARF as real compilers, linkers and packers write it.
#include "support/lines_harness.h"

SUITE(toolchains);

// `mark` labels an instruction in `inner`. These programs need no C library, so they build for
// any machine.
static const char header[] = "#define INLINE static inline __attribute__((always_inline))\n"
			     "#ifdef __cplusplus\n"
			     "namespace space { struct type {\n"
			     "#endif\n"
			     "INLINE void inner(void) { __asm__ volatile(\"\\nmark: nop\"); }\n"
			     "#ifdef __cplusplus\n"
			     "}; }\n"
			     "#define inner space::type::inner\n"
			     "extern \"C\" void _start(void);\n"
			     "#endif\n"
			     "extern volatile int sink;\n"
			     "INLINE void middle(void) { sink = 2; inner(); sink = 3; }\n";
static const char first[] = "#include \"inc/a.h\"\n"
			    "void _start(void) {\n"
			    "	sink = 1;\n"
			    "	middle();\n"
			    "}\n";
static const char second[] = "volatile int sink;\n"
			     "int other(int x) { return x + sink; }\n";

static const char *build(const char *compiler, const char *linking)
{
	put_text("inc/a.h", header);
	put_text("a.c", first);
	put_text("b.c", second);
	shell("%s -O2 -c b.c a.c && %s -x none -O2 -nostdlib -static -Wl,--build-id %s b.o a.o -o "
	      "a",
	      compiler, compiler, linking);
	return path_of("a");
}

// Without directories, columns and parents, which differ between compilers.
static const char *brief(uint32_t dso, uint64_t addr)
{
	char text[CHAIN_TEXT_MAX];
	struct symjet_batch batch = {.space = SYMJET_SPACE_OBJDUMP, .dso = dso};
	OK(chain_text(engine, batch, addr, true, text));
	return shell(
		"printf %%s '%s' | sed -E 's|[^ ]*/||g; s/(:[0-9]+):[0-9]+/\\1/g; s/[^ ]*:://g'",
		text);
}

static void expect_mark(const char *path, uint64_t mark, const char *how)
{
	uint32_t dso = open_dso(path);
	EXPECT_TEXT(format("%s: %s", how, brief(dso, mark)),
		    format("%s: inner a.h:5 < middle a.h:12 < _start a.c:4", how));
	EXPECT_TEXT(line_info_of(dso).problem, "");
}

static void expect_built(const char *compiler, const char *linking)
{
	RESTART(0);
	const char *path = build(compiler, linking);
	expect_mark(path, readelf_value(path, "mark"), compiler);
}

Test(toolchains, gcc_in_every_dialect)
{
	static const char *const dialects[] = {"-g",
					       "-gdwarf-4",
					       "-gdwarf-3",
					       "-gdwarf-2",
					       "-g1",
					       "-g -gdwarf64",
					       "-g -flto",
					       "-g -ffunction-sections",
					       "-g -gz",
					       "-g -x c++",
					       "-g -flto -x c++",
					       "-gdwarf-4 -fdebug-types-section -x c++"};
	need_tools("gcc g++ readelf");
	for (size_t i = 0; i < SJ_COUNT(dialects); i++)
		expect_built(format("gcc %s", dialects[i]), "");
}

Test(toolchains, clang_for_other_machines)
{
	static const char *const dialects[] = {
		"-g -flto",
		"-gline-tables-only",
		"-gdwarf-2",
		"-g -gdwarf64 -x c++",
		"-g --target=i386-linux-gnu",
		"-g -ffunction-sections --target=aarch64_be-linux-gnu",
		"-gdwarf-4 --target=powerpc-linux-gnu",
		"-g --target=armv7-linux-gnueabi"};
	need_tools("clang ld.lld readelf");
	for (size_t i = 0; i < SJ_COUNT(dialects); i++)
		expect_built(format("clang %s", dialects[i]), "-fuse-ld=lld");
}

Test(toolchains, function_without_a_linkage_name_gets_its_parents)
{
	need_tools("g++ readelf");
	put_text("a.cc", "namespace a { namespace { struct b { struct c; };\n"
			 "struct b::c { static void f(); };\n"
			 "void b::c::f() { __asm__ volatile(\"mark: nop\"); } } }\n"
			 "int main() { a::b::c::f(); }\n");
	for (size_t has_lto = 0; has_lto < 2; has_lto++) {
		const char *path = path_of(has_lto ? "lto" : "plain");
		shell("g++ -g -O2 %s a.cc -o %s", has_lto ? "-flto" : "", path);
		EXPECT_MENTION(chain_in_dso(open_dso(path), readelf_value(path, "mark")),
			       format("a::(anonymous namespace)::b::c::f %s:3:", path_of("a.cc")));
	}
}

static void collect_and_move(const char *path)
{
	collect_dso(open_dso(path));
	shell("rm -rf a a.* *.dwo common moved");
	RESTART(.symfs = path_of("out"));
}

// Both where the files were made, and from a collected directory once they are gone.
static void expect_packed(const char *compiler, const char *packing)
{
	RESTART(0);
	shell("rm -rf out");
	const char *path = build(compiler, "");
	uint64_t mark = readelf_value(path, "mark");
	shell("%s", packing);
	expect_mark(path, mark, packing);
	uint32_t dso;
	struct symjet_build_id id = info_of(open_dso(path)).build_id;
	collect_and_move(path);
	OK(symjet_dso_open(engine, NULL, &id, &dso));
	EXPECT_MENTION(format("%s: %s", packing, brief(dso, mark)), "inner a.h:5 < middle");
}

#define SEPARATE \
	"objcopy --only-keep-debug a a.debug && strip -g a && objcopy " \
	"--add-gnu-debuglink=a.debug a"

Test(toolchains, compressed_and_separate)
{
	need_tools("gcc objcopy strip readelf");
	expect_packed("gcc -g", "objcopy --compress-debug-sections=zlib-gnu a");
	expect_packed("gcc -g", "objcopy --compress-debug-sections=zstd a");
	expect_packed("gcc -g", SEPARATE);
}

Test(toolchains, dwz)
{
	need_tools("gcc g++ dwz objcopy strip readelf");
	expect_packed("gcc -g -x c++", "cp a a.twin && dwz -m common -M common a a.twin");
	expect_packed("gcc -g", "cp a a.twin && dwz -5 -m common -M common a a.twin");
	expect_packed("gcc -gdwarf-4",
		      "cp a a.twin && dwz -m common -M $PWD/common a a.twin && " SEPARATE);
}

Test(toolchains, split_units)
{
	need_tools("gcc g++ clang dwp llvm-dwp readelf");
	expect_packed("gcc -g -gsplit-dwarf -fdebug-types-section -x c++", "true");
	expect_packed("gcc -gdwarf-4 -gsplit-dwarf", "dwp -e a -o a.dwp && rm *.dwo");
	expect_packed("clang -g -gsplit-dwarf -ffunction-sections",
		      "llvm-dwp -e a -o a.dwp && rm *.dwo");
	expect_packed("clang -gdwarf-4 -gsplit-dwarf -fdebug-compilation-dir=/gone", "true");
}

static void expect_lacking(const char *path, const char *problem)
{
	RESTART(0);
	uint32_t dso = open_dso(path);
	EXPECT_TEXT(brief(dso, readelf_value(path, "mark")), "_start ?:0");
	cr_expect_eq(line_info_of(dso).lacking_units, 1);
	EXPECT_MENTION(line_info_of(dso).problem, problem);
}

Test(toolchains, linked_file_that_is_missing_or_stale_gives_no_lines)
{
	need_tools("gcc dwz readelf");
	const char *path = build("gcc -g -gsplit-dwarf", "");
	shell("mv a.dwo aside && cp b.dwo a.dwo");
	expect_lacking(path, "a.dwo: of another build");
	shell("rm a.dwo");
	expect_lacking(path, "a.dwo: not found");
	shell("mv aside a.dwo");
	symjet_rescan(engine);
	expect_mark(path, readelf_value(path, "mark"), "after a rescan");

	build("gcc -g", "");
	shell("cp a twin && dwz -m common -M common a twin && rm common");
	expect_lacking(path, "common: not found");
}

// Whichever of the two symbols names the code, and whichever function the linker keeps.
static void expect_folded(const char *how, const char *files, bool must_have_lines)
{
	static const char *const orders[][2] = {{"aa", "zz"}, {"zz", "aa"}};
	for (size_t i = 0; i < SJ_COUNT(orders); i++) {
		for (size_t n = 0; n < 2; n++)
			put_text(n ? "two.c" : "one.c",
				 format("%sint %s(int x) { return x * 77 + 5; }\n", n ? "\n" : "",
					orders[i][n]));
		put_text("main.c", "int aa(int), zz(int);\nint main(int x, char **y) "
				   "{ return aa(x) + zz(x + 1); }\n");
		shell("cat one.c > both.c && tail -n 1 two.c >> both.c && %s -g -O1 "
		      "-ffunction-sections -Wl,--icf=all main.c %s -o a",
		      how, files);
		cr_assert_eq(readelf_value("a", "aa"), readelf_value("a", "zz"));
		RESTART(0);
		const char *got = brief(open_dso(path_of("a")), readelf_value("a", "aa"));
		size_t line = strncmp(got, orders[i][0], 2) ? 2 : 1;
		if (must_have_lines || !strchr(got, '?'))
			EXPECT_MENTION(format("%s: %s", how, got), format(".c:%zu", line));
	}
}

Test(toolchains, folded_code_has_its_symbols_line_or_none)
{
	need_tools("gcc clang ld.gold ld.lld readelf");
	expect_folded("gcc -fuse-ld=gold", "both.c", true);
	expect_folded("gcc -fuse-ld=gold", "one.c two.c", true);
	expect_folded("gcc -fuse-ld=lld", "both.c", true);
	expect_folded("clang -fuse-ld=lld", "both.c", true);
	expect_folded("gcc -fuse-ld=lld", "one.c two.c", false);
	expect_folded("clang -fuse-ld=lld", "one.c two.c", false);
	expect_folded("clang -fuse-ld=lld", "-gline-tables-only both.c", false);
	expect_folded("clang -fuse-ld=lld", "-gline-tables-only one.c two.c", false);
}

// Links one file with lld's folding, and gives the chain at a symbol.
static const char *folded_at(const char *name, const char *source, const char *symbol)
{
	shell("gcc -g -O2 -fno-ipa-icf -ffunction-sections -fuse-ld=lld -Wl,--icf=all -shared %s "
	      "-o a",
	      put_text(name, source));
	RESTART(0);
	return brief(open_dso(path_of("a")), readelf_value("a", symbol));
}

Test(toolchains, folding_is_told_by_whole_names_by_files_and_in_cold_parts)
{
	need_tools("gcc g++ ld.lld readelf");
	const char *got = folded_at("a.cc",
				    "int getD2(int x) { return x * 77; }\n"
				    "int getD1(int x) { return x * 77; }\n",
				    "_Z5getD1i");
	cr_expect(strstr(got, "getD1") ? strstr(got, "a.cc:2") : strstr(got, "a.cc:1"), "%s", got);

	put_text("one.h", "int aa(int x) { return x * 77; }\n");
	put_text("two.h", "int longer(int x)\n{ return x * 77; }\n");
	EXPECT_TEXT(folded_at("a.c", "#include \"one.h\"\n#include \"two.h\"\n", "aa"),
		    "longer two.h:2");

	got = folded_at("a.c",
			"void abort(void);\n"
			"int aa(int x) { if (x == 7) abort(); return x * 7; }\n"
			"int longer(int x) { if (x == 9) abort(); return x * 11; }\n",
			"aa.cold");
	cr_expect(!strstr(got, "longer.cold a.c:2") && !strstr(got, "aa.cold a.c:3"), "%s", got);
}

// LLVM merges the two, and leaves DWARF for only one.
Test(toolchains, rust_function_without_mangling_is_no_alias)
{
	need_tools("rustc gcc readelf");
	for (size_t line = 1; line <= 2; line++) {
		put_text("a.rs", format("%s%s%s",
					format("#[no_mangle] pub fn %s(x: u32) -> u32 { x ^ 77 }\n",
					       line == 1 ? "a_long" : "b"),
					format("#[no_mangle] pub fn %s(x: u32) -> u32 { x ^ 77 }\n",
					       line == 1 ? "b" : "z_long"),
					"#[no_mangle] pub fn alone(x: u32) -> u32 { x ^ 5 }\n"));
		shell("HOME=$(getent passwd $(id -u) | cut -d: -f6) rustc -g -O --crate-type=lib "
		      "--emit=obj a.rs -o a.o && gcc -shared a.o -o a");
		RESTART(0);
		uint32_t dso = open_dso(path_of("a"));
		const char *got = brief(dso, readelf_value("a", "b"));
		if (!strchr(got, '?'))
			EXPECT_MENTION(got, format("_long a.rs:%zu", line));
		cr_expect(line == 2 || !strchr(got, '?'), "%s", got);
		EXPECT_TEXT(brief(dso, readelf_value("a", "alone")), "alone a.rs:3");
	}
}

Test(toolchains, top_level_assembly_gets_no_functions_line)
{
	need_tools("gcc readelf");
	shell("gcc -g -fno-toplevel-reorder -shared %s -o a",
	      put_text("a.c",
		       "void before(void) {}\n"
		       "__asm__(\".type bare, %function\\nbare: nop\\n.size bare, .-bare\");\n"
		       "void after(void) {}\n"));
	EXPECT_TEXT(brief(open_dso(path_of("a")), readelf_value("a", "bare")), "bare ?:0");
}

Test(toolchains, stale_package_hides_no_other)
{
	need_tools("gcc dwp objcopy strip readelf");
	const char *path = build("gcc -gdwarf-4 -gsplit-dwarf", "");
	uint64_t mark = readelf_value(path, "mark");
	shell("dwp -e a -o a.dwp && dwp b.dwo -o a.debug.dwp && rm *.dwo && " SEPARATE);
	expect_mark(path, mark, "stale");
}

Test(toolchains, rust)
{
	need_tools("rustc readelf");
	put_text("a.rs", "#![no_std]\n"
			 "#[inline(always)] fn inner() { unsafe { core::arch::asm!(\"nop\") } }\n"
			 "#[no_mangle] pub fn outer() { inner() }\n");
	// Where rustup provides it, it needs its own home.
	shell("HOME=$(getent passwd $(id -u) | cut -d: -f6) rustc -g -O --crate-type=lib "
	      "--emit=obj "
	      "a.rs && gcc -shared -nostdlib a.o -o a");
	uint32_t dso = open_dso(path_of("a"));
	const char *all = "";
	for (uint64_t i = 0, start = readelf_value("a", "outer"); i < 8; i++)
		all = format("%s %s", all, brief(dso, start + i));
	EXPECT_MENTION(all, " a.rs:2 < outer a.rs:3");
}
