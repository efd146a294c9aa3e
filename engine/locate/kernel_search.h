// The search for a recorded kernel's symbols, and whether it is the kernel that runs here.
#pragma once

#include "engine/locate/kernel_evidence.h"
#include "engine/locate/kernel_files.h"
#include "engine/locate/search_paths.h"

struct sj_kernel_findings {
	bool is_host;                 // this machine is shown to run the same build
	char problem[SJ_PROBLEM_MAX]; // why there is neither a kallsyms nor a vmlinux, if so
};

// Unless the caller named one, replaces the kallsyms and vmlinux of `files` with the best that
// the recording does not contradict. Fails on a passing fault, or if a kallsyms that the caller
// named is shown to be of another build.
enum symjet_result sj_kernel_search(const struct sj_search_paths *paths,
				    const struct sj_kernel_evidence *evidence,
				    struct sj_kernel_files *files,
				    struct sj_kernel_findings *findings);

// Whether this machine has this name, and runs this release.
bool sj_is_this_host(const char *host_name, const char *release);
