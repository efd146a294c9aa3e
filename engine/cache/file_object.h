// The object of an ELF file: a program, a library, a module or the vDSO. Each is loaded once,
// on whichever thread needs it first. Its files are found again whenever its table has been
// evicted.
#pragma once

#include "engine/cache/object.h"

// Gives a reference to the object of a claim: a new one, unless the claim is portable. Reads no
// file.
enum symjet_result sj_file_object_open(struct symjet_cache *cache, const struct sj_claim *claim,
				       struct sj_object **object);

// NULL for an object of another type.
const struct sj_claim *sj_object_claim(const struct sj_object *object);

// The rest do nothing for an object of another type.

// Tells of one more map. `live` has no pid unless the process runs here.
void sj_object_note_map(struct sj_object *object, struct sj_live_map live, struct sj_shape code);

// Tells that its machine has mapped the same build from `path`, where it is to be had. A shared
// object takes no notice.
enum symjet_result sj_object_note_copy(struct sj_object *object, const char *path, uint64_t time);

// Tells that someone asks by file offsets, for which the next load may download the executable.
void sj_object_need_offsets(struct sj_object *object);

// Under the cache's lock: a rescan, for a layout that the caller has given in place of any other.
void sj_object_note_layout(struct sj_object *object);
