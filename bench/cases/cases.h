// Each call registers one family of benchmarks.
#pragma once

#include "bench/harness/runner.h"
#include "bench/workloads/workload.h"

// What a batch is resolved to.
enum product {
	IDS,
	NAMES, // a pointer to each string
};

static inline const char *family_of(enum product product)
{
	return product == IDS ? "resolve" : "names";
}

void add_resolve_cases(struct workload *workload);
void add_floor_case(struct workload *workload);
void add_load_cases(struct workload *workload);
void add_thread_cases(struct workload *workload);
void add_writer_cases(struct workload *workload);
void add_memory_case(struct workload *workload);
void add_line_cases(struct workload *workload);
void add_index_cases(struct workload *workload);
void add_gsym_cases(struct workload *workload); // only if HAVE_GSYM
void add_preload_cases(void);
void add_publish_cases(void);

// Thread counts to try: 1, 2, 4 and so on, ending with every CPU; then 0.
static inline size_t next_thread_count(size_t threads)
{
	size_t most = SJ_MAX(symjet_default_threads(), 2);
	return threads < most ? SJ_MIN(2 * threads, most) : 0;
}
