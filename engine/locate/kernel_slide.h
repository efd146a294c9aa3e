// How far the kernel had moved from the addresses in its files, and what contradicts that.
//
// Both calls take the recording's evidence and the slide that the caller gave, either of
// which may be NULL. They fail with SYMJET_BAD_DATA if the recording contradicts the file or
// that slide, and with SYMJET_NOT_FOUND if it has a map that cannot be matched to the file.
#pragma once

#include "engine/locate/kernel_evidence.h"
#include "engine/locate/kernel_files.h"

// Runtime addresses minus those of kallsyms, which has its own boot's slide already.
enum symjet_result sj_kallsyms_shift(const struct sj_kallsyms *kallsyms,
				     const struct sj_kernel_evidence *evidence,
				     const uint64_t *given, uint64_t *shift);

// Runtime addresses minus those of vmlinux. `*slide` comes in as what holds if nothing else tells.
enum symjet_result sj_vmlinux_slide(const struct sj_vmlinux *vmlinux,
				    const struct sj_kernel_evidence *evidence,
				    const uint64_t *given, uint64_t *slide);

// Whether the end of the recorded map says anything about the build.
bool sj_kernel_map_ends_at_a_symbol(const struct sj_kernel_evidence *evidence);

// Fails if the recording has a build-id for its kernel, and the file another.
enum symjet_result sj_vmlinux_check_build(const struct sj_elf *elf,
					  const struct sj_kernel_evidence *evidence);
