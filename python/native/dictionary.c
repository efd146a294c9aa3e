#include "dictionary.h"

#include <stdlib.h>
#include <string.h>

#define ESCAPE_LENGTH 4
#define SLOTS_PER_ENTRY 4
#define HIGH_BITS UINT64_C(0x8080808080808080)

// The length of the well-formed sequence at `text`, or 0: table 3-7 of the Unicode standard.
static size_t sequence_length(const uint8_t *text, size_t available)
{
	uint8_t lead = text[0];
	if (lead < 0x80)
		return 1;
	size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	if (lead < 0xc2 || lead > 0xf4 || length > available)
		return 0;
	uint8_t least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	uint8_t most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
	if (text[1] < least || text[1] > most)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((text[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

static size_t copy_escaped(char *out, const uint8_t *text, size_t length)
{
	static const char digits[] = "0123456789abcdef";
	char *next = out;
	for (size_t i = 0; i < length;) {
		size_t step = sequence_length(text + i, length - i);
		if (step) {
			memcpy(next, text + i, step);
			next += step;
			i += step;
		} else {
			*next++ = '\\';
			*next++ = 'x';
			*next++ = digits[text[i] >> 4];
			*next++ = digits[text[i++] & 15];
		}
	}
	return (size_t)(next - out);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

struct digest {
	uint32_t hash;
	bool is_ascii;
};

// Whole words only, the last of which may overlap the one before.
static struct digest digest_of(const char *text, size_t length)
{
	uint64_t hash = length, seen = 0, word = 0;
	if (length < sizeof word) {
		for (size_t i = 0; i < length; i++)
			word = word << 8 | (uint8_t)text[i];
	} else {
		for (size_t i = 0; i + sizeof word < length; i += sizeof word) {
			memcpy(&word, text + i, sizeof word);
			seen |= word;
			hash = mix(hash, word);
		}
		memcpy(&word, text + length - sizeof word, sizeof word);
	}
	return (struct digest){(uint32_t)(mix(mix(hash, word), 0) >> 32),
			       !((seen | word) & HIGH_BITS)};
}

static bool reserve_bytes(struct sjpy_dictionary *dictionary, size_t extra)
{
	if (dictionary->capacity - dictionary->size >= extra)
		return true;
	size_t capacity = 2 * (dictionary->size + extra);
	char *bytes = realloc(dictionary->bytes, capacity);
	if (!bytes)
		return false;
	dictionary->bytes = bytes;
	dictionary->capacity = capacity;
	return true;
}

static bool reserve_entry(struct sjpy_dictionary *dictionary)
{
	if (dictionary->count < dictionary->slot_count / SLOTS_PER_ENTRY)
		return true;
	size_t capacity = dictionary->count ? 4 * dictionary->count : 16;
	size_t slot_count = capacity * SLOTS_PER_ENTRY;
	int32_t *offsets = reallocarray(dictionary->offsets, capacity + 1, sizeof *offsets);
	if (!offsets)
		return false;
	offsets[0] = 0;
	dictionary->offsets = offsets;
	uint32_t *hashes = reallocarray(dictionary->hashes, capacity, sizeof *hashes);
	if (!hashes)
		return false;
	dictionary->hashes = hashes;
	uint32_t *slots = calloc(slot_count, sizeof *slots);
	if (!slots)
		return false;
	for (uint32_t i = 0; i < dictionary->count; i++) {
		size_t at = hashes[i] & (slot_count - 1);
		while (slots[at])
			at = (at + 1) & (slot_count - 1);
		slots[at] = i + 1;
	}
	free(dictionary->slots);
	dictionary->slots = slots;
	dictionary->slot_count = slot_count;
	return true;
}

static uint32_t *slot_for(const struct sjpy_dictionary *dictionary, const char *text, size_t length,
			  uint32_t hash)
{
	for (size_t at = hash;; at++) {
		uint32_t *slot = &dictionary->slots[at & (dictionary->slot_count - 1)];
		if (!*slot)
			return slot;
		const int32_t *bounds = &dictionary->offsets[*slot - 1];
		if (dictionary->hashes[*slot - 1] == hash &&
		    (size_t)(bounds[1] - bounds[0]) == length &&
		    memcmp(dictionary->bytes + bounds[0], text, length) == 0)
			return slot;
	}
}

enum symjet_result sjpy_dictionary_add(struct sjpy_dictionary *dictionary, const char *text,
				       size_t length, struct sjpy_failure *failure, int32_t *index)
{
	if (length > (INT32_MAX - dictionary->size) / ESCAPE_LENGTH)
		return sjpy_fail(failure, SYMJET_TOO_LARGE,
				 "the distinct names of one call exceed 2 GiB: resolve fewer rows");
	if (!reserve_bytes(dictionary, ESCAPE_LENGTH * length + 1) || !reserve_entry(dictionary))
		return sjpy_no_memory(failure);

	char *copy = memcpy(dictionary->bytes + dictionary->size, text, length);
	struct digest digest = digest_of(text, length);
	if (!digest.is_ascii) {
		length = copy_escaped(copy, (const uint8_t *)text, length);
		digest = digest_of(copy, length);
	}
	uint32_t *slot = slot_for(dictionary, copy, length, digest.hash);
	if (!*slot) {
		dictionary->size += length;
		dictionary->hashes[dictionary->count++] = digest.hash;
		dictionary->offsets[dictionary->count] = (int32_t)dictionary->size;
		*slot = (uint32_t)dictionary->count;
	}
	*index = (int32_t)*slot - 1;
	return SYMJET_OK;
}

void sjpy_dictionary_deinit(struct sjpy_dictionary *dictionary)
{
	free(dictionary->bytes);
	free(dictionary->offsets);
	free(dictionary->hashes);
	free(dictionary->slots);
}
