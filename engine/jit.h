// One process's JIT code: its jitdump, and behind that its perf map.
//
// Unlike other tables this one grows, so it has a lock, which readers share. Each
// refresh reads only what was appended. Symbols are only ever added, so their ids
// and names last as long as the DSO.
#pragma once

#include "engine/dso.h"

struct sj_jit_owner {
	uint32_t pid;
	uint32_t uid, flags; // as in struct symjet_event
	uint64_t addr;       // one that the process maps, to know it by
};

// Makes a new JIT DSO, under the writers' lock. `jitdump` is its path, or NULL.
enum symjet_result sj_jit_register(struct symjet_engine *engine, const struct sj_jit_owner *owner,
				   const char *jitdump, struct sj_dso **dso);

// For the registry.
struct sj_jit *sj_jit_create(struct sj_dso *dso, const struct sj_jit_owner *owner);
void sj_jit_destroy(struct sj_jit *jit);

struct sj_jit_owner sj_jit_owner(const struct sj_jit *jit);
bool sj_jit_same_files(const struct sj_jit *a, const struct sj_jit *b);

// Whether the first refresh, which may be long, is over.
bool sj_jit_is_warm(const struct sj_jit *jit);

// Catches up with the files. Fails only on a passing fault.
enum symjet_result sj_jit_refresh(struct sj_jit *jit);

// The rest need the shared lock.
void sj_jit_lock(struct sj_jit *jit);
void sj_jit_unlock(struct sj_jit *jit);

struct symjet_frame sj_jit_find(const struct sj_jit *jit, uint64_t addr, uint64_t time);
bool sj_jit_symbol(const struct sj_jit *jit, uint32_t id, struct symjet_symbol *symbol);
void sj_jit_describe(const struct sj_jit *jit, struct symjet_dso_info *info);

// Opens the perf map (0) or the jitdump (1), with all the checks of a refresh.
// `path` gets where it belongs under a symfs.
#define SJ_JIT_FILES 2
enum symjet_result sj_jit_open(struct sj_jit *jit, size_t which, int *fd, char *path);
