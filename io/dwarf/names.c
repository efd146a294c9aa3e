#include "io/dwarf/names.h"

// Compilers chain at most three references: from a copy to its origin, from there to a declaration,
// and with LTO one more. These limits also stop at a cycle.
enum {
	MOST_REFERENCES = 16,
	MOST_PARENTS = 64,
};

struct place {
	const struct sj_dwarf_unit *unit;
	uint32_t offset;
};

// What an entry says, with those that it refers to.
struct facts {
	struct sj_text linkage_name, name;
	uint32_t decl_file, decl_line;
	bool has_decl_file;
	uint16_t tag;
	struct place declaration; // the last entry reached, which lies in the true parent
};

void sj_namer_deinit(struct sj_namer *namer)
{
	sj_map_deinit(&namer->known);
	free(namer->parents.at);
	free(namer->text.at);
}

void sj_namer_clear(struct sj_namer *namer)
{
	sj_map_clear(&namer->known);
	namer->parents.count = 0;
}

static bool is_in_own_unit(uint16_t form)
{
	return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
}

static bool is_in_alt(uint16_t form)
{
	return form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8;
}

static enum symjet_result follow(struct sj_namer *namer, struct sj_dwarf_value reference,
				 struct place *place)
{
	const struct sj_dwarf_file *file = place->unit->file;
	uint64_t offset = reference.number;
	if (is_in_alt(reference.form)) {
		SJ_TRY(sj_dwarf_need_alt(file));
		file = file->alt;
	} else if (is_in_own_unit(reference.form)) {
		place->offset = (uint32_t)SJ_MIN(offset, UINT32_MAX);
		return SYMJET_OK;
	} else if (reference.form != DW_FORM_ref_addr) {
		return sj_fail(SYMJET_BAD_DATA, "a reference has the form %#x", reference.form);
	}
	// In a .dwp these offsets count from the unit's own share of the section. No other unit is
	// listed there, so only a reference into the same unit can be followed.
	const struct sj_dwarf_unit *own = namer->unit;
	uint64_t own_start = file->units.count ? own->header.offset : 0;
	if (file == own->file && offset - own_start < own->header.size) {
		*place = (struct place){own, (uint32_t)(offset - own_start)};
		return SYMJET_OK;
	}
	SJ_TRY(sj_foreign_unit_at(namer->foreign[file->role], offset, namer->effort, &place->unit));
	place->offset = (uint32_t)(offset - place->unit->header.offset);
	return SYMJET_OK;
}

static enum symjet_result read_entry(struct sj_namer *namer, struct place place,
				     struct sj_entry_values *entry)
{
	struct sj_cursor cursor = place.unit->bytes;
	sj_take(&cursor, place.offset);
	const char *start = cursor.at;
	const struct sj_abbrev *abbrev = sj_take_abbrev(&cursor, place.unit->abbrevs);
	if (abbrev)
		sj_take_entry(&cursor, place.unit->abbrevs, abbrev, entry);
	SJ_TRY(sj_effort_spend(namer->effort, (uint64_t)(cursor.at - start)));
	return abbrev && !cursor.overrun ? SYMJET_OK
					 : sj_fail(SYMJET_BAD_DATA, "an entry refers to no entry");
}

static enum symjet_result note_text(struct sj_namer *namer, const struct sj_dwarf_unit *unit,
				    const struct sj_entry_values *entry,
				    enum sj_attribute attribute, struct sj_text *text)
{
	if (sj_text_length(*text))
		return SYMJET_OK;
	SJ_TRY(sj_unit_text_of(unit, entry, attribute, text));
	return sj_effort_spend(namer->effort, sj_text_length(*text));
}

// Gathers the facts of the entry at `place`, following its references. Unless `wants_all`, it stops
// once it has a linkage name and the file and line of the declaration.
static enum symjet_result gather(struct sj_namer *namer, struct place place, bool wants_all,
				 struct facts *facts)
{
	*facts = (struct facts){.linkage_name = sj_text_of(""),
				.name = sj_text_of(""),
				.decl_file = SJ_UNKNOWN_FILE};
	for (size_t step = 0; step < MOST_REFERENCES; step++) {
		struct sj_entry_values entry;
		SJ_TRY(read_entry(namer, place, &entry));
		facts->tag = entry.abbrev.tag;
		facts->declaration = place;
		if (!facts->has_decl_file &&
		    (facts->has_decl_file = sj_entry_has(&entry, SJ_AT_DECL_FILE)) &&
		    place.unit == namer->unit)
			facts->decl_file = (uint32_t)sj_entry_number(&entry, SJ_AT_DECL_FILE);
		if (!facts->decl_line)
			facts->decl_line = (uint32_t)sj_entry_number(&entry, SJ_AT_DECL_LINE);
		SJ_TRY(note_text(namer, place.unit, &entry, SJ_AT_LINKAGE_NAME,
				 &facts->linkage_name));
		if (!wants_all && sj_text_length(facts->linkage_name) && facts->decl_line &&
		    facts->has_decl_file)
			return SYMJET_OK;
		SJ_TRY(note_text(namer, place.unit, &entry, SJ_AT_NAME, &facts->name));
		enum sj_attribute next =
			sj_entry_has(&entry, SJ_AT_ORIGIN) ? SJ_AT_ORIGIN : SJ_AT_SPECIFICATION;
		if (!sj_entry_has(&entry, next) || entry.of[next].form == DW_FORM_ref_sig8)
			return SYMJET_OK;
		SJ_TRY(follow(namer, entry.of[next], &place));
	}
	return sj_fail(SYMJET_BAD_DATA, "its entries refer to each other in a circle");
}

// The units that dwz makes have no language.
static bool has_namespaces(const struct sj_namer *namer, const struct sj_dwarf_unit *unit)
{
	if (!sj_entry_has(&unit->root, SJ_AT_LANGUAGE))
		unit = namer->unit;
	switch (sj_entry_number(&unit->root, SJ_AT_LANGUAGE)) {
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case DW_LANG_C_plus_plus_17:
	case DW_LANG_C_plus_plus_20:
	case DW_LANG_ObjC_plus_plus:
	case DW_LANG_Rust:
		return true;
	default:
		return false;
	}
}

static enum symjet_result find_parent(struct sj_namer *namer, struct place *place)
{
	const struct sj_dwarf_unit *unit = place->unit;
	const sj_parents *parents = &namer->parents;
	if (unit != namer->unit)
		SJ_TRY(sj_foreign_parents(namer->foreign[unit->file->role], unit, namer->effort,
					  &parents));
	else if (!parents->count)
		SJ_TRY(sj_parents_read(unit, &namer->parents));
	place->offset = sj_parent_of(parents, place->offset);
	return SYMJET_OK;
}

// Appends the name to the namer's text, after those of its parents, as in a::b.
static enum symjet_result qualify(struct sj_namer *namer, const struct facts *facts, size_t depth)
{
	struct place parent = facts->declaration;
	SJ_TRY(find_parent(namer, &parent));
	if (parent.offset && depth < MOST_PARENTS) {
		struct facts outer;
		SJ_TRY(gather(namer, parent, true, &outer));
		SJ_TRY(qualify(namer, &outer, depth + 1));
		SJ_TRY_ALLOC(sj_bytes_append(&namer->text, "::", 2));
	}
	struct sj_text name = facts->name;
	if (!sj_text_length(name))
		name = sj_text_of(facts->tag == DW_TAG_namespace ? "(anonymous namespace)"
								 : "{unnamed type}");
	SJ_TRY_ALLOC(sj_bytes_append(&namer->text, name.at, sj_text_length(name)));
	return SYMJET_OK;
}

static enum symjet_result name_at(struct sj_namer *namer, struct place place,
				  struct sj_function_name *name)
{
	struct facts facts;
	SJ_TRY(gather(namer, place, false, &facts));
	// Damage could lead to a variable, or into the middle of an entry.
	if (facts.tag != DW_TAG_subprogram && facts.tag != DW_TAG_inlined_subroutine)
		return sj_fail(SYMJET_BAD_DATA, "a function refers to an entry of another kind");
	bool is_linkage_name = sj_text_length(facts.linkage_name);
	*name = (struct sj_function_name){.decl_file = facts.decl_file,
					  .decl_line = facts.decl_line};
	struct sj_text text = is_linkage_name ? facts.linkage_name : facts.name;
	if (!is_linkage_name && sj_text_length(text) &&
	    has_namespaces(namer, facts.declaration.unit)) {
		namer->text.count = 0;
		SJ_TRY(qualify(namer, &facts, 0));
		text = (struct sj_text){namer->text.at, namer->text.at + namer->text.count};
	}
	return sj_line_draft_text(namer->draft, text.at, sj_text_length(text), &name->text);
}

enum symjet_result sj_name_function(struct sj_namer *namer, uint32_t offset,
				    struct sj_function_name *name)
{
	return name_at(namer, (struct place){namer->unit, offset}, name);
}

enum symjet_result sj_name_call(struct sj_namer *namer, uint32_t offset,
				const struct sj_entry_values *call, uint32_t *text)
{
	// The calls of one function share its name. No file has 2^62 bytes, so the keys of
	// references that can be followed are distinct.
	uint64_t key = 0;
	if (sj_entry_has(call, SJ_AT_ORIGIN) && !sj_entry_has(call, SJ_AT_NAME) &&
	    !sj_entry_has(call, SJ_AT_LINKAGE_NAME)) {
		uint16_t form = call->of[SJ_AT_ORIGIN].form;
		key = sj_entry_number(call, SJ_AT_ORIGIN) << 2 | (is_in_own_unit(form) ? 1
								  : is_in_alt(form)    ? 2
										       : 3);
	}
	uint64_t known = sj_map_get(&namer->known, key);
	if (!known) {
		struct sj_function_name name;
		SJ_TRY(sj_name_function(namer, offset, &name));
		known = name.text + (uint64_t)1;
		SJ_TRY_ALLOC(!key || sj_map_set(&namer->known, key, known));
	}
	*text = (uint32_t)(known - 1);
	return SYMJET_OK;
}
