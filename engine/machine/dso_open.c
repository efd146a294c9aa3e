// The DSOs of files that the caller names, rather than maps.
#include "engine/locate/identify.h"
#include "engine/machine/machine.h"
#include "io/elf/elf.h"
#include "io/elf/sections.h"
#include "io/file.h"

enum symjet_result symjet_dso_open(struct symjet_engine *engine, const char *path,
				   const struct symjet_build_id *id, uint32_t *dso)
{
	if (id ? id->length > SYMJET_BUILD_ID_MAX || (!path && !id->length) : !path)
		return sj_fail(SYMJET_INVALID,
			       "a DSO needs a path, or a build-id of at most %d bytes",
			       SYMJET_BUILD_ID_MAX);
	char text[SJ_PATH_MAX];
	struct sj_claim claim;
	SJ_TRY(sj_identify_named(&engine->site, path, id, text, &claim));
	return sj_registry_open_file(&engine->registry, &claim, dso);
}

enum symjet_result symjet_dso_open_section(struct symjet_engine *engine, const char *path,
					   const char *name, uint32_t *dso, uint64_t *start,
					   uint64_t *size)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	struct sj_section section = {0};
	SJ_TRY(sj_elf_open(NULL, path, &elf));
	if (!elf->stored)
		SJ_TRY(sj_section_named(elf, name, &section));
	if (!section.index || !(section.header.sh_flags & SHF_ALLOC))
		return sj_fail(SYMJET_NOT_FOUND, "%s: has no section %s that is loaded", path,
			       name);
	char text[SJ_PATH_MAX];
	struct sj_claim claim;
	SJ_TRY(sj_identify_named(&engine->site, path, NULL, text, &claim));
	if (elf->header.type == ET_REL)
		claim.section = name;
	SJ_TRY(sj_registry_open_file(&engine->registry, &claim, dso));
	*start = elf->header.type == ET_REL ? 0 : section.header.sh_addr;
	*size = section.header.sh_size;
	return SYMJET_OK;
}

void symjet_dso_close(struct symjet_engine *engine, uint32_t dso)
{
	sj_registry_close(&engine->registry, dso);
	sj_rcu_reclaim(&engine->writers.reclaimer, SJ_RECLAIM_IF_IDLE);
	sj_rcu_reclaim(&engine->cache->reclaimer, SJ_RECLAIM_IF_IDLE);
}
