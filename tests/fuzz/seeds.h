// The inputs that fuzzing starts from, and that the ordinary tests replay.
#pragma once

#include "support/blob.h"

// Parts the files of a directory in a recording's seed.
#define NEXT_FILE "NEXTFILE"

// Writes TARGET/NAME, and frees the blob.
void seed(const char *target, const char *name, struct blob contents);
void seed_text(const char *target, const char *name, const char *text);

void write_dwarf_seeds(void);
void write_elf_seeds(void);
void write_findings(void);
void write_go_seeds(void);
void write_perf_seeds(void);
void write_pprof_seeds(void);
void write_stored_seeds(void);
void write_text_seeds(void);
void write_unwind_seeds(void);
