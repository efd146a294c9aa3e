#include "io/perf/meta.h"

#include <stdio.h>

#include "base/limits.h"
#include "base/text.h"
#include "io/linux/modules.h"

enum {
	UPDATE_NAME = 2,
	CLOCK_DATA_VERSION = 1,
	ID_ROOM = 24,
	PADDED_ID = 20
};

void sj_perf_meta_deinit(struct sj_perf_meta *meta)
{
	SJ_EACH (type, &meta->event_types)
		free(*type);
	free(meta->event_types.at);
	free(meta->build_ids.at);
	sj_strings_deinit(&meta->paths);
	sj_map_deinit(&meta->event_type_by_id);
}

enum symjet_result sj_perf_add_event_type(struct sj_perf_meta *meta, struct sj_cursor *attr)
{
	if (meta->event_types.count == SJ_MAX_EVENT_TYPES)
		return sj_fail(SYMJET_TOO_LARGE, "more than %d events", SJ_MAX_EVENT_TYPES);
	SJ_AUTO_FREE struct sj_perf_event_type *type = malloc(sizeof *type);
	SJ_TRY_ALLOC(type && sj_vec_reserve(&meta->event_types, 1));
	if (!sj_perf_event_type_parse(attr, meta->swap != SJ_HOST_IS_BIG, type))
		return SYMJET_BAD_DATA;
	meta->saves_stacks |= !!(type->fields & SJ_PERF_STACK_USER);
	meta->defers |= type->defers;
	type->number = (uint32_t)meta->event_types.count;
	meta->event_types.at[meta->event_types.count++] = SJ_TAKE(type);
	return SYMJET_OK;
}

enum symjet_result sj_perf_add_event_ids(struct sj_perf_meta *meta, struct sj_cursor ids)
{
	if (meta->event_type_by_id.count + sj_cursor_left(&ids) / sizeof(uint64_t) >
	    SJ_MAX_EVENT_IDS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu event ids", SJ_MAX_EVENT_IDS);
	while (sj_cursor_left(&ids) >= sizeof(uint64_t))
		SJ_TRY_ALLOC(sj_map_set(&meta->event_type_by_id, sj_take_u64(&ids),
					meta->event_types.count));
	return SYMJET_OK;
}

// A length, then that many bytes, padded with NULs.
static void take_text(struct sj_cursor *bytes, char *out, size_t capacity)
{
	uint32_t size = sj_take_u32(bytes);
	const char *text = sj_take(bytes, size);
	if (text && size && *text)
		snprintf(out, capacity, "%.*s", (int)SJ_MIN(size, capacity), text);
}

static enum symjet_result name_event_types(struct sj_perf_meta *meta, struct sj_cursor bytes)
{
	uint32_t count = sj_take_u32(&bytes), attr_size = sj_take_u32(&bytes);
	for (uint32_t i = 0; i < SJ_MIN(count, meta->event_types.count) && !bytes.overrun; i++) {
		sj_take(&bytes, attr_size);
		uint64_t ids = sj_take_u32(&bytes);
		uint32_t size = sj_take_u32(&bytes);
		sj_perf_event_type_name(meta->event_types.at[i], sj_take(&bytes, size), size);
		sj_take(&bytes, ids * sizeof(uint64_t));
	}
	return bytes.overrun ? SYMJET_BAD_DATA : SYMJET_OK;
}

const struct sj_perf_build_id *sj_perf_build_id_of(const struct sj_perf_meta *meta,
						   const char *path)
{
	const struct sj_string *listed = sj_strings_find(&meta->paths, path, strlen(path));
	return listed ? &meta->build_ids.at[listed->number] : NULL;
}

static enum symjet_result add_build_id(struct sj_perf_meta *meta, struct sj_perf_record record)
{
	static const char zeros[PADDED_ID];
	sj_take_u32(&record.body); // a pid, which tells guests apart
	const char *bytes = sj_take(&record.body, ID_ROOM), *path = sj_take_string(&record.body);
	unsigned mode = record.misc & SJ_PERF_MODE;
	if (record.body.overrun)
		return SYMJET_BAD_DATA;
	if (mode > SJ_PERF_MODE_USER || !memcmp(bytes, zeros, sizeof zeros))
		return SYMJET_OK;
	struct symjet_build_id id = {.length =
					     record.misc & SJ_PERF_MISC_HAS_ID_LENGTH
						     ? SJ_MIN((uint8_t)bytes[PADDED_ID], PADDED_ID)
						     : PADDED_ID};
	memcpy(id.bytes, bytes, id.length);
	// The kernel is listed under its own name, or as the vmlinux that perf found.
	if (!strcmp(path, "[kernel.kallsyms]") ||
	    (mode == SJ_PERF_MODE_KERNEL && strstr(path, "vmlinux") && !sj_is_module_file(path)))
		meta->kernel_id = id;

	struct sj_perf_build_id *known = (struct sj_perf_build_id *)sj_perf_build_id_of(meta, path);
	if (known) {
		known->repeated = true;
		if (memcmp(&known->id, &id, sizeof id) != 0)
			known->id.length = 0;
		return SYMJET_OK;
	}
	if (meta->build_ids.count == SJ_MAX_MAPS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu build-ids", SJ_MAX_MAPS);
	SJ_TRY_ALLOC(sj_vec_reserve(&meta->build_ids, 1));
	const struct sj_string *copy = sj_strings_intern(&meta->paths, path, strlen(path));
	SJ_TRY_ALLOC(copy);
	meta->build_ids.at[meta->build_ids.count++] =
		(struct sj_perf_build_id){.id = id, .path = copy->text};
	return SYMJET_OK;
}

static enum symjet_result add_build_ids(struct sj_perf_meta *meta, struct sj_cursor bytes)
{
	while (sj_cursor_left(&bytes) >= SJ_PERF_RECORD_HEADER) {
		struct sj_perf_record record = sj_perf_record_at(bytes.at, meta->swap);
		if (record.size < SJ_PERF_RECORD_HEADER || !sj_take(&bytes, record.size))
			return SYMJET_BAD_DATA;
		SJ_TRY(add_build_id(meta, record));
	}
	return SYMJET_OK;
}

// Some builds of perf leave their version empty.
static void read_version(struct sj_perf_meta *meta, struct sj_cursor bytes)
{
	char text[32] = "";
	take_text(&bytes, text, sizeof text);
	struct sj_text version = sj_text_of(text);
	sj_text_decimal(&version, &meta->major_version);
}

// As uname(2) names it.
static void read_arch(struct sj_perf_meta *meta, struct sj_cursor bytes)
{
	char name[32] = "";
	take_text(&bytes, name, sizeof name);
	if (!strncmp(name, "x86", 3) || (*name == 'i' && !strcmp(name + 2, "86")))
		meta->arch = SJ_PERF_X86;
	else if (!strncmp(name, "aarch64", 7) || !strcmp(name, "arm64"))
		meta->arch = SJ_PERF_ARM64;
	else if (*name)
		meta->arch = SJ_PERF_OTHER_ARCH;
}

static void read_command(struct sj_perf_meta *meta, struct sj_cursor bytes)
{
	for (uint32_t left = sj_take_u32(&bytes); left && !bytes.overrun; left--) {
		char word[32] = "";
		take_text(&bytes, word, sizeof word);
		if (!strcmp(word, "--"))
			return;
		meta->asks_for_epilogue |=
			!strcmp(word, "--tail-synthesize") || !strcmp(word, "--overwrite");
	}
}

static void read_clock(struct sj_perf_meta *meta, struct sj_cursor bytes)
{
	uint32_t version = sj_take_u32(&bytes);
	sj_take_u32(&bytes); // the clock's id, which the event types have too
	meta->clock.wall_ns = sj_take_u64(&bytes);
	meta->clock.clock_ns = sj_take_u64(&bytes);
	meta->clock.is_known = version == CLOCK_DATA_VERSION && !bytes.overrun;
}

enum symjet_result sj_perf_add_feature(struct sj_perf_meta *meta, uint64_t feature,
				       struct sj_cursor bytes)
{
	switch (feature) {
	case SJ_PERF_FEATURE_BUILD_IDS:
		return add_build_ids(meta, bytes);
	case SJ_PERF_FEATURE_HOST_NAME:
		take_text(&bytes, meta->host_name, sizeof meta->host_name);
		return SYMJET_OK;
	case SJ_PERF_FEATURE_RELEASE:
		take_text(&bytes, meta->release, sizeof meta->release);
		return SYMJET_OK;
	case SJ_PERF_FEATURE_VERSION:
		read_version(meta, bytes);
		return SYMJET_OK;
	case SJ_PERF_FEATURE_ARCH:
		read_arch(meta, bytes);
		return SYMJET_OK;
	case SJ_PERF_FEATURE_COMMAND:
		read_command(meta, bytes);
		return SYMJET_OK;
	case SJ_PERF_FEATURE_CLOCK_DATA:
		read_clock(meta, bytes);
		return SYMJET_OK;
	case SJ_PERF_FEATURE_TYPE_NAMES:
		return name_event_types(meta, bytes);
	default:
		return SYMJET_OK;
	}
}

enum symjet_result sj_perf_add_record(struct sj_perf_meta *meta, struct sj_perf_record record)
{
	struct sj_cursor *body = &record.body;
	if (record.type == SJ_PERF_BUILD_ID)
		return add_build_id(meta, record);
	if (record.type == SJ_PERF_ATTR) {
		SJ_TRY(sj_perf_add_event_type(meta, body));
		return sj_perf_add_event_ids(meta, *body);
	}
	uint64_t kind = sj_take_u64(body);
	if (record.type == SJ_PERF_FEATURE)
		return sj_perf_add_feature(meta, kind, *body);
	uint64_t number = sj_map_get(&meta->event_type_by_id, sj_take_u64(body));
	if (record.type == SJ_PERF_EVENT_UPDATE && kind == UPDATE_NAME && number)
		sj_perf_event_type_name(meta->event_types.at[number - 1], body->at,
					sj_cursor_left(body));
	return SYMJET_OK;
}
