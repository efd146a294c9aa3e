// What is mapped where, and a pool of addresses whose right answers are known.
#pragma once

#include "bench/workloads/image.h"

#define BATCH_ROWS 4096
#define FIRST_PID 1000
#define PLUGIN_ROOM (UINT64_C(1) << 32)

enum scene_kind {
	SCENE_VMLINUX,
	SCENE_KALLSYMS,
	SCENE_ELF,
	SCENE_PROCESSES,
};

struct mapping {
	uint64_t start, length, pgoff;
	uint64_t bias; // runtime address minus objdump address
	uint64_t time;
	size_t image;
};

// Process n has pid FIRST_PID + n, and the nth run of `maps_each` mappings. A
// kernel is one process with one mapping, of which nothing but `bias` is set.
//
// In SCENE_PROCESSES, the last mapping of each process is a plug-in. It is unloaded again and
// again, and another library takes its address, so a row's time decides its name.
struct scene {
	const char *name;
	enum scene_kind kind;
	const char *path;
	const struct image *images;
	size_t image_count;
	struct mapping *mappings;
	size_t process_count, maps_each;
	struct mapping *reloads; // the nth run of `reloads_each` is process n's, in order of time
	size_t reloads_each;
	uint64_t start_time; // by which every process has its first mappings
	uint64_t end_time;   // after the last reload
};

struct expectation {
	const struct function *function;
	uint64_t offset;
};

enum spread {
	UNIFORM, // every function is as likely, and so is every time from start to end
	SKEWED,  // the same, but functions, files and processes follow Zipf's law
	LATEST,  // as UNIFORM, but after the last change to any map
};

struct workload {
	char name[32];
	struct scene *scene;
	enum spread spread;

	size_t count; // a multiple of BATCH_ROWS
	uint64_t *addrs;
	uint64_t *objdump_addrs; // for peers that know one file, and no maps
	// These three are NULL, but in SCENE_PROCESSES.
	uint32_t *pids, *flags;
	uint64_t *times;
	struct expectation *expected;
};

// The workloads of the inputs given, of which only names, kinds and paths are set.
struct workload *workloads_list(size_t *count);

// Each fills in the rest on its first call. It lasts until exit.
void scene_prepare(struct scene *scene);
void workload_prepare(struct workload *workload);

static inline bool scene_is_kernel(const struct scene *scene)
{
	return scene->kind == SCENE_VMLINUX || scene->kind == SCENE_KALLSYMS;
}

// Writes a one-file workload for commands to resolve, and prints the path of the
// file that holds its symbols. PREFIX.u64 and PREFIX.txt get objdump addresses, and
// PREFIX.names the acceptable names for the first of them, separated by tabs.
void workload_export(struct workload *workload, const char *prefix);
