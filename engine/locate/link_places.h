// Where the files that DWARF refers to are looked for: those of dwz, and each .dwo and .dwp.
#pragma once

#include "engine/locate/wanted.h"
#include "io/dwarf/links.h"

// For the DWARF in `elf`. It copies all that it needs, but for the stores, and for the alt
// file if that has been found: that is borrowed until the link to it has been followed.
enum symjet_result sj_link_places_create(const struct sj_wanted *wanted, const struct sj_elf *elf,
					 const struct sj_elf *alt, struct sj_dwarf_places **places);

// Where a collected directory has such a file.
const char *sj_link_stored_as(const struct sj_claim *claim, const struct sj_elf *elf,
			      const struct sj_dwarf_link *link, char *path);
