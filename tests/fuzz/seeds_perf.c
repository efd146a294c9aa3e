// Recordings and jitdump files.
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/elf_files.h"
#include "fuzz/seeds.h"
#include "support/jitdump_writer.h"
#include "support/saved_stacks.h"

#define BUILD_ID "0123456789abcdef0123456789abcdef01234567"

static void add_kernel(struct perf_writer *writer)
{
	perf_kernel(writer, "_text", KERNEL_TEXT);
	perf_map(writer, (struct perf_map){.pid = UINT32_MAX,
					   .mode = PERF_RECORD_MISC_KERNEL,
					   .start = 0xffffffffc0000000,
					   .length = 0x1000,
					   .path = "/lib/modules/6.1/xfs.ko.xz",
					   .is_old = true});
	struct perf_ksymbol bpf = {.start = 0xffffffffc0002000, .length = 64, .name = "bpf_prog_1"};
	perf_ksymbol(writer, bpf);
	perf_sample(writer, (struct perf_sample){.pid = 7,
						 .mode = PERF_RECORD_MISC_KERNEL,
						 .chain = CHAIN(PERF_CONTEXT_KERNEL, bpf.start,
								0xffffffffc0000010, KERNEL_TEXT,
								PERF_CONTEXT_USER, 0x1010)});
	bpf.is_removed = true;
	perf_ksymbol(writer, bpf);
	perf_build_id(writer, "[kernel.kallsyms]", BUILD_ID, false);
}

static void add_processes(struct perf_writer *writer)
{
	static const char *const paths[] = {"/a.so", "//anon", "[vdso]", "/jit-7.dump"};
	perf_comm(writer, (struct perf_task){.pid = 7, .comm = "parent", .is_exec = true});
	for (uint64_t i = 0; i < 4; i++)
		perf_map(writer, (struct perf_map){.pid = 7,
						   .start = 0x1000 * (i + 1),
						   .length = 0x1000,
						   .path = paths[i],
						   .build_id = i ? NULL : BUILD_ID});
	perf_build_id(writer, "/a.so", "0123456789abcdef", true);
	perf_fork(writer, (struct perf_task){.pid = 8, .parent = 7});
	perf_fork(writer, (struct perf_task){.pid = 8, .tid = 9});
	perf_round(writer);
	for (uint32_t i = 0; i < 3; i++)
		perf_sample(writer,
			    (struct perf_sample){.pid = 8,
						 .event = i % (uint32_t)perf_type_count(writer),
						 .time = i == 2 ? PERF_TICK * 14 : 0,
						 .chain = CHAIN(0x1010 + i, 0x2010, 0x3800)});
	perf_exit(writer, (struct perf_task){.pid = 8});
	perf_round(writer);
}

static void seed_recording(const char *name, struct perf_writer writer)
{
	add_processes(&writer);
	add_kernel(&writer);
	perf_lost(&writer, 1, 2);
	if (!writer.compression)
		perf_payload(&writer, writer.is_pipe ? PERF_TRACING_DATA : PERF_AUXTRACE, 16);
	seed("perf_data", name, perf_build(&writer));
}

#define RECORDING(name, ...) seed_recording(name, (struct perf_writer){__VA_ARGS__})

static void write_recordings(void)
{
	const uint64_t with_id = PERF_USUAL_FIELDS | PERF_SAMPLE_IDENTIFIER;
	const struct perf_type cycles = {.name = "cycles", .fields = with_id, .is_monotonic = true},
			       group = {.name = "group",
					.fields = with_id | PERF_SAMPLE_READ | PERF_SAMPLE_ADDR,
					.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID};
	RECORDING("file", .host_name = "host", .release = "6.1", .events = {cycles, group});
	RECORDING("pipe", .is_pipe = true, .release = "6.1", .events = {cycles, group});
	RECORDING("plain-pipe", .is_pipe = true);
	RECORDING("big-endian", .is_big_endian = true, .host_name = "host");
	RECORDING("killed", .is_killed = true, .attr_size = 64);
	RECORDING("untimed", .is_pipe = true,
		  .events = {{.fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID,
			      .fixed_period = 7,
			      .without_trailer = true}});
	RECORDING("compressed", .compression = PERF_COMPRESSED);
	RECORDING("compressed-pipe", .is_pipe = true, .compression = PERF_COMPRESSED2);
}

// The target has a library for each machine, named by its number.
static void seed_saved_stacks(const char *name, uint16_t machine, uint32_t size,
			      struct perf_writer writer)
{
	char path[16];
	snprintf(path, sizeof path, "/%u.so", machine);
	saved_set_up(&writer, machine, size);
	add_kernel(&writer);
	perf_comm(&writer, (struct perf_task){.pid = 7, .comm = "new", .is_exec = true});
	saved_map_library(&writer, 7, path);
	for (uint16_t i = 0; i < 3; i++) {
		saved_sample(&writer, machine,
			     (struct perf_sample){7, .mode = i < 2 ? PERF_RECORD_MISC_KERNEL : 0,
						  .chain = CHAIN(PERF_CONTEXT_KERNEL, KERNEL_TEXT,
								 PERF_CONTEXT_USER, SAVED_LEAF),
						  .raw = CHAIN(1), .calls = CHAIN(SAVED_MID)},
			     SAVED_LEAF, CHAIN(SAVED_MID + 1, SAVED_START + 1));
		perf_map(&writer,
			 (struct perf_map){7, .start = 0x1000, .length = 0x1000, .path = "[vdso]"});
	}
	seed("perf_data", name, perf_build(&writer));
}

// Whatever fields the first event type has, the samples fill.
static void seed_mode(const char *name, struct perf_type type)
{
	type.fields |= PERF_USUAL_FIELDS | PERF_SAMPLE_IDENTIFIER;
	struct perf_writer writer = {.is_pipe = true, .arch = "aarch64", .events = {type, type}};
	saved_map_library(&writer, 7, "/183.so");
	for (uint32_t i = 0; i < 3; i++)
		saved_sample(
			&writer, EM_AARCH64,
			(struct perf_sample){
				7, 7 + i / 2, .ip = SAVED_LEAF + 4, .count = i, .member_count = 9,
				.chain = CHAIN(PERF_CONTEXT_USER, SAVED_LEAF, PERF_DEFERRED, 5),
				.raw = CHAIN(0x700000007, 100, 2, PERF_CONTEXT_USER, SAVED_MID, 1),
				.calls = CHAIN(SAVED_MID, SAVED_START)},
			SAVED_LEAF, CHAIN(SAVED_MID + 4));
	perf_deferred(&writer, 5, (struct perf_sample){7, .chain = CHAIN(SAVED_LEAF, SAVED_MID)});
	perf_exit(&writer, (struct perf_task){.pid = 7});
	perf_lost_total(&writer, 3, false);
	seed("perf_data", name, perf_build(&writer));
}

#define MODE(name, ...) seed_mode(name, (struct perf_type){name, __VA_ARGS__})

// The target cuts it into files at the mark.
static void seed_directory(const char *name, struct perf_writer writer)
{
	struct blob whole = {0};
	for (int part = 0; part < 3; part++) {
		writer.has_parts = !part;
		(part ? add_processes : add_kernel)(&writer);
		perf_compress_pending(&writer);
		if (part) {
			blob_append(&whole, NEXT_FILE, sizeof NEXT_FILE - 1);
			blob_append(&whole, writer.records.bytes, writer.records.size);
		}
		struct blob file = perf_build(&writer);
		blob_append(&whole, file.bytes, part ? 0 : file.size);
		free(file.bytes);
	}
	seed("perf_data", name, whole);
}

static void write_modes(void)
{
	const struct perf_type with_extras = {.fields = PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK,
					      .is_precise = true};
	seed_saved_stacks("dwarf", EM_X86_64, 32, (struct perf_writer){.events = {with_extras}});
	seed_saved_stacks("dwarf-in-file", EM_X86_64, 2048, (struct perf_writer){.is_pipe = true});
	seed_saved_stacks("dwarf-i386", EM_386, 16,
			  (struct perf_writer){.compression = PERF_COMPRESSED});
	seed_saved_stacks("dwarf-aarch64", EM_AARCH64, 32,
			  (struct perf_writer){.is_big_endian = true});
	MODE("link", .fields = PERF_SAMPLE_REGS_USER, .user_registers = 1 << 30);
	MODE("lbr", .fields = PERF_SAMPLE_BRANCH_STACK,
	     .branch_format = PERF_SAMPLE_BRANCH_CALL_STACK, .is_precise = true);
	MODE("deferred", .defers = true);
	MODE("offcpu-time", .fields = PERF_SAMPLE_RAW, .is_bpf_output = true);
	MODE("inherited", .fields = PERF_SAMPLE_READ,
	     .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_LOST,
	     .is_inherited = true);
	seed_directory("directory", (struct perf_writer){.option = "--tail-synthesize"});
	seed_directory("compressed-directory",
		       (struct perf_writer){.compression = PERF_COMPRESSED});
}

static void seed_jitdump(const char *name, bool big_endian, uint64_t flags, bool with_moves)
{
	struct blob dump = {.big_endian = big_endian};
	jitdump_header(&dump, 7, flags);
	jitdump_load(&dump, 10, 0x1000, 16, "first");
	jitdump_other(&dump, JITDUMP_DEBUG_INFO, 15, 8);
	jitdump_load(&dump, 20, 0x1008, 16, "_ZN1a6secondEv");
	if (with_moves) {
		jitdump_move(&dump, 30, 0x1008, 0x1010, 16);
		jitdump_move(&dump, 40, 0x3000, 0x1000, 4);
	}
	jitdump_load(&dump, 35, 0x1000, 8, "first");
	jitdump_other(&dump, JITDUMP_CLOSE, 50, 0);
	seed("jitdump", name, dump);
}

static void seed_jitdump_lines(const char *name, bool is_v8)
{
	struct blob dump = {0};
	if (is_v8)
		jitdump_v8_header(&dump, 7, EM_X86_64);
	else
		jitdump_header(&dump, 7, 0);
	JITDUMP_LINES(&dump, 0x1000, {0x40, 1, 2, "a.js"}, {0x48, 3, 4, "\xff"}, {0x4f, 5, 6, "b"});
	JITDUMP_LINES(&dump, 0x2000, {0, 7, 8, "c.js"});
	jitdump_load(&dump, 10, 0x1000, 16, "JS:*first");
	jitdump_load(&dump, 20, 0x2000, 16, "JS:^second");
	jitdump_move(&dump, 30, 0x1000, 0x3000, 16);
	seed("jitdump", name, dump);
}

void write_perf_seeds(void)
{
	write_recordings();
	write_modes();
	seed_jitdump("loads", false, 0, false);
	seed_jitdump("moves", false, 0, true);
	seed_jitdump("big-endian-cycles", true, JITDUMP_ARCH_TIMESTAMP, true);
	seed_jitdump_lines("lines", false);
	seed_jitdump_lines("v8-lines", true);
}
