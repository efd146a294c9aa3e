// The files that describe a kernel, read.
#pragma once

#include "io/elf/elf.h"
#include "io/linux/kallsyms.h"
#include "io/linux/modules.h"

#define SJ_RELEASE_MAX 128

struct sj_vmlinux {
	struct sj_elf *elf; // NULL if there is none
	sj_symbols symbols;
	bool is_supplied; // by the caller, so no path leads to it
};

// Fills a zeroed struct, which needs deinit either way, and takes over `*elf`.
enum symjet_result sj_vmlinux_read(struct sj_elf **elf, struct sj_vmlinux *vmlinux);
void sj_vmlinux_deinit(struct sj_vmlinux *vmlinux);

// A zeroed struct has nothing.
struct sj_kernel_files {
	struct sj_kallsyms kallsyms; // without symbols if there is none
	struct sj_vmlinux vmlinux;
	bool are_given;    // the caller named one of those two, so neither is searched for
	bool is_confirmed; // the given kallsyms agrees with a file of the recorded build

	// These come only from the caller.
	struct sj_modules modules;
	bool are_running_modules; // of this machine
	bool has_slide;
	uint64_t slide;
};

// Reads the files that the caller named into a zeroed struct, which needs deinit either way.
enum symjet_result sj_kernel_files_read(const struct symjet_kernel *given,
					struct sj_kernel_files *files);
void sj_kernel_files_deinit(struct sj_kernel_files *files);

#define SJ_RUNNING_KALLSYMS "/proc/kallsyms"

// Whether their kallsyms is this machine's own.
bool sj_kernel_files_are_running(const struct sj_kernel_files *files);

// The kernel's release, as uname -r prints it; "" if the files do not tell.
enum symjet_result sj_kernel_files_release(const struct sj_kernel_files *files,
					   char release[SJ_RELEASE_MAX]);

// The symbols that mark where parts of the kernel end.
enum sj_kernel_end {
	SJ_END_OF_TEXT,
	SJ_END_OF_DATA,
	SJ_END_OF_INIT_TEXT,
	SJ_END_OF_ALL,
	SJ_KERNEL_ENDS,
};

// The names of those, and then of the two that may mark its start.
#define SJ_KERNEL_MARKS (SJ_KERNEL_ENDS + 2)
extern const char *const sj_kernel_marks[SJ_KERNEL_MARKS];

// The addresses of the ends in a file; 0 for those that it lacks.
void sj_kallsyms_ends(const struct sj_kallsyms *kallsyms, uint64_t ends[SJ_KERNEL_ENDS]);
enum symjet_result sj_vmlinux_ends(const struct sj_vmlinux *vmlinux, uint64_t ends[SJ_KERNEL_ENDS]);
