#include "engine/locate/alias.h"

#include "io/elf/sections.h"

enum {
	NT_GO_BUILD_ID = 4
};

enum symjet_result sj_go_id_of(struct sj_elf *elf, struct symjet_build_id *id)
{
	struct sj_section section;
	struct sj_cursor note;
	*id = (struct symjet_build_id){0};
	SJ_TRY(sj_section_named(elf, ".note.go.buildid", &section));
	SJ_TRY(sj_section_bytes(elf, &section, &note));
	uint32_t name_size = sj_take_u32(&note), length = sj_take_u32(&note),
		 type = sj_take_u32(&note);
	const char *name = sj_take(&note, 4), *text = sj_take(&note, length);
	struct symjet_build_id parsed;
	if (name && text && name_size <= 4 && !memcmp(name, "Go", 3) && type == NT_GO_BUILD_ID &&
	    symjet_build_id_parse(text, length, &parsed) && sj_id_kind(&parsed) == SJ_GO_ID)
		*id = parsed;
	return SYMJET_OK;
}

enum symjet_result sj_judge_by_alias(const struct symjet_build_id *alias, struct sj_elf *elf,
				     bool is_vouched_for, enum sj_verdict *verdict)
{
	enum sj_id_kind kind = sj_id_kind(alias);
	struct symjet_build_id own = elf->header.build_id;
	if (kind == SJ_GO_ID && !elf->stored)
		SJ_TRY(sj_go_id_of(elf, &own));
	if (sj_id_kind(&own) == kind)
		*verdict = sj_build_ids_equal(&own, alias) ? SJ_SAME_BUILD : SJ_OTHER;
	else
		*verdict = kind == SJ_HASH_ID && is_vouched_for ? SJ_SAME_BUILD : SJ_CANNOT_TELL;
	return SYMJET_OK;
}

struct symjet_build_id sj_gnu_id(const struct symjet_build_id *id,
				 const struct symjet_build_id *alias)
{
	struct symjet_build_id none = {0}, plain = alias ? sj_id_plain(alias) : none;
	return alias && (sj_id_kind(id) != SJ_GNU_ID || sj_build_ids_equal(id, &plain)) ? none
											: *id;
}
