#include "engine/locate/claim.h"

#include <elf.h>

#include "base/text.h"
#include "io/file.h"

struct sj_claim sj_claim_of(enum symjet_dso_kind kind, const char *name, const char *symfs)
{
	return (struct sj_claim){.kind = kind,
				 .name = name,
				 .path = "",
				 .symfs = symfs ? symfs : "",
				 .section = ".text",
				 .copy = ""};
}

uint64_t sj_claim_hash(const struct sj_claim *claim)
{
	uint64_t hash = sj_hash_mix(sj_hash_string(claim->name), sj_hash_string(claim->symfs));
	hash = sj_hash_bytes(hash, claim->section, strlen(claim->section));
	hash = sj_hash_bytes(hash, claim->build_id.bytes, claim->build_id.length);
	hash = sj_hash_mix(sj_hash_mix(hash, claim->inode), claim->generation);
	return sj_hash_mix(sj_hash_mix(hash, claim->stamp.inode), claim->stamp.mtime);
}

static bool same_text(const struct sj_claim *a, const struct sj_claim *b)
{
	return !strcmp(a->name, b->name) && !strcmp(a->path, b->path) &&
	       !strcmp(a->symfs, b->symfs) && !strcmp(a->section, b->section) &&
	       !strcmp(a->copy, b->copy);
}

bool sj_claims_alike(const struct sj_claim *a, const struct sj_claim *b)
{
	return a->kind == b->kind && a->standing == b->standing && a->inode == b->inode &&
	       a->generation == b->generation && a->machine == b->machine &&
	       a->elf_class == b->elf_class && a->is_explicit == b->is_explicit &&
	       a->is_anonymous == b->is_anonymous && a->is_at_hand == b->is_at_hand &&
	       a->has_host_vdso == b->has_host_vdso && a->is_live == b->is_live &&
	       !memcmp(&a->stamp, &b->stamp, sizeof a->stamp) &&
	       sj_build_ids_equal(&a->build_id, &b->build_id) && same_text(a, b);
}

// A claim is not portable if a later map could show which of several copies fits, or where a copy
// lies.
bool sj_claim_is_portable(const struct sj_claim *claim)
{
	bool is_mapped_file = claim->kind == SYMJET_DSO_FILE && !claim->is_explicit && *claim->path;
	if (!is_mapped_file || claim->standing == SJ_PROVEN)
		return sj_claim_identifies(claim);
	return sj_claim_identifies(claim) && claim->code.length &&
	       (sj_is_believed(claim->standing) || claim->is_at_hand ||
		claim->standing == SJ_FOREIGN);
}

size_t sj_claim_text_size(const struct sj_claim *claim)
{
	const char *strings[] = {claim->name, claim->path, claim->symfs, claim->section,
				 claim->copy};
	size_t size = 0;
	for (size_t i = 0; i < SJ_COUNT(strings); i++)
		size += strlen(strings[i]) + 1;
	return size;
}

void sj_claim_move_text(struct sj_claim *claim, char *text)
{
	const char **strings[] = {&claim->name, &claim->path, &claim->symfs, &claim->section,
				  &claim->copy};
	for (size_t i = 0; i < SJ_COUNT(strings); i++) {
		const char *old = *strings[i];
		*strings[i] = text;
		text = stpcpy(text, old) + 1;
	}
}

bool sj_path_undeleted(const char *path, char *plain)
{
	struct sj_text text = sj_text_of(path);
	bool is_deleted = sj_text_drop(&text, " (deleted)");
	sj_path(plain, "%.*s", (int)sj_text_length(text), text.at);
	return is_deleted;
}

const char *sj_missing_mark(const struct sj_claim *claim, char *path)
{
	return sj_path(path, "/.missing/%ju-%u-%.200s", (uintmax_t)claim->inode, claim->generation,
		       sj_base_name(claim->name));
}

const char *sj_collected_vdso(uint8_t elf_class)
{
	return elf_class == ELFCLASS32 ? "/vdso32.so" : "/vdso64.so";
}
