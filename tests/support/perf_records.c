// The records of a recording. perf_writer.c puts the container around them.
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "support/perf_writer.h"
#include "support/require.h"
#include "symjet.h"

enum {
	BUILD_ID_RECORD = 67,
	FINISHED_ROUND = 68,
	ID_ROOM = 20,
	ID_HAS_LENGTH = 1 << 15,
	FILTERED = 1 << 15,
	DEFERRED_RECORD = 22,
	BRANCH_INDEX = 1 << 17,
	BRANCH_COUNTERS = 1 << 19,
};

static struct blob begin(const struct perf_writer *writer)
{
	return (struct blob){.big_endian = writer->is_big_endian};
}

static uint64_t stamp(struct perf_writer *writer, uint64_t time)
{
	if (time == PERF_TIME_ZERO)
		return 0;
	time = time ? time : writer->time + PERF_TICK;
	writer->time = time > writer->time ? time : writer->time;
	return time;
}

void perf_record(struct perf_writer *writer, uint32_t type, uint16_t misc, const void *body,
		 size_t size)
{
	// perf compresses what the kernel wrote, and none of its own records.
	bool is_compressed = writer->compression && type < 64;
	if (!is_compressed)
		perf_compress_pending(writer);
	struct blob *out = is_compressed ? &writer->uncompressed : &writer->records;
	out->big_endian = writer->is_big_endian;
	perf_frame(out, type, misc, body, size);
}

static void end(struct perf_writer *writer, uint32_t type, uint16_t misc, struct blob *body)
{
	perf_record(writer, type, misc, body->bytes, body->size);
	free(body->bytes);
}

static void word_if(struct blob *body, uint64_t wanted, uint64_t value)
{
	if (wanted)
		blob_number(body, value, 8);
}

static void pair_if(struct blob *body, uint64_t wanted, uint32_t first, uint32_t second)
{
	if (!wanted)
		return;
	blob_number(body, first, 4);
	blob_number(body, second, 4);
}

// The fields that samples and trailers share, from the task to the CPU.
static void put_origin(struct blob *body, uint64_t fields, const struct perf_sample *origin)
{
	pair_if(body, fields & PERF_SAMPLE_TID, origin->pid,
		origin->tid ? origin->tid : origin->pid);
	word_if(body, fields & PERF_SAMPLE_TIME, origin->time);
	word_if(body, fields & PERF_SAMPLE_ADDR, origin->has_no_data_addr ? 0 : 0xda7a);
	word_if(body, fields & PERF_SAMPLE_ID, PERF_EVENT_ID(origin->event));
	word_if(body, fields & PERF_SAMPLE_STREAM_ID, 0x57);
	pair_if(body, fields & PERF_SAMPLE_CPU, origin->cpu, 0);
}

static void end_with_trailer(struct perf_writer *writer, uint32_t type, uint16_t misc,
			     struct blob *body, struct perf_sample origin)
{
	uint64_t fields = writer->events[origin.event].without_trailer
				  ? 0
				  : perf_type_fields(writer, origin.event);
	origin.time = stamp(writer, origin.time);
	blob_align(body, 8);
	put_origin(body, fields & ~(uint64_t)PERF_SAMPLE_ADDR, &origin);
	word_if(body, fields & PERF_SAMPLE_IDENTIFIER, PERF_EVENT_ID(origin.event));
	end(writer, type, misc, body);
}

static void put_counters(struct blob *body, const struct perf_sample *sample, uint64_t format)
{
	uint64_t counters = format & PERF_FORMAT_GROUP ? 2 : 1;
	word_if(body, format & PERF_FORMAT_GROUP, counters);
	word_if(body, !(format & PERF_FORMAT_GROUP), sample->count);
	word_if(body, format & PERF_FORMAT_TOTAL_TIME_ENABLED, 2000);
	word_if(body, format & PERF_FORMAT_TOTAL_TIME_RUNNING, 3000);
	for (uint64_t i = 0; i < counters; i++) {
		word_if(body, format & PERF_FORMAT_GROUP, i ? sample->member_count : sample->count);
		word_if(body, format & PERF_FORMAT_ID, PERF_EVENT_ID(sample->event + i));
		word_if(body, format & PERF_FORMAT_LOST, 0);
	}
}

static size_t length_of(const uint64_t *list)
{
	size_t length = 0;
	while (list && list[length])
		length++;
	return length;
}

static void put_list(struct blob *body, const uint64_t *list, size_t width)
{
	for (size_t i = 0; i < length_of(list); i++)
		blob_number(body, list[i], width);
}

static void put_branches(struct blob *body, const uint64_t *calls, uint64_t format)
{
	blob_number(body, length_of(calls), 8);
	word_if(body, format & BRANCH_INDEX, 31);
	for (size_t i = 0; i < length_of(calls); i++) {
		blob_number(body, calls[i], 8);
		blob_number(body, 0x70, 8); // where to
		blob_number(body, 2, 8);    // flags
	}
	blob_append(body, NULL, format & BRANCH_COUNTERS ? 8 * length_of(calls) : 0);
}

// What the kernel could not copy is left as it was in its buffer: here, more of the last word.
static void put_stack(struct blob *body, const struct perf_sample *sample, size_t room)
{
	size_t width = sample->abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8,
	       words = length_of(sample->stack);
	room = sample->abi ? room : 0;
	blob_number(body, room, 8);
	for (size_t i = 0; i < room / width; i++)
		blob_number(body, words ? sample->stack[i < words ? i : words - 1] : 0, width);
	word_if(body, room, words * width < room ? words * width : room);
}

static void put_extras(struct blob *body, const struct perf_sample *sample,
		       const struct perf_type *type)
{
	if (type->fields & PERF_SAMPLE_RAW) {
		blob_number(body, 8 * length_of(sample->raw) + 4, 4);
		put_list(body, sample->raw, 8);
		blob_append(body, NULL, 4);
	}
	if (type->fields & PERF_SAMPLE_BRANCH_STACK)
		put_branches(body, sample->calls, type->branch_format);
	word_if(body, type->fields & PERF_SAMPLE_REGS_USER, sample->abi);
	for (unsigned i = 0; sample->abi && i < 64; i++)
		if (type->user_registers >> i & 1)
			blob_number(body, sample->registers[i], 8);
	if (type->fields & PERF_SAMPLE_STACK_USER)
		put_stack(body, sample, type->stack_size);
	word_if(body, type->fields & PERF_SAMPLE_WEIGHT, 100);
	word_if(body, type->fields & PERF_SAMPLE_DATA_SRC, 0x5080021);
}

void perf_sample(struct perf_writer *writer, struct perf_sample sample)
{
	struct blob body = begin(writer);
	uint64_t fields = perf_type_fields(writer, sample.event);
	size_t depth = 0;
	for (; sample.chain && sample.chain[depth]; depth++)
		if (!sample.ip && sample.chain[depth] < PERF_CONTEXT_MAX)
			sample.ip = sample.chain[depth];
	sample.time = stamp(writer, sample.time);
	word_if(&body, fields & PERF_SAMPLE_IDENTIFIER, PERF_EVENT_ID(sample.event));
	word_if(&body, fields & PERF_SAMPLE_IP, sample.ip);
	put_origin(&body, fields, &sample);
	word_if(&body, fields & PERF_SAMPLE_PERIOD, sample.period ? sample.period : 1);
	if (fields & PERF_SAMPLE_READ)
		put_counters(&body, &sample, writer->events[sample.event].read_format);
	word_if(&body, fields & PERF_SAMPLE_CALLCHAIN, depth);
	for (size_t i = 0; i < depth; i++)
		word_if(&body, fields & PERF_SAMPLE_CALLCHAIN, sample.chain[i]);
	put_extras(&body, &sample, &writer->events[sample.event]);
	end(writer, PERF_RECORD_SAMPLE, sample.mode ? sample.mode : PERF_RECORD_MISC_USER, &body);
}

static struct symjet_build_id parse_id(const char *hex)
{
	struct symjet_build_id parsed, padded = {0};
	REQUIRE(symjet_build_id_parse(hex, strlen(hex), &parsed) && parsed.length <= ID_ROOM);
	memcpy(padded.bytes, parsed.bytes, padded.length = parsed.length);
	return padded;
}

static void put_file_identity(struct blob *body, const struct perf_map *map)
{
	if (map->build_id) {
		struct symjet_build_id id = parse_id(map->build_id);
		blob_append(body, (uint8_t[4]){(uint8_t)id.length}, 4);
		blob_append(body, id.bytes, ID_ROOM);
	} else {
		pair_if(body, true, major(map->device), minor(map->device));
		blob_number(body, map->inode, 8);
		blob_number(body, map->generation, 8);
	}
	pair_if(body, true, PROT_READ | (map->is_data ? PROT_WRITE : PROT_EXEC), MAP_PRIVATE);
}

void perf_map(struct perf_writer *writer, struct perf_map map)
{
	struct blob body = begin(writer);
	pair_if(&body, true, map.pid, map.tid ? map.tid : map.pid);
	blob_number(&body, map.start, 8);
	blob_number(&body, map.length, 8);
	blob_number(&body, map.pgoff, 8);
	if (!map.is_old)
		put_file_identity(&body, &map);
	blob_string(&body, map.path);
	unsigned misc = (map.mode ? map.mode : PERF_RECORD_MISC_USER) |
			(map.is_data ? PERF_RECORD_MISC_MMAP_DATA : 0) |
			(map.build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	end_with_trailer(
		writer, map.is_old ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2, (uint16_t)misc, &body,
		(struct perf_sample){.pid = map.pid, .event = map.event, .time = map.time});
}

void perf_kernel(struct perf_writer *writer, const char *reference, uint64_t addr)
{
	char name[64];
	snprintf(name, sizeof name, "[kernel.kallsyms]%s", reference);
	perf_map(writer, (struct perf_map){.pid = UINT32_MAX,
					   .mode = PERF_RECORD_MISC_KERNEL,
					   .time = PERF_TIME_ZERO,
					   .start = addr,
					   .length = 0x1000,
					   .pgoff = addr,
					   .path = name,
					   .is_old = true});
}

static struct perf_sample origin_of(const struct perf_task *task)
{
	return (struct perf_sample){
		.pid = task->pid, .tid = task->tid ? task->tid : task->pid, .time = task->time};
}

void perf_comm(struct perf_writer *writer, struct perf_task task)
{
	struct blob body = begin(writer);
	pair_if(&body, true, task.pid, origin_of(&task).tid);
	blob_string(&body, task.comm);
	end_with_trailer(writer, PERF_RECORD_COMM, task.is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
			 &body, origin_of(&task));
}

static void put_task(struct perf_writer *writer, uint32_t type, const struct perf_task *task)
{
	struct blob body = begin(writer);
	uint32_t parent = task->parent ? task->parent : task->pid;
	pair_if(&body, true, task->pid, parent);
	pair_if(&body, true, origin_of(task).tid, parent);
	blob_number(&body, writer->time, 8);
	end_with_trailer(writer, type, task->is_synthesized ? PERF_RECORD_MISC_FORK_EXEC : 0, &body,
			 origin_of(task));
}

void perf_fork(struct perf_writer *writer, struct perf_task task)
{
	put_task(writer, PERF_RECORD_FORK, &task);
}

void perf_exit(struct perf_writer *writer, struct perf_task task)
{
	put_task(writer, PERF_RECORD_EXIT, &task);
}

void perf_ksymbol(struct perf_writer *writer, struct perf_ksymbol symbol)
{
	struct blob body = begin(writer);
	blob_number(&body, symbol.start, 8);
	blob_number(&body, symbol.length, 4);
	blob_number(&body, PERF_RECORD_KSYMBOL_TYPE_BPF, 2);
	blob_number(&body, symbol.is_removed ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0, 2);
	blob_string(&body, symbol.name ? symbol.name : "");
	end_with_trailer(writer, PERF_RECORD_KSYMBOL, 0, &body,
			 (struct perf_sample){.time = symbol.time});
}

void perf_lost(struct perf_writer *writer, uint64_t records, uint64_t samples)
{
	if (records) {
		struct blob body = begin(writer);
		blob_number(&body, PERF_EVENT_ID(0), 8);
		blob_number(&body, records, 8);
		end_with_trailer(writer, PERF_RECORD_LOST, 0, &body, (struct perf_sample){0});
	}
	if (samples) {
		struct blob body = begin(writer);
		blob_number(&body, samples, 8);
		end_with_trailer(writer, PERF_RECORD_LOST_SAMPLES, 0, &body,
				 (struct perf_sample){0});
	}
}

void perf_lost_total(struct perf_writer *writer, uint64_t count, bool is_filtered)
{
	struct blob body = begin(writer);
	blob_number(&body, count, 8);
	end_with_trailer(writer, PERF_RECORD_LOST_SAMPLES, is_filtered ? FILTERED : 0, &body,
			 (struct perf_sample){.time = PERF_TIME_ZERO});
}

void perf_deferred(struct perf_writer *writer, uint64_t cookie, struct perf_sample sample)
{
	struct blob body = begin(writer);
	blob_number(&body, cookie, 8);
	blob_number(&body, length_of(sample.chain), 8);
	put_list(&body, sample.chain, 8);
	end_with_trailer(writer, DEFERRED_RECORD, PERF_RECORD_MISC_USER, &body, sample);
}

void perf_round(struct perf_writer *writer)
{
	perf_record(writer, FINISHED_ROUND, 0, NULL, 0);
}

void perf_payload(struct perf_writer *writer, uint32_t type, size_t size)
{
	struct blob body = begin(writer);
	blob_number(&body, size, type == PERF_AUXTRACE ? 8 : 4);
	blob_append(&body, NULL, type == PERF_AUXTRACE ? 32 : 4);
	end(writer, type, 0, &body);
	blob_append(&writer->records, NULL, size); // as a header, zeros have an impossible size
}

void perf_build_id(struct perf_writer *writer, const char *path, const char *hex, bool is_padded)
{
	struct blob body = begin(writer);
	struct symjet_build_id id = parse_id(hex);
	blob_number(&body, UINT32_MAX, 4);
	blob_append(&body, id.bytes, ID_ROOM);
	blob_append(&body, (uint8_t[4]){is_padded ? 0 : (uint8_t)id.length}, 4);
	blob_string(&body, path);
	blob_align(&body, 8);
	bool in_kernel = strstr(path, "[kernel") || strstr(path, ".ko");
	unsigned misc = (in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
			(is_padded ? 0 : ID_HAS_LENGTH);
	writer->build_ids.big_endian = writer->is_big_endian;
	perf_frame(&writer->build_ids, writer->is_pipe ? BUILD_ID_RECORD : 0, (uint16_t)misc,
		   body.bytes, body.size);
	free(body.bytes);
}
