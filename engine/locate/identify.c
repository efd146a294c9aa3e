#include "engine/locate/identify.h"

#include <elf.h>

#include "base/build_id.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/file.h"
#include "io/jit/files.h"

static bool starts_with_any(const char *path, const char *const *prefixes)
{
	while (*prefixes && !sj_starts_with(path, *prefixes))
		prefixes++;
	return *prefixes != NULL;
}

static bool is_anonymous(const struct sj_sighting *seen)
{
	static const char *const always[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "[anon:", "/SYSV", "[anon_shmem:", NULL};
	static const char *const if_executable[] = {"[heap", "[stack", NULL};
	return !*seen->path || starts_with_any(seen->path, always) ||
	       (!(seen->flags & SYMJET_MAP_DATA) && starts_with_any(seen->path, if_executable));
}

static bool is_shared_memory(const char *path)
{
	static const char *const prefixes[] = {"/memfd:", "/dev/shm/", "/run/shm/", NULL};
	return starts_with_any(path, prefixes);
}

static enum sj_backing backing_of(const struct sj_sighting *seen,
				  const struct sj_evidence *evidence)
{
	uint32_t pid;
	if (evidence->holds == SJ_HOLDS_ELF || evidence->claim.build_id.length)
		return SJ_BY_FILE;
	// A dump may be mapped before its magic is written, or be out of reach for now.
	if (evidence->holds == SJ_HOLDS_JITDUMP || sj_is_jitdump_path(seen->path, &pid))
		return SJ_IS_JITDUMP;
	if (is_shared_memory(seen->path))
		return SJ_BY_JIT;
	enum sj_standing standing = evidence->claim.standing;
	bool is_gone = standing == SJ_DELETED ||
		       (seen->inode && (standing == SJ_MISSING || standing == SJ_UNSEEN));
	bool may_be_code = evidence->holds == SJ_HOLDS_OTHER || is_gone;
	return may_be_code && !(seen->flags & SYMJET_MAP_DATA) ? SJ_BY_FILE_OR_JIT : SJ_BY_FILE;
}

static struct sj_claim vdso_claim(const struct sj_site *site, const struct sj_sighting *seen)
{
	struct sj_claim claim = sj_claim_of(SYMJET_DSO_VDSO, seen->path, site->paths.symfs);
	const struct symjet_build_id *id = seen->build_id ? seen->build_id : seen->listed_id;
	if (id)
		claim.build_id = *id;
	claim.is_anonymous = !id;
	claim.is_explicit = true;
	claim.has_host_vdso = seen->flags & SYMJET_MAP_HOST_KERNEL;
	claim.is_live = seen->flags & SYMJET_MAP_LIVE;
	return claim;
}

enum symjet_result sj_identify_map(const struct sj_site *site, const struct sj_source *source,
				   const struct sj_sighting *seen, struct sj_identity *identity)
{
	bool has_id = seen->build_id || seen->listed_id;
	*identity = (struct sj_identity){.backing = SJ_BY_FILE};
	if (!strcmp(seen->path, "[vdso]")) {
		identity->evidence.claim = vdso_claim(site, seen);
	} else if (!has_id && (is_anonymous(seen) || *seen->path == '[')) {
		identity->backing = is_anonymous(seen) ? SJ_BY_JIT : SJ_BY_NOTHING;
		identity->evidence.claim = sj_claim_of(SYMJET_DSO_OTHER, seen->path, NULL);
	} else {
		SJ_TRY(sj_weigh_evidence(site, source, seen, &identity->evidence));
		identity->backing = backing_of(seen, &identity->evidence);
	}
	return SYMJET_OK;
}

// Stamps the claim with the file now at its path, so a file that replaces it gets another claim.
static enum symjet_result believe_path(const struct sj_site *site, struct sj_claim *claim)
{
	struct sj_look look;
	SJ_TRY(sj_look_at(site->looks, sj_claim_root(claim), claim->path, &look));
	claim->standing = look.holds == SJ_HOLDS_NOTHING ? SJ_UNSEEN : SJ_PLAUSIBLE;
	claim->stamp = look.stamp;
	claim->stamped_id = look.header.build_id;
	claim->elf_class = look.header.elf_class;
	claim->machine = look.header.machine;
	return SYMJET_OK;
}

enum symjet_result sj_identify_named(const struct sj_site *site, const char *path,
				     const struct symjet_build_id *id, char *text,
				     struct sj_claim *claim)
{
	*claim = sj_claim_of(SYMJET_DSO_FILE, path ? path : symjet_build_id_format(id, text),
			     site->paths.symfs);
	if (id)
		claim->build_id = *id;
	claim->is_anonymous = !claim->build_id.length;
	if (!path)
		return SYMJET_OK;
	// The working directory may change.
	bool is_real = *path != '/' && realpath(path, text) && !access(text, F_OK);
	claim->path = is_real ? text : path;
	claim->is_explicit = true;
	return believe_path(site, claim);
}

enum symjet_result sj_identify_module(const struct sj_site *site, const char *name,
				      const char *section, const char *path,
				      const struct symjet_build_id *id, struct sj_claim *claim)
{
	*claim = sj_claim_of(SYMJET_DSO_MODULE, name, site->paths.symfs);
	claim->section = section;
	claim->build_id = *id;
	claim->is_anonymous = !id->length;
	if (!path)
		return SYMJET_OK;
	claim->path = path;
	if (site->machine != SYMJET_OTHER_MACHINE || site->paths.symfs)
		return believe_path(site, claim);
	claim->standing = SJ_FOREIGN;
	return SYMJET_OK;
}

void sj_identify_vdso(const struct sj_site *site, const struct sj_claim *program, uint64_t start,
		      uint64_t highest, struct sj_claim *vdso)
{
	vdso->elf_class = SJ_MAX(start, highest) > UINT32_MAX ? ELFCLASS64 : ELFCLASS32;
	if (start <= UINT32_MAX && program && program->elf_class) {
		vdso->elf_class = program->elf_class;
		vdso->machine = program->machine;
	}
	SJ_EACH (image, &site->vdsos) {
		const struct sj_elf_header *header = &image->header;
		if (!*vdso->path && header->elf_class == vdso->elf_class &&
		    (!vdso->machine || header->machine == vdso->machine) &&
		    (vdso->is_anonymous || sj_build_id_matches(&vdso->build_id, &header->build_id)))
			vdso->path = image->path;
	}
}

bool sj_is_moved_code(uint64_t start, uint64_t last, uint64_t code_start, uint64_t code_last,
		      bool is_program)
{
	const uint64_t huge_page = 2 * SJ_MIB;
	if (start < code_start || last > code_last)
		return false;
	return is_program || (start == code_start && last == code_last) ||
	       (start % huge_page == 0 && (last + 1) % huge_page == 0);
}
