#include "fuzz/jit_file.h"

#include <fcntl.h>

#include "base/hash.h"
#include "fuzz/probes.h"
#include "io/file.h"
#include "support/files.h"

struct contents {
	struct probes probes;
	uint64_t times[MOST_PROBES];
	bool has_moves;
	// For each probe, the last named record that covers it; the size is 0 if none does.
	struct sj_jit_code last[MOST_PROBES];
};

static enum symjet_result add_probes(void *context, const struct sj_jit_code *code)
{
	struct contents *contents = context;
	size_t first = contents->probes.count;
	REQUIRE(code->moved || !memchr(code->name.at, '\0', sj_text_length(code->name)));
	probe_range(&contents->probes, code->start, code->size);
	probe_addr(&contents->probes, code->moved ? code->old_start : code->start);
	for (size_t i = first; i < contents->probes.count; i++)
		contents->times[i] = code->time ? code->time - i % 2 : 0;
	contents->has_moves |= code->moved;
	return SYMJET_OK;
}

static enum symjet_result cover_probes(void *context, const struct sj_jit_code *code)
{
	struct contents *contents = context;
	for (size_t i = 0; i < contents->probes.count && sj_text_length(code->name); i++) {
		uint64_t addr = contents->probes.addrs[i];
		if (addr >= code->start && addr - code->start < code->size)
			contents->last[i] = *code;
	}
	return SYMJET_OK;
}

static bool scan(const struct jit_format *format, int fd, size_t size, sj_jit_code_fn *add,
		 struct contents *contents)
{
	uint64_t offset = 0;
	REQUIRE(!lseek(fd, 0, SEEK_SET));
	bool is_sound = accepted(format->read(fd, "input", &offset, add, contents));
	REQUIRE(offset <= size);
	return is_sound;
}

// The engine finds the file by its path under the symfs, which no memfd has.
static int emptied_file(const struct jit_format *format)
{
	static int fd = -1;
	char path[SJ_PATH_MAX];
	if (fd < 0) {
		file_make_parents(sj_path(path, "%s%s", scratch_root(), format->path));
		fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	}
	REQUIRE(!ftruncate(fd, 0));
	return fd;
}

static void map_code(struct symjet_engine *engine, const struct jit_format *format)
{
	struct symjet_event events[] = {
		{.kind = SYMJET_EVENT_MAP, .pid = PID, .length = 1, .path = format->mapped_path},
		{.kind = SYMJET_EVENT_MAP, .pid = PID, .length = UINT64_MAX},
	};
	events[0].time = events[1].time = 1;
	OK(symjet_update(engine, events, SJ_COUNT(events)));
}

// The level lasts as long as `*lines`.
static struct symjet_level level_at(struct symjet_engine *engine, uint64_t addr,
				    struct symjet_lines **lines)
{
	struct symjet_batch batch = {.size = sizeof batch, .count = 1, .addrs = &addr, .pid = PID};
	struct symjet_frame frame;
	struct symjet_chain chain;
	struct symjet_level level = {0};
	OK(symjet_resolve_lines(engine, &batch, &frame, &chain));
	REQUIRE(chain.depth == 1 && (!chain.id || is_named(frame)));
	OK(symjet_lines_create(engine, lines));
	OK(symjet_lines_get(*lines, &frame, &chain, 1, false, &level));
	REQUIRE(!chain.id == !level.line &&
		(!level.file || strlen(level.file) == level.file_length));
	return level;
}

static void compare_lines(struct symjet_engine *grown, struct symjet_engine *fresh, uint64_t addr)
{
	struct symjet_lines *holds[2];
	struct symjet_level a = level_at(grown, addr, &holds[0]),
			    b = level_at(fresh, addr, &holds[1]);
	REQUIRE(a.line == b.line && a.column == b.column && a.file_length == b.file_length);
	REQUIRE(!a.file || !strcmp(a.file, b.file));
	symjet_lines_destroy(holds[0]);
	symjet_lines_destroy(holds[1]);
}

static void compare(struct symjet_engine *grown, struct symjet_engine *fresh, struct probes *probes,
		    const uint64_t *times)
{
	struct probes other = *probes;
	probes_resolve(&other, grown, (struct symjet_batch){.pid = PID, .times = times});
	probes_resolve(probes, fresh, (struct symjet_batch){.pid = PID, .times = times});
	for (size_t i = 0; i < probes->count; i++) {
		struct symjet_frame a = other.frames[i], b = probes->frames[i];
		REQUIRE(is_named(a) == is_named(b) && a.offset == b.offset);
		REQUIRE(is_named(a) ? !strcmp(symbol_of(grown, a).name, symbol_of(fresh, b).name)
				    : a.symbol == b.symbol);
	}
}

void check_jit_file(const struct jit_format *format, const uint8_t *data, size_t size)
{
	struct contents contents = {0};
	struct probes *probes = &contents.probes;
	int fd = emptied_file(format);
	size_t half = sj_hash_bytes(0, data, size) % (size + 1);
	ENGINE(grown, 0);
	ENGINE(fresh, 0);
	map_code(grown, format);
	map_code(fresh, format);
	OK(sj_write_all(fd, "input", data, half));
	probe_addr(probes, 1);
	probes_resolve(probes, grown, (struct symjet_batch){.pid = PID});
	if (half % 2) // so that lines are read in two parts
		compare_lines(grown, grown, 1);
	OK(sj_write_all(fd, "input", data + half, size - half));

	bool is_sound = scan(format, fd, size, add_probes, &contents);
	compare(grown, fresh, probes, contents.times);
	compare(grown, fresh, probes, NULL);
	for (size_t i = 0; i < probes->count; i++)
		if (is_named(probes->frames[i]))
			compare_lines(grown, fresh, probes->addrs[i]);
	if (contents.has_moves || (is_sound && !scan(format, fd, size, cover_probes, &contents)))
		return;
	for (size_t i = 0; i < probes->count; i++) {
		const struct sj_jit_code *last = &contents.last[i];
		REQUIRE(is_named(probes->frames[i]) ==
			(last->size && probes->addrs[i] != UINT64_MAX));
		if (is_named(probes->frames[i]))
			REQUIRE(probes->frames[i].offset == probes->addrs[i] - last->start);
	}
}
