// Telling a symbol's version from the rest of its name. In .symtab a linker writes
// NAME@VERSION or NAME@@VERSION, but compilers also put @ in names.
#pragma once

#include "base/symbol.h"
#include "io/elf/handle.h"

// The versions that a file defines or needs, sorted. They live as long as the file's handle.
typedef SJ_VEC(const char *) sj_versions;

// Fills an empty list. A damaged section is no error, and only leaves the list shorter.
enum symjet_result sj_versions_read(struct sj_elf *elf, sj_versions *versions);

// Shortens the name, which a NUL must follow, if it ends in a version.
void sj_versions_strip(const sj_versions *versions, struct sj_symbol *symbol);
