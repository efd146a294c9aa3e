// The container of a recording: framing, compression, event types and features.
#include "support/perf_writer.h"

#include <time.h>
#include <zstd.h>

#include "support/files.h"
#include "support/require.h"

enum {
	PIPE_HEADER = 16,
	FILE_HEADER = 104,
	SECTION = 16,
	ATTR_RECORD = 64,
	FEATURE_RECORD = 80,
	BRANCH_FORMAT_AT = 72,
	LONGEST_PIECE = 60000,
};

enum feature {
	BUILD_IDS = 2,
	HOST_NAME = 3,
	RELEASE = 4,
	VERSION = 5,
	ARCH = 6,
	COMMAND = 11,
	TYPE_NAMES = 12,
	DIRECTORY = 24,
	COMPRESSION = 27,
	CLOCK_DATA = 29,
	FEATURE_LIMIT,
};

// Bits of an attr's flags.
enum {
	INHERIT = 1,
	EXCLUDE_KERNEL = 5,
	USES_FREQUENCY = 10,
	PRECISE = 16,
	SAMPLE_ID_ALL = 18,
	USE_CLOCK_ID = 25,
	DEFER_CALLCHAIN = 38,
};

size_t perf_type_count(const struct perf_writer *writer)
{
	size_t count = 1;
	while (count < PERF_MAX_EVENT_TYPES && writer->events[count].name)
		count++;
	return count;
}

uint64_t perf_type_fields(const struct perf_writer *writer, size_t event)
{
	return writer->events[event].fields ? writer->events[event].fields : PERF_USUAL_FIELDS;
}

void perf_frame(struct blob *out, uint32_t type, uint16_t misc, const void *body, size_t size)
{
	REQUIRE(size + 8 <= UINT16_MAX);
	blob_number(out, type, 4);
	blob_number(out, misc, 2);
	blob_number(out, size + 8, 2);
	blob_append(out, body, size);
}

void perf_compress_pending(struct perf_writer *writer)
{
	struct blob *plain = &writer->uncompressed;
	size_t piece = writer->piece ? writer->piece : 100;
	REQUIRE(piece <= LONGEST_PIECE);
	for (size_t at = 0; at < plain->size; at += piece) {
		uint8_t packed[ZSTD_COMPRESSBOUND(LONGEST_PIECE)];
		size_t left = plain->size - at;
		ZSTD_inBuffer input = {plain->bytes + at, left < piece ? left : piece, 0};
		ZSTD_outBuffer output = {packed, sizeof packed, 0};
		REQUIRE(writer->zstd || (writer->zstd = ZSTD_createCCtx()));
		REQUIRE(!ZSTD_compressStream2(writer->zstd, &output, &input, ZSTD_e_flush));
		struct blob body = {.big_endian = writer->is_big_endian};
		if (writer->compression == PERF_COMPRESSED2)
			blob_number(&body, output.pos, 8);
		blob_append(&body, packed, output.pos);
		blob_align(&body, writer->compression == PERF_COMPRESSED2 ? 8 : 1);
		writer->records.big_endian = writer->is_big_endian;
		perf_frame(&writer->records, writer->compression, 0, body.bytes, body.size);
		free(body.bytes);
	}
	plain->size = 0;
}

static uint32_t attr_size(const struct perf_writer *writer)
{
	return writer->attr_size ? writer->attr_size : 128;
}

// Big-endian compilers fill bit-fields from the most significant bit.
static uint64_t flag_if(const struct blob *out, bool wanted, unsigned bit)
{
	return (uint64_t)wanted << (out->big_endian ? 63 - bit : bit);
}

static uint32_t clock_of(const struct perf_type *type)
{
	return type->is_monotonic ? CLOCK_MONOTONIC : (uint32_t)type->clock_id;
}

static void put_attr(struct blob *out, const struct perf_writer *writer, size_t number)
{
	const struct perf_type *type = &writer->events[number];
	size_t start = out->size;
	blob_number(out, PERF_TYPE_SOFTWARE, 4);
	blob_number(out, attr_size(writer), 4);
	blob_number(out, type->is_bpf_output ? PERF_COUNT_SW_BPF_OUTPUT : PERF_COUNT_SW_CPU_CLOCK,
		    8);
	blob_number(out, type->fixed_period ? type->fixed_period : 4000, 8);
	blob_number(out, perf_type_fields(writer, number), 8);
	blob_number(out, type->read_format, 8);
	blob_number(out,
		    flag_if(out, type->is_user_only, EXCLUDE_KERNEL) |
			    flag_if(out, type->is_inherited, INHERIT) |
			    flag_if(out, type->is_precise, PRECISE) |
			    flag_if(out, type->defers, DEFER_CALLCHAIN) |
			    flag_if(out, !type->fixed_period, USES_FREQUENCY) |
			    flag_if(out, !type->without_trailer, SAMPLE_ID_ALL) |
			    flag_if(out, clock_of(type), USE_CLOCK_ID),
		    8);
	if (clock_of(type) || type->branch_format || type->user_registers || type->stack_size) {
		blob_append(out, NULL, start + BRANCH_FORMAT_AT - out->size);
		blob_number(out, type->branch_format, 8);
		blob_number(out, type->user_registers, 8);
		blob_number(out, type->stack_size, 4);
		blob_number(out, clock_of(type), 4);
		REQUIRE(out->size <= start + attr_size(writer));
	}
	blob_append(out, NULL, start + attr_size(writer) - out->size);
}

static void put_text(struct blob *out, const char *text)
{
	struct blob padded = {0};
	blob_string(&padded, text);
	blob_align(&padded, 64);
	blob_number(out, padded.size, 4);
	blob_append(out, padded.bytes, padded.size);
	free(padded.bytes);
}

// Adds nothing if the recording lacks the feature.
static void put_feature(struct blob *out, const struct perf_writer *writer, unsigned feature)
{
	if (feature == BUILD_IDS && !writer->is_pipe)
		blob_append(out, writer->build_ids.bytes, writer->build_ids.size);
	if (feature == HOST_NAME && writer->host_name)
		put_text(out, writer->host_name);
	if (feature == RELEASE && writer->release)
		put_text(out, writer->release);
	if (feature == VERSION && writer->version)
		put_text(out, writer->version);
	if (feature == ARCH && writer->arch)
		put_text(out, writer->arch);
	if (feature == COMMAND && writer->option) {
		blob_number(out, 2, 4);
		put_text(out, "record");
		put_text(out, writer->option);
	}
	if (feature == DIRECTORY && writer->has_parts)
		blob_number(out, 1, 8); // the version
	if (feature == CLOCK_DATA && writer->wall_ns) {
		blob_number(out, 1, 4); // the version of this layout
		blob_number(out, clock_of(writer->events), 4);
		blob_number(out, writer->wall_ns, 8);
		blob_number(out, writer->clock_ns, 8);
	}
	if (feature == TYPE_NAMES && writer->events->name) {
		blob_number(out, perf_type_count(writer), 4);
		blob_number(out, attr_size(writer), 4);
		for (size_t i = 0; i < perf_type_count(writer); i++) {
			put_attr(out, writer, i);
			blob_number(out, 1, 4);
			put_text(out, writer->events[i].name);
			blob_number(out, PERF_EVENT_ID(i), 8);
		}
	}
	static const uint32_t version_type_level_ratio_buffer[] = {0, 1, 3, 1, 1 << 20};
	for (size_t i = 0; feature == COMPRESSION && writer->compression && i < 5; i++)
		blob_number(out, version_type_level_ratio_buffer[i], 4);
}

static void build_pipe(struct blob *out, const struct perf_writer *writer)
{
	struct blob body = {.big_endian = out->big_endian};
	blob_number(out, PIPE_HEADER, 8);
	blob_append(out, writer->records.bytes, writer->describes_last ? writer->records.size : 0);
	for (size_t i = 0; i < perf_type_count(writer); i++, body.size = 0) {
		put_attr(&body, writer, i);
		blob_number(&body, PERF_EVENT_ID(i), 8);
		perf_frame(out, ATTR_RECORD, 0, body.bytes, body.size);
	}
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++, body.size = 0) {
		blob_number(&body, feature, 8);
		put_feature(&body, writer, feature);
		if (body.size > 8)
			perf_frame(out, FEATURE_RECORD, 0, body.bytes, body.size);
	}
	free(body.bytes);
	blob_append(out, writer->build_ids.bytes, writer->build_ids.size);
	blob_append(out, writer->records.bytes, writer->describes_last ? 0 : writer->records.size);
}

static void put_section(struct blob *out, uint64_t offset, uint64_t size)
{
	blob_number(out, offset, 8);
	blob_number(out, size, 8);
}

static void build_file(struct blob *out, const struct perf_writer *writer)
{
	struct blob features = {.big_endian = out->big_endian};
	size_t starts[FEATURE_LIMIT + 1] = {0};
	uint64_t present = 0;
	for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
		put_feature(&features, writer, feature);
		starts[feature + 1] = features.size;
		present |= (uint64_t)(features.size > starts[feature]) << feature;
	}
	size_t events = perf_type_count(writer), entry = attr_size(writer) + SECTION,
	       attrs = FILE_HEADER + 8 * events, data = attrs + entry * events;
	blob_number(out, FILE_HEADER, 8);
	blob_number(out, entry, 8);
	put_section(out, attrs, entry * events);
	put_section(out, data, writer->is_killed ? 0 : writer->records.size);
	put_section(out, 0, 0);
	blob_number(out, present, 8);
	blob_append(out, NULL, FILE_HEADER - out->size);
	for (size_t i = 0; i < events; i++)
		blob_number(out, PERF_EVENT_ID(i), 8);
	for (size_t i = 0; i < events; i++) {
		put_attr(out, writer, i);
		put_section(out, FILE_HEADER + 8 * i, 8);
	}
	blob_append(out, writer->records.bytes, writer->records.size);
	size_t first = out->size + SECTION * (size_t)__builtin_popcountll(present);
	for (unsigned i = 0; !writer->is_killed && i < FEATURE_LIMIT; i++)
		if (present >> i & 1)
			put_section(out, first + starts[i], starts[i + 1] - starts[i]);
	blob_append(out, features.bytes, writer->is_killed ? 0 : features.size);
	free(features.bytes);
}

struct blob perf_build(struct perf_writer *writer)
{
	struct blob out = {.big_endian = writer->is_big_endian};
	perf_compress_pending(writer);
	blob_append(&out, writer->is_big_endian ? "2ELIFREP" : "PERFILE2", 8);
	(writer->is_pipe ? build_pipe : build_file)(&out, writer);

	free(writer->records.bytes);
	free(writer->uncompressed.bytes);
	free(writer->build_ids.bytes);
	ZSTD_freeCCtx(writer->zstd);
	writer->records = writer->uncompressed = writer->build_ids = (struct blob){0};
	writer->zstd = NULL;
	writer->time = 0;
	return out;
}

void perf_write(const char *path, struct perf_writer *writer)
{
	struct blob bytes = perf_build(writer);
	file_write(path, "w", bytes.bytes, bytes.size);
	free(bytes.bytes);
}

void perf_write_part(const char *path, struct perf_writer *writer)
{
	perf_compress_pending(writer);
	file_write(path, "w", writer->records.size ? (void *)writer->records.bytes : "",
		   writer->records.size);
	writer->records.size = 0;
	ZSTD_freeCCtx(writer->zstd);
	writer->zstd = NULL;
}
