// The kernel's maps, from whichever of its files are at hand.
#pragma once

#include "engine/engine.h"
#include "io/linux/kallsyms.h"
#include "io/linux/modules.h"

#define SJ_KERNEL_NAME "[kernel.kallsyms]"

// What follows a kernel's build-id in the name of its kallsyms, given its reference address.
#define SJ_BOOT_KALLSYMS ".kallsyms-%jx"

// A zeroed struct has nothing.
struct sj_kernel {
	struct sj_kallsyms kallsyms; // empty if there is none
	struct sj_elf *vmlinux;
	sj_symbols vmlinux_symbols;
	struct sj_modules modules;

	bool has_slide;
	uint64_t slide;

	// What a recording tells.
	struct symjet_build_id build_id;
	bool is_foreign; // so a module's file here is its own only if their build-ids match
	const char *release;
	const char *reference; // a symbol that was at `reference_addr`, unless that is 0
	uint64_t reference_addr;
	uint64_t start, length; // of its map
	const char *problem;    // why there is neither file, if so
};

void sj_kernel_deinit(struct sj_kernel *kernel);

// Reads the files that the caller named.
enum symjet_result sj_kernel_read(struct sj_kernel *kernel, const struct symjet_kernel *files);

// Takes over `*elf` as vmlinux, and reads its symbols.
enum symjet_result sj_kernel_use_vmlinux(struct sj_kernel *kernel, struct sj_elf **elf);

// Builds the tables, and replaces the kernel's maps.
enum symjet_result sj_kernel_install(struct symjet_engine *engine, struct sj_kernel *kernel);

// With both files: kallsyms' address of the kernel's start, minus vmlinux's.
enum symjet_result sj_kernel_distance(const struct sj_kernel *kernel, uint64_t *distance);

// With both files, as symjet_check_kernel(). Sorts `vmlinux_symbols`.
enum symjet_result sj_kernel_compare(struct sj_kernel *kernel, symjet_difference_fn *report,
				     void *context, size_t *compared);
