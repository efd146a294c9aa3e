// Where `collect` stores a kernel's files, so that kernel_search.c finds them again.
#pragma once

#include "engine/locate/kernel_evidence.h"
#include "io/elf/elf.h"
#include "io/file.h"

// What follows a kernel's build-id in the name of its kallsyms. There is one for each boot,
// since modules move.
#define SJ_BOOT_SUFFIX_MAX 32
const char *sj_boot_suffix(const struct sj_kernel_evidence *evidence,
			   char suffix[SJ_BOOT_SUFFIX_MAX]);

// Both return a path within the directory. `evidence` may be NULL.
const char *sj_kallsyms_stored_as(const struct sj_kernel_evidence *evidence,
				  char path[SJ_PATH_MAX]);
const char *sj_vmlinux_stored_as(const struct sj_elf *vmlinux,
				 const struct sj_kernel_evidence *evidence, char path[SJ_PATH_MAX]);
