// Whether a vmlinux and a kallsyms describe the same kernel.
#pragma once

#include "engine/locate/kernel_files.h"

// Fails if functions have moved between the two. Gives kallsyms' address of the kernel's
// start minus vmlinux's. Sorts the symbols of both.
enum symjet_result sj_kernel_compare(struct sj_vmlinux *vmlinux, struct sj_kallsyms *kallsyms,
				     uint64_t *distance);

// The same for two lists, of any boots. Modules are not compared.
enum symjet_result sj_kallsyms_compare(struct sj_kallsyms *proven, struct sj_kallsyms *kallsyms);
