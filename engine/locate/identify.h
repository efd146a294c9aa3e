// What a mapped path stands for: a file, the vDSO, or code that a JIT names.
#pragma once

#include "engine/locate/evidence.h"

enum sj_backing {
	SJ_BY_FILE,
	SJ_BY_FILE_OR_JIT, // no ELF file was seen there, and JITs map files of their own
	SJ_BY_JIT,
	SJ_IS_JITDUMP, // a JIT announces its dump by mapping it
	SJ_BY_NOTHING, // [stack], [vsyscall] and the like
};

struct sj_identity {
	enum sj_backing backing;
	struct sj_evidence evidence;
};

// These fail only on a passing fault.

// A vDSO's claim still needs sj_identify_vdso().
enum symjet_result sj_identify_map(const struct sj_site *site, const struct sj_source *source,
				   const struct sj_sighting *seen, struct sj_identity *identity);

// A file that the caller names by a path, a build-id or both. `text` is SJ_PATH_MAX bytes.
enum symjet_result sj_identify_named(const struct sj_site *site, const char *path,
				     const struct symjet_build_id *id, char *text,
				     struct sj_claim *claim);

// One section of a module. `path` may be NULL.
enum symjet_result sj_identify_module(const struct sj_site *site, const char *name,
				      const char *section, const char *path,
				      const struct symjet_build_id *id, struct sj_claim *claim);

// A 32-bit process has a vDSO of its own, and the other would give it plausible names.
// `program` is the claim of its executable, or NULL; the vDSO lies at `start`, and the
// highest other map at `highest`.
void sj_identify_vdso(const struct sj_site *site, const struct sj_claim *program, uint64_t start,
		      uint64_t highest, struct sj_claim *vdso);

// Whether anonymous code at [start, last], laid over a file's code at [code_start, code_last],
// is that code moved to huge pages. munmap is never recorded, so a library may as well have
// been unloaded; a program cannot be.
bool sj_is_moved_code(uint64_t start, uint64_t last, uint64_t code_start, uint64_t code_last,
		      bool is_program);
