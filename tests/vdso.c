// Which image serves a process's vDSO.
#include <sys/auxv.h>

#include "support/harness.h"

SUITE(vdso);

#define LOW 0xf7000000

static const char *put_vdso(const char *name, bool is_32_bit)
{
	return PUT_ELF(name, .is_32_bit = is_32_bit, .machine = is_32_bit ? EM_386 : EM_X86_64,
		       .dynamic_symbols =
			       SYMBOLS(FUNC(is_32_bit ? "time32" : "time64", TEXT_ADDR, 0x100)));
}

// The name at the start of the image's code.
static const char *map_vdso(struct symjet_event event)
{
	event.path = "[vdso]";
	event.length = TEXT_OFFSET + TEXT_SIZE;
	apply_event(SYMJET_EVENT_MAP, event);
	return NAME(event.start + TEXT_OFFSET, .pid = event.pid);
}
#define MAP_VDSO(...) map_vdso((struct symjet_event){__VA_ARGS__})

Test(vdso, class_without_an_executable_follows_the_highest_map)
{
	RESTART(.vdsos = (const char *[]){put_vdso("64", false), put_vdso("32", true), NULL});
	EXPECT_TEXT(MAP_VDSO(.pid = 1, .start = BASE), "time64");
	EXPECT_TEXT(MAP_VDSO(.pid = 2, .start = LOW), "time32");
	MAP(.pid = 3, .path = "/gone/program");
	EXPECT_TEXT(MAP_VDSO(.pid = 3, .start = LOW), "time64");
}

Test(vdso, class_is_the_executables)
{
	RESTART(.vdsos = (const char *[]){put_vdso("32", true), put_vdso("64", false), NULL});
	MAP(.path = PUT_ELF("program", .type = ET_EXEC), .start = 0x400000);
	EXPECT_TEXT(MAP_VDSO(.start = LOW), "time64");
}

Test(vdso, image_of_another_class_is_never_used)
{
	RESTART(.vdsos = (const char *[]){put_vdso("64", false), NULL});
	EXPECT_TEXT(MAP_VDSO(.start = LOW, .flags = SYMJET_MAP_HOST_KERNEL), "(no-file)");
}

Test(vdso, cache_serves_by_build_id)
{
	put_library(".debug/.build-id/aa/bb/vdso", "cached", "aabb");
	EXPECT_TEXT(MAP_VDSO(.start = BASE, .build_id = build_id("aabb")), "cached");
	cr_expect_eq(info_of(FRAME(BASE, 0).dso).kind, SYMJET_DSO_VDSO);
}

Test(vdso, unusable_image_fails_the_engine)
{
	struct symjet_options options = {
		.size = sizeof options, .vdsos = (const char *[]){put_text("image", "text"), NULL}};
	struct symjet_engine *other;
	cr_expect_eq(symjet_engine_create(&options, &other), SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "image");
}

Test(vdso, this_machines_serves_only_when_shown_to_be_the_same)
{
	if (!getauxval(AT_SYSINFO_EHDR))
		SKIP("this process has no vDSO");
	MAP_VDSO(.start = BASE, .flags = SYMJET_MAP_HOST_KERNEL);
	struct symjet_dso_info host = info_of(FRAME(BASE, 0).dso);
	cr_assert_gt(host.symbol_count, 0);
	EXPECT_TEXT(MAP_VDSO(.start = BASE), "(no-file)");
	EXPECT_TEXT(MAP_VDSO(.start = BASE, .build_id = build_id("aabb"),
			     .flags = SYMJET_MAP_HOST_KERNEL),
		    "(no-file)");
	if (!host.build_id.length)
		return;
	MAP_VDSO(.start = BASE, .build_id = &host.build_id);
	cr_expect_eq(info_of(FRAME(BASE, 0).dso).symbol_count, host.symbol_count);
}
