// Scenarios in which files come from the caller, or from debuginfod's cache.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>

#include "attempt.h"
#include "base/limits.h"
#include "support/chain_text.h"
#include "support/dwarf_writer.h"

static const struct symjet_segment code = {TEXT_OFFSET, TEXT_SIZE,   TEXT_ADDR,
					   TEXT_SIZE,   PF_R | PF_X, 0};

// Open throughout, since opening them may fail too.
static int debug_file, alt_file;

static struct symjet_build_id id_of(const char *text)
{
	struct symjet_build_id id;
	CHECK(symjet_build_id_parse(text, strlen(text), &id));
	return id;
}

static int supply_later(void *context, const char *path, const struct symjet_build_id *id,
			bool debug)
{
	(void)context, (void)path, (void)id, (void)debug;
	return SYMJET_SUPPLY_LATER;
}

static void map_id(struct symjet_options options, const struct symjet_build_id *id)
{
	struct symjet_event map = map_event(PID, 0, "/gone");
	map.build_id = id;
	map.length = TEXT_SIZE / 2;
	options.size = sizeof options;
	options.threads = 1;
	ATTEMPT(symjet_engine_create(&options, &engine));
	ATTEMPT(symjet_update(engine, &map, 1));
}

static void expect_lines(uint32_t options)
{
	char text[CHAIN_TEXT_MAX];
	ATTEMPT(chain_text(engine, (struct symjet_batch){.pid = PID, .options = options},
			   BASE + 0x100, false, text));
	CHECK_SEEING(options || !strcmp(text, SAMPLE_OTHER), text);
}

static void prepare_handing(void)
{
	static const char link[] = "/gone/alt\0\xee\x55";
	ELF("handed.alt", .build_id = "ee55");
	dwarf_write(
		"handed.debug",
		&(struct dwarf_program){
			dwarf_sample,
			.elf = {.is_debug = true,
				.sections = SECTIONS(CODE(".text", TEXT_ADDR, TEXT_SIZE),
						     {".gnu_debugaltlink", .size = sizeof link - 1,
						      .data = link})}});
	debug_file = open("handed.debug", O_RDONLY | O_CLOEXEC);
	alt_file = open("handed.alt", O_RDONLY | O_CLOEXEC);
}

static void hand_over(void)
{
	struct symjet_build_id id = id_of("hash:dd44"), alt_id = id_of("ee55");
	map_id((struct symjet_options){.supply = supply_later}, &id);
	struct symjet_cache *cache = symjet_engine_cache(engine);
	EXPECT(PID, 0, BASE, "(pending)");
	ATTEMPT(symjet_cache_add_file(cache, &id, debug_file));
	ATTEMPT(symjet_cache_add_layout(cache, &id, &code, 1));
	EXPECT(PID, 0, BASE, "outer");
	expect_lines(0);
	ATTEMPT(symjet_cache_add_file(cache, &alt_id, alt_file));
	expect_lines(SYMJET_NO_WAIT);
	expect_lines(0);
}

// The first is closed, and opened again by its path.
static void hand_over_many(void)
{
	struct symjet_build_id first = id_of("hash:00");
	map_id((struct symjet_options){0}, &first);
	ATTEMPT(symjet_cache_add_layout(symjet_engine_cache(engine), &first, &code, 1));
	for (unsigned i = 0; i <= SJ_MAX_KEPT_FILES; i++) {
		char text[16];
		snprintf(text, sizeof text, "hash:%02x", i);
		struct symjet_build_id id = id_of(text);
		ATTEMPT(symjet_cache_add_file(symjet_engine_cache(engine), &id,
					      i ? alt_file : debug_file));
	}
	EXPECT(PID, 0, BASE, "outer");
}

static bool has_library;

static void prepare_downloads(void)
{
	has_library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	dwarf_write("downloads/ff66/debuginfo",
		    &(struct dwarf_program){dwarf_sample,
					    .elf = {.build_id = "ff66", .is_debug = true}});
	ELF("downloads/ff66/executable", .build_id = "ff66");
	CHECK(!setenv("DEBUGINFOD_URLS", "file:///nonexistent", 1) &&
	      !setenv("DEBUGINFOD_CACHE_PATH", "downloads", 1));
}

static void download(void)
{
	struct symjet_build_id id = id_of("ff66");
	struct symjet_debuginfod debuginfod = {.size = sizeof debuginfod};
	map_id((struct symjet_options){.debuginfod = &debuginfod}, &id);
	if (has_library)
		expect_lines(0);
}

const struct scenario supplying_scenarios[] = {
	{"handing over", prepare_handing, hand_over},
	{"handing many over", prepare_handing, hand_over_many},
	{"debuginfod", prepare_downloads, download},
	{0},
};
