#include "cli/pprof/compose.h"

#include "base/limits.h"
#include "base/pprof_fields.h"
#include "cli/pprof/salt.h"

struct code_map {
	uint64_t start, limit, offset, inode;
	struct sj_text path;
};

typedef SJ_VEC(struct code_map) code_maps;

void composer_init(struct composer *composer, struct sj_wire_out *out)
{
	*composer = (struct composer){.out = out, .salt = hash_salt()};
	compose_string(composer, sj_text_of(""));
}

void composer_deinit(struct composer *composer)
{
	sj_wire_out_deinit(&composer->stack);
	sj_wire_out_deinit(&composer->message);
	sj_wire_out_deinit(&composer->inner);
	free(composer->addrs.at);
	sj_map_deinit(&composer->location_ids);
}

uint64_t compose_string(struct composer *composer, struct sj_text text)
{
	sj_wire_put_bytes(composer->out, PROFILE_STRING, text);
	return composer->string_count++;
}

void compose_value_type(struct composer *composer, uint32_t field, const char *name,
			const char *unit)
{
	struct sj_wire_out *type = &composer->message;
	sj_wire_put_number(type, VALUE_TYPE_NAME, compose_string(composer, sj_text_of(name)));
	sj_wire_put_number(type, VALUE_TYPE_UNIT, compose_string(composer, sj_text_of(unit)));
	sj_wire_put_message(composer->out, field, type);
}

enum symjet_result compose_frame(struct composer *composer, uint64_t addr)
{
	uint64_t key = addr ^ composer->salt, id = sj_map_get(&composer->location_ids, key);
	if (!id) {
		if ((id = composer->addrs.count + 1) > SJ_MAX_PROFILE_ITEMS)
			return sj_fail(SYMJET_TOO_LARGE, "more than %zu locations",
				       SJ_MAX_PROFILE_ITEMS);
		SJ_TRY_ALLOC(sj_vec_push(&composer->addrs, addr) &&
			     sj_map_set(&composer->location_ids, key, id));
	}
	sj_wire_put_varint(&composer->stack, id);
	return SYMJET_OK;
}

void compose_sample(struct composer *composer, const uint64_t *values, size_t count,
		    uint64_t label_key, uint64_t label)
{
	struct sj_wire_out *sample = &composer->message, *inner = &composer->inner;
	sj_wire_put_message(sample, SAMPLE_LOCATIONS, &composer->stack);
	for (size_t i = 0; i < count; i++)
		sj_wire_put_varint(inner, values[i]);
	sj_wire_put_message(sample, SAMPLE_VALUES, inner);
	if (label_key) {
		sj_wire_put_number(inner, LABEL_KEY, label_key);
		sj_wire_put_number(inner, LABEL_NUMBER, label);
		sj_wire_put_message(sample, SAMPLE_LABEL, inner);
	}
	sj_wire_put_message(composer->out, PROFILE_SAMPLE, sample);
}

struct sj_text take_line(struct sj_text *text)
{
	const char *newline = memchr(text->at, '\n', sj_text_length(*text));
	struct sj_text line = {text->at, newline ? newline : text->end};
	text->at = newline ? newline + 1 : text->end;
	return line;
}

static bool parse_code_map(struct sj_text line, struct code_map *map)
{
	sj_text_trim(&line);
	struct sj_text range = sj_text_word(&line), access = sj_text_word(&line),
		       offset = sj_text_word(&line), device = sj_text_word(&line),
		       inode = sj_text_word(&line);
	map->path = line;
	return sj_text_hex(&range, &map->start) && sj_text_take(&range, "-") &&
	       sj_text_hex(&range, &map->limit) && sj_text_length(access) == 4 &&
	       access.at[2] == 'x' && sj_text_hex(&offset, &map->offset) &&
	       sj_text_length(device) && sj_text_decimal(&inode, &map->inode);
}

// Maps that were read while they changed may repeat. Of those that overlap, the first is kept.
static enum symjet_result read_maps(struct sj_text text, code_maps *maps)
{
	for (uint64_t reached = 0; text.at < text.end;) {
		struct code_map map;
		if (!parse_code_map(take_line(&text), &map) || map.start < reached ||
		    map.limit <= map.start)
			continue;
		if (maps->count == SJ_MAX_PROFILE_MAPPINGS)
			return sj_fail(SYMJET_TOO_LARGE, "more than %zu mappings",
				       SJ_MAX_PROFILE_MAPPINGS);
		SJ_TRY_ALLOC(sj_vec_push(maps, map));
		reached = map.limit;
	}
	return SYMJET_OK;
}

static bool may_be_program(struct sj_text path)
{
	return !memmem(path.at, sj_text_length(path), ".so.", strlen(".so.")) &&
	       !sj_text_drop(&path, ".so") && sj_text_take(&path, "/");
}

static void put_mapping(struct composer *composer, const code_maps *maps, size_t index)
{
	const struct code_map *map = &maps->at[index];
	struct sj_wire_out *mapping = &composer->message;
	sj_wire_put_number(mapping, MAPPING_ID, index + 1);
	sj_wire_put_number(mapping, MAPPING_START, map->start);
	sj_wire_put_number(mapping, MAPPING_LIMIT, map->limit);
	sj_wire_put_number(mapping, MAPPING_OFFSET, map->offset);
	sj_wire_put_number(mapping, MAPPING_FILE, compose_string(composer, map->path));
	sj_wire_put_number(mapping, MAPPING_INODE, map->inode);
	sj_wire_put_message(composer->out, PROFILE_MAPPING, mapping);
}

static void put_location(struct composer *composer, const code_maps *maps, size_t index)
{
	uint64_t addr = composer->addrs.at[index];
	size_t id = SJ_RANK(maps->at, maps->count, start, addr);
	struct sj_wire_out *location = &composer->message;
	sj_wire_put_number(location, LOCATION_ID, index + 1);
	sj_wire_put_number(location, LOCATION_MAPPING,
			   id && addr < maps->at[id - 1].limit ? id : 0);
	sj_wire_put_number(location, LOCATION_ADDRESS, addr);
	sj_wire_put_message(composer->out, PROFILE_LOCATION, location);
}

enum symjet_result compose_maps(struct composer *composer, struct sj_text text)
{
	SJ_AUTO_FREE code_maps maps = {0};
	SJ_TRY(read_maps(text, &maps));
	// pprof takes the first mapping for the program.
	size_t program = 0;
	while (program < maps.count && !may_be_program(maps.at[program].path))
		program++;
	if (program < maps.count)
		put_mapping(composer, &maps, program);
	for (size_t i = 0; i < maps.count; i++)
		if (i != program)
			put_mapping(composer, &maps, i);
	for (size_t i = 0; i < composer->addrs.count; i++)
		put_location(composer, &maps, i);
	SJ_TRY_ALLOC(!composer->out->failed);
	return SYMJET_OK;
}
