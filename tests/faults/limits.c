// Input past each stated limit is refused by name, in a process whose memory and CPU
// time are capped. With the argument "all", so is input that takes gigabytes to get there.
#include "base/limits.h"
#include "check.h"
#include "support/jitdump_writer.h"
#include "support/perf_writer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <zlib.h>

#define HUGE_FILE ((off_t)8 << 30) // sparse
#define TEXT CODE(".text", TEXT_ADDR, TEXT_SIZE, .offset = TEXT_OFFSET)

static struct symjet_engine *engine;
static char name[NAME_SIZE];

static void expect_refusal(enum symjet_result result, const char *why)
{
	CHECK(result == SYMJET_TOO_LARGE);
	CHECK_MENTION(symjet_last_error(), why);
}

// Maps the file, which may be a jitdump or, if NULL, the perf map.
static void expect_file(const char *path, const char *answer, const char *problem)
{
	struct symjet_event events[] = {map_event(PID, 1, path), map_event(PID, 0, NULL)};
	uint64_t addr = path && strstr(path, "jit-") ? BASE : events[0].start;
	struct symjet_batch batch = {sizeof batch, 1, &addr, .pid = PID};
	struct symjet_frame frame;
	struct symjet_dso_info info = {.size = sizeof info};
	OK(symjet_update(engine, events, SJ_COUNT(events)));
	OK(symjet_resolve(engine, &batch, &frame));
	OK(name_frame(engine, frame, name));
	CHECK_MENTION(name, answer);
	OK(symjet_dso_info(engine, frame.dso, &info));
	CHECK_MENTION(info.problem, problem);
}

static char *repeat(char byte, size_t count)
{
	char *text = calloc(1, count + 1);
	CHECK(text);
	return memset(text, byte, count);
}

// A pipe on which `head` is followed by `body` until the reader leaves.
static int endless(struct blob head, struct blob body)
{
	int ends[2];
	CHECK(!pipe(ends));
	if (fork()) {
		close(ends[1]);
		return ends[0];
	}
	close(ends[0]);
	for (struct blob next = head; write(ends[1], next.bytes, next.size) >= 0;)
		next = body;
	_exit(0);
}

static const char *endless_lines(const char *line)
{
	static char path[32];
	struct blob lines = {0};
	while (lines.size < 64 * SJ_KIB)
		blob_append(&lines, line, strlen(line));
	snprintf(path, sizeof path, "/proc/self/fd/%d", endless(lines, lines));
	return path;
}

static enum symjet_result add_kallsyms(const char *path)
{
	return symjet_add_kernel(
		engine, &(struct symjet_kernel){sizeof(struct symjet_kernel), .kallsyms = path});
}

// ---- Text ----

static void line_length(void)
{
	expect_refusal(add_kallsyms("/dev/zero"), "line longer than 1 MiB");
	expect_refusal(symjet_add_maps(engine, PID, 0, "/dev/zero"), "line longer than 1 MiB");
	char *line = repeat('x', SJ_MAX_LINE + 1);
	memcpy(line, "1000 T ", 7);
	put_text("kallsyms", line);
	expect_refusal(add_kallsyms("kallsyms"), "kallsyms:1: line longer");
	CHECK(!truncate("kallsyms", SJ_MAX_LINE));
	OK(add_kallsyms("kallsyms"));
	put_text("tmp/perf-5000000.map", "");
	CHECK(!truncate("tmp/perf-5000000.map", HUGE_FILE));
	expect_file(NULL, "(bad-file)", "line longer than 1 MiB");
}

static void maps(void)
{
	expect_refusal(symjet_add_maps(engine, PID, 0, endless_lines("1-2 r-xp 0 0:0 0\n")),
		       "more than 4194304 maps");
}

static void modules(void)
{
	FILE *file = fopen("kallsyms", "w");
	for (unsigned i = 1; i <= UINT16_MAX + 1; i++)
		fprintf(file, "%x000 t f [m%u]\n", i, i);
	CHECK(!fclose(file));
	expect_refusal(add_kallsyms("kallsyms"), "more than 65535 modules");
}

static void listed_symbols(void)
{
	expect_refusal(add_kallsyms(endless_lines("1 T f\n")), "more than 33554432 symbols");
}

static void listed_names(void)
{
	char *line = repeat('x', 4096);
	memcpy(line, "1 T ", 4);
	line[4095] = '\n';
	expect_refusal(add_kallsyms(endless_lines(line)), "2048 MiB of names");
}

// ---- ELF and jitdump ----

static void name_length(void)
{
	const char *longer = repeat('x', SJ_MAX_NAME + 1);
	ELF("within", .symbols = SYMBOLS(FUNC(longer + 1, TEXT_ADDR, 1)));
	ELF("past", .symbols = SYMBOLS(FUNC(longer, TEXT_ADDR, 1)));
	expect_file("/within", "xxx", "");
	expect_file("/past", "(bad-file)", "a name is longer than 1 MiB");
	struct blob dump = {0};
	jitdump_header(&dump, PID, 0);
	jitdump_load(&dump, 1, BASE, 1, longer + 1);
	file_write("jit-1.dump", "w", dump.bytes, dump.size);
	expect_file("/jit-1.dump", "xxx", "");
	jitdump_load(&dump, 1, BASE, 1, longer);
	put_blob("jit-2.dump", dump);
	expect_file("/jit-2.dump", "(bad-file)", "is longer than 1 MiB");
}

static void symbols(void)
{
	ELF("lib", .sections = SECTIONS(TEXT, {".symtab", .type = SHT_SYMTAB, .is_hollow = true,
					       .size = (SJ_MAX_SYMBOLS + 1) * sizeof(Elf64_Sym)}));
	CHECK(!truncate("lib", HUGE_FILE));
	expect_file("/lib", "(bad-file)", "more than 33554432 symbols");
}

// An optional part that is refused costs only its own symbols.
static void expect_embedded(const char *path, struct elf_section section, const char *problem)
{
	section.name = ".gnu_debugdata";
	ELF(path + 1, .sections = SECTIONS(TEXT, section),
	    .dynamic_symbols = SYMBOLS(FUNC("exported", TEXT_ADDR, 1)));
	CHECK(!truncate(path + 1, HUGE_FILE));
	expect_file(path, "exported", problem);
}

static void section_bytes(void)
{
	expect_embedded("/lib", (struct elf_section){.size = SJ_MAX_SECTION_BYTES, .is_hollow = 1},
			"exceeds 2048 MiB");
}

static void patch(struct blob *file, size_t offset, uint64_t value, size_t size)
{
	CHECK(offset + size <= file->size);
	for (size_t i = 0; i < size; i++)
		file->bytes[offset + i] = (uint8_t)(value >> 8 * i);
}

// A count too large for the header is kept in the first section's.
static void sections(void)
{
	struct blob file = elf_build(&(struct elf_file){0});
	patch(&file, offsetof(Elf64_Ehdr, e_shnum), 0, 2);
	patch(&file, offsetof(Elf64_Ehdr, e_shoff), 0x1000, 8);
	patch(&file, 0x1000 + offsetof(Elf64_Shdr, sh_size), 64 * SJ_MAX_SECTIONS, 8);
	put_blob("lib", file);
	CHECK(!truncate("lib", HUGE_FILE));
	expect_file("/lib", "(bad-file)", "more than 1048576 sections");
}

static void segments(void)
{
	struct blob file = elf_build(&(struct elf_file){0});
	patch(&file, offsetof(Elf64_Ehdr, e_phnum), SJ_MAX_SEGMENTS + 1, 2);
	put_blob("lib", file);
	CHECK(!truncate("lib", HUGE_FILE));
	expect_file("/lib", "(bad-file)", "more than 1024 segments");
}

static void declared_inflation(void)
{
	struct blob header = {0}, xz = pack(XZ, (struct blob){0}, 100);
	blob_number(&header, ELFCOMPRESS_ZLIB, 8);
	blob_number(&header, SJ_MAX_INFLATED + 1, 8);
	blob_number(&header, 1, 8);
	expect_embedded("/section",
			(struct elf_section){
				.size = header.size, .flags = SHF_COMPRESSED, .data = header.bytes},
			"exceeds 512 MiB");

	// The block header follows the stream's 12 bytes. After the LZMA2 filter's id and
	// size comes its dictionary, where 40 is 4 GiB.
	size_t size = (size_t)xz.bytes[12] * 4;
	((uint8_t *)memmem(xz.bytes + 13, size, "\x21\x01", 2))[2] = 40;
	patch(&xz, 12 + size, crc32_z(0, xz.bytes + 12, size), 4);
	expect_embedded("/xz", (struct elf_section){.size = xz.size, .data = xz.bytes},
			"more than 256 MiB");

	put_blob("m.ko.gz", pack(GZIP, (struct blob){0}, 100));
	CHECK(!truncate("m.ko.gz", HUGE_FILE));
	expect_file("/m.ko.gz", "(bad-file)", "larger than 512 MiB");
}

static void inflated_size(void)
{
	struct blob frame = pack(ZSTD, (struct blob){0}, SJ_MIB), bomb = {0};
	for (size_t i = 0; i < 8192; i++)
		blob_append(&bomb, frame.bytes, frame.size);
	put_blob("m.ko.zst", bomb);
	expect_file("/m.ko.zst", "(bad-file)", "inflates to more than 512 MiB");
}

// Each level names the one before it twice.
static void demangled_size(void)
{
	char mangled[1024] = "_Z1fI1pIiiE", *end = mangled + strlen(mangled);
	for (const char *level = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *level; level++)
		end += sprintf(end, "S0_IS%c_S%c_E", *level, *level);
	sprintf(end, "Evv");
	ELF("past", .symbols = SYMBOLS(FUNC(mangled, TEXT_ADDR, 1)));
	expect_file("/past", "_Z1fI1p", "");
	sprintf(strstr(mangled, "S0_IS9_"), "Evv");
	ELF("within", .symbols = SYMBOLS(FUNC(mangled, TEXT_ADDR, 1)));
	expect_file("/within", SJ_HAVE_LIBIBERTY ? "f<p<int, int>, p<p<int" : "_Z1f", "");
}

// ---- Recordings and the engine ----

static enum symjet_result note_depth(void *depth, const struct symjet_samples *samples,
				     unsigned slot, unsigned worker)
{
	(void)slot;
	(void)worker;
	if (samples->count)
		*(uint32_t *)depth = samples->at->depth;
	return SYMJET_OK;
}

static enum symjet_result replay(int fd, size_t reorder_limit, uint32_t *depth)
{
	struct symjet_recording *recording;
	struct symjet_recording_options options = {sizeof options, .fd = fd,
						   .reorder_limit = reorder_limit};
	struct symjet_replay stages = {sizeof stages, depth, note_depth, .threads = 1};
	SJ_TRY(symjet_recording_open(engine, &options, &recording));
	return symjet_recording_replay(recording, &stages);
}

// A record's size has 16 bits, and there is no other limit.
static void chain_depth(void)
{
	static uint64_t chain[8184 + 1];
	struct perf_writer writer = {0};
	uint32_t depth = 0;
	for (size_t i = 0; i + 1 < SJ_COUNT(chain); i++)
		chain[i] = BASE + i;
	perf_sample(&writer, (struct perf_sample){.pid = PID, .chain = chain});
	perf_write("perf.data", &writer);
	OK(replay(open("perf.data", O_RDONLY), 0, &depth));
	CHECK(depth == SJ_COUNT(chain) - 1);
}

static enum symjet_result replay_endlessly(struct perf_writer *body, size_t reorder_limit)
{
	struct blob head = perf_build(&(struct perf_writer){.is_pipe = true});
	return replay(endless(head, body->records), reorder_limit, &(uint32_t){0});
}

static enum symjet_result replay_without_rounds(size_t reorder_limit)
{
	struct perf_writer writer = {0};
	for (int i = 0; i < 1000; i++)
		perf_sample(&writer, (struct perf_sample){.pid = PID, .ip = BASE});
	return replay_endlessly(&writer, reorder_limit);
}

static void reorder_buffer(void)
{
	expect_refusal(replay_without_rounds(16 * SJ_MIB), "more than 16 MiB of records wait");
}

static void default_reorder_buffer(void)
{
	expect_refusal(replay_without_rounds(0), "more than 2048 MiB of records wait");
}

static void events(void)
{
	enum {
		ATTR = 64
	};
	struct perf_writer writer = {0};
	for (int i = 0; i < 1000; i++)
		perf_record(&writer, ATTR, 0, NULL, 64);
	expect_refusal(replay_endlessly(&writer, 0), "more than 65536 events");
}

static void event_ids(void)
{
	enum {
		TABLE_OFFSET_AT = 24,
		ATTR_SIZE = 128
	};
	struct blob file = perf_build(&(struct perf_writer){0});
	size_t table = file.bytes[TABLE_OFFSET_AT] | (size_t)file.bytes[TABLE_OFFSET_AT + 1] << 8;
	patch(&file, table + ATTR_SIZE + 8, 8 * (SJ_MAX_EVENT_IDS + 1), 8);
	put_blob("perf.data", file);
	CHECK(!truncate("perf.data", HUGE_FILE));
	expect_refusal(replay(open("perf.data", O_RDONLY), 0, NULL),
		       "more than 16777216 event ids");
}

static void idle_dsos(void)
{
	struct symjet_stats stats = {.size = sizeof stats};
	struct symjet_dso_info info = {.size = sizeof info};
	for (uint32_t i = 0, dso; i <= SJ_MAX_IDLE_DSOS; i++) {
		OK(symjet_dso_open(engine, NULL,
				   &(struct symjet_build_id){2, {(uint8_t)i, (uint8_t)(i >> 8)}},
				   &dso));
		symjet_dso_close(engine, dso);
	}
	OK(symjet_retire(engine, 1));
	OK(symjet_engine_stats(engine, &stats));
	CHECK(stats.dsos == SJ_MAX_IDLE_DSOS);
	CHECK(symjet_dso_info(engine, 1, &info) == SYMJET_NOT_FOUND);
}

static void threads(void)
{
	struct symjet_options options = {sizeof options, .threads = SJ_MAX_THREADS + 1};
	CHECK(symjet_engine_create(&options, &engine) == SYMJET_INVALID);
	CHECK_MENTION(symjet_last_error(), "more than 1024 threads");
}

struct limit {
	const char *name;
	void (*pass)(void);
	size_t memory_mib;
};

static _Noreturn void run_capped(const struct limit *limit)
{
	// A sanitizer reserves terabytes of addresses.
	rlim_t bytes = limit->memory_mib * SJ_MIB, seconds = 20;
	CHECK(SANITIZED || !setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}));
	CHECK(SANITIZED || !setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds}));
	OK(symjet_engine_create(
		&(struct symjet_options){sizeof(struct symjet_options), ".", .threads = 1},
		&engine));
	limit->pass();
	// The cases free nothing, and only exit() writes coverage counts.
	(SANITIZED ? _exit : exit)(0);
}

int main(int argc, char **argv)
{
	// clang-format off
#define LIMIT(pass, memory_mib) {#pass, pass, memory_mib}
	// clang-format on
	static const struct limit limits[] = {
		LIMIT(line_length, 128),
		LIMIT(maps, 512),
		LIMIT(modules, 128),
		LIMIT(name_length, 128),
		LIMIT(symbols, 128),
		LIMIT(section_bytes, 128),
		LIMIT(sections, 128),
		LIMIT(segments, 128),
		LIMIT(declared_inflation, 128),
		LIMIT(inflated_size, 1024),
		LIMIT(demangled_size, 128),
		LIMIT(chain_depth, 128),
		LIMIT(reorder_buffer, 128),
		LIMIT(events, 128),
		LIMIT(event_ids, 256),
		LIMIT(idle_dsos, 128),
		LIMIT(threads, 128),
		LIMIT(listed_symbols, 2048),
		LIMIT(listed_names, 3072),
		LIMIT(default_reorder_buffer, 4096),
	};
	bool all = argc > 1 && !strcmp(argv[1], "all"), failed = false;
	for (const struct limit *limit = limits; limit < limits + SJ_COUNT(limits); limit++) {
		if (limit->memory_mib > 1024 && !all)
			continue;
		now_trying("%s", limit->name);
		scratch_enter();
		fflush(stdout);
		pid_t child = fork();
		if (!child)
			run_capped(limit);
		int status;
		struct rusage usage;
		CHECK(wait4(child, &status, 0, &usage) == child);
		printf("%-24s %-6s %6ld ms %5ld MiB\n", limit->name, status ? "FAILED" : "ok",
		       (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
			       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000,
		       usage.ru_maxrss / 1024);
		failed |= status != 0;
		scratch_leave();
	}
	return failed;
}
