// One unit: its bytes, its root, and the strings and addresses that its values stand for.
#pragma once

#include "io/dwarf/entry.h"
#include "io/dwarf/file.h"

// Where a unit's shares of the sections begin. All are 0 outside a .dwp.
struct sj_unit_shares {
	uint64_t abbrev, str_offsets, rnglists;
};

struct sj_dwarf_unit {
	const struct sj_dwarf_file *file;
	struct sj_unit_header header;
	struct sj_unit_shares shares;
	struct sj_cursor bytes; // from its header on
	const struct sj_abbrevs *abbrevs;

	// Set by sj_unit_read_root().
	struct sj_entry_values root;
	struct sj_cursor children;
	uint64_t str_offsets_base;
	// For a split unit, the one in the main file that stands for it. Else NULL.
	const struct sj_dwarf_unit *skeleton;
};

// What one thread reads units into, one after the other. A zeroed one is empty.
struct sj_unit_room {
	sj_bytes bytes;
	struct sj_abbrevs abbrevs;
	// The offset of the table in `abbrevs`, plus one, so that the next unit can reuse it. 0
	// unless the table is from the main file and was read whole.
	uint64_t abbrev_offset;
};

void sj_unit_room_deinit(struct sj_unit_room *room);

// These three need the unit's `file`, `header` and `shares` to be set. sj_unit_read_root() also
// needs `bytes` and `abbrevs`, which the other two read into `room`.
enum symjet_result sj_unit_read(struct sj_dwarf_unit *unit, struct sj_unit_room *room,
				struct sj_effort *effort);
enum symjet_result sj_unit_read_only_root(struct sj_dwarf_unit *unit, struct sj_unit_room *room,
					  struct sj_effort *effort);
enum symjet_result sj_unit_read_root(struct sj_dwarf_unit *unit);

// Fails if a unit is too large. Offsets within any other unit fit in 32 bits.
enum symjet_result sj_unit_check_size(uint64_t size);

// The id that pairs a skeleton with its split unit.
uint64_t sj_unit_dwo_id(const struct sj_dwarf_unit *unit);

// The text lasts as long as the unit's bytes and its file.
enum symjet_result sj_unit_string(const struct sj_dwarf_unit *unit, struct sj_dwarf_value value,
				  struct sj_text *text);

// "" if the entry lacks the attribute.
enum symjet_result sj_unit_text_of(const struct sj_dwarf_unit *unit,
				   const struct sj_entry_values *entry, enum sj_attribute attribute,
				   struct sj_text *text);

bool sj_is_address_form(uint16_t form);
enum symjet_result sj_unit_address(const struct sj_dwarf_unit *unit, struct sj_dwarf_value value,
				   uint64_t *addr);

// Item `index` of a table of numbers that starts at `base`.
enum symjet_result sj_dwarf_item(const struct sj_paged *section, uint64_t base, uint64_t index,
				 uint8_t size, uint64_t *item);

// Fails, with the reason, if the file has no alt file.
enum symjet_result sj_dwarf_need_alt(const struct sj_dwarf_file *file);
