// Fetching names by id, and demangling them.
#include "base/limits.h"
#include "support/harness.h"

SUITE(names);

static const char *fetch(const char *name, bool demangle)
{
	RESTART(0);
	MAP(.path = put_library("a.so", name, NULL));
	struct symjet_frame frame = FRAME(BASE, 0);
	struct symjet_names *names;
	struct symjet_symbol symbol;
	OK(symjet_names_acquire(engine, frame.dso, &names));
	OK(symjet_names_get(names, frame.symbol, demangle, &symbol));
	cr_expect(symbol.length == strlen(symbol.name) && symbol.objdump_addr == TEXT_ADDR);
	const char *copy = format("%s", symbol.name);
	symjet_names_release(names);
	return copy;
}

static const char *demangled(const char *name)
{
	if (!SJ_HAVE_LIBIBERTY)
		SKIP("built without demangling");
	return fetch(name, true);
}

Test(names, mangled_name_is_there_for_the_asking)
{
	EXPECT_TEXT(fetch("_ZN2ns1fEi", false), "_ZN2ns1fEi");
}

Test(names, cxx_loses_its_parameters)
{
	EXPECT_TEXT(demangled("_ZN2ns5Class6methodEiPKc"), "ns::Class::method");
	EXPECT_TEXT(demangled("_Z3maxIiET_S0_S0_"), "max<int>");
	EXPECT_TEXT(demangled("_Z1fi.cold"), "f");
}

Test(names, rust_loses_its_hash_in_both_schemes)
{
	EXPECT_TEXT(demangled("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
	EXPECT_TEXT(demangled("_RNvNtCs1234_7mycrate3foo3bar"), "mycrate::foo::bar");
}

Test(names, what_only_looks_costly_is_demangled)
{
	EXPECT_TEXT(demangled("_RNvCs4FGxyzabc_4core9SOCKDGRAM"), "core::SOCKDGRAM");
	const char *name = "_Z1fIJ1a";
	for (int i = 0; i < 40; i++)
		name = format("%sS0_", name);
	EXPECT_MENTION(demangled(format("%sEJEEvv", name)), "f<a, a, a, ");
}

Test(names, what_only_looks_mangled_is_kept)
{
	EXPECT_TEXT(demangled("_Zebra"), "_Zebra");
	EXPECT_TEXT(demangled("_Run"), "_Run");
	EXPECT_TEXT(demangled("i"), "i");
}

Test(names, stub_of_a_cxx_function_keeps_its_suffix)
{
	need_tools("cc objdump");
	demangled("f");
	put_text("a.c", "void _ZN2ns1fEi(void); void g(void) { _ZN2ns1fEi(); }\n");
	const char *stub =
		shell("cc -shared -fPIC a.c -o c.so && objdump -d c.so | grep '<_ZN2ns1fEi@plt>:'");
	EXPECT_TEXT(in_dso(open_dso("c.so"), strtoull(stub, NULL, 16)), "ns::f@plt");
}

// Each template argument is a pair of the one before, so the output doubles.
static const char *doubling_name(int levels)
{
	const char *name = "_Z1fI1PIiiE";
	for (int i = 1; i <= levels; i++) {
		char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
		name = format("%sS0_IS%c_S%c_E", name, last, last);
	}
	return format("%sEvv", name);
}

Test(names, name_that_would_outgrow_the_cap_stays_mangled)
{
	EXPECT_TEXT(demangled(doubling_name(1)), "f<P<int, int>, P<P<int, int>, P<int, int> > >");
	cr_expect_gt(strlen(demangled(doubling_name(9))), SJ_MAX_DEMANGLED / 4);
	EXPECT_TEXT(demangled(doubling_name(35)), doubling_name(35));
}

Test(names, frame_name_is_cut_to_fit)
{
	char name[5];
	MAP(.path = put_library("a.so", "function", NULL));
	struct symjet_frame hit = FRAME(BASE, 0), miss = FRAME(0, 0);
	OK(symjet_frame_name(engine, &hit, name, sizeof name));
	EXPECT_TEXT(name, "func");
	OK(symjet_frame_name(engine, &miss, name, sizeof name));
	EXPECT_TEXT(name, "[unk");
}

// With a budget of one byte, each table is evicted as soon as nobody holds it.
Test(names, ids_survive_eviction)
{
	RESTART(.memory_budget = 1);
	MAP(.path = put_library("a.so", "a", NULL));
	struct symjet_frame frame = FRAME(BASE, 0);
	cr_expect_gt(engine_stats().evictions, 0);
	EXPECT_TEXT(describe(frame), "a");
}

Test(names, ids_expire_when_an_evicted_file_changes)
{
	RESTART(.memory_budget = 1);
	put_library(".debug/.build-id/aa/bbccdd/elf", "old", "aabbccdd");
	MAP(.path = "/gone/a.so", .build_id = build_id("aabbccdd"));
	struct symjet_frame old = FRAME(BASE, 0);
	put_library(".debug/.build-id/aa/bbccdd/elf", "new", "aabbccdd");
	char name[16];
	cr_expect_eq(symjet_frame_name(engine, &old, name, sizeof name), SYMJET_NOT_FOUND);
	EXPECT_TEXT(in_process(BASE), "new");
}

Test(names, held_names_outlive_their_file_and_the_budget)
{
	RESTART(.memory_budget = 1);
	MAP(.path = put_library("a.so", "a", NULL));
	struct symjet_names *names;
	OK(symjet_names_acquire(engine, FRAME(BASE, 0).dso, &names));
	cr_assert(!unlink("a.so"));
	MAP(.path = put_library("b.so", "b", NULL), .start = 0x10000);
	EXPECT_TEXT(in_process(0x10000), "b");
	EXPECT_TEXT(in_process(BASE), "a");
	symjet_names_release(names);
}
