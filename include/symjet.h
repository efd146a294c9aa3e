/* SPDX-License-Identifier: MIT */
/**
 * symjet turns instruction addresses into symbols, in bulk.
 *
 * Create an engine, tell it what is mapped where, and resolve batches of addresses into frames.
 * Each address of a batch is a row. A frame holds ids; names are fetched by id. The rules below
 * hold for every call. The list at the end tells which header has which calls.
 *
 * Tables. A file's symbols and lines are loaded into tables when an address first needs them. Under
 * a memory budget, a table that is not held may be evicted, and is then loaded again on demand.
 *
 * Addresses. A DSO is one file's symbols, and a map is where it was loaded. The
 * same instruction has an address in each of three spaces:
 *
 *   runtime  what the CPU executed, and what a profiler samples;
 *   offset   its position in the file: runtime - map start + pgoff;
 *   objdump  the ELF virtual address, which objdump, nm and addr2line print.
 *
 * Offset and objdump differ by an amount that each PT_LOAD segment sets for itself. In a kernel
 * module, objdump counts from the start of the section. In vmlinux it is runtime - slide, where the
 * slide is how far KASLR has moved the kernel. kallsyms and JIT maps have no file behind them, so
 * all three are equal.
 *
 * Time. Events and queries may carry a time, on any one clock (jitdump files
 * need CLOCK_MONOTONIC nanoseconds). A query sees its process as it was at that
 * time. Time 0 means now.
 *
 * Threads. Any thread may make any call at any moment, without registering;
 * only destroying an object must not race with its use. Callbacks must not call
 * the engine that called them unless their description allows it. No call is
 * async-signal-safe. The library never prints, exits or installs a signal handler,
 * and its loading threads block all signals. One exception: liburcu aborts if it
 * cannot map a page for a thread's first call. It opens a socket only if the option
 * `debuginfod` is set. A calling thread needs 512 KiB of stack, mostly for the demangler.
 *
 * Fork. A child must neither use nor destroy an engine or a cache of its parent.
 * It may create its own. The library registers liburcu-bp's fork handlers, so the
 * program must not call urcu_bp_before_fork() itself.
 *
 * Ids. A DSO id, or a DSO id and a symbol id together, never comes to mean
 * anything else within one engine. An id can expire: see symjet_retire() and
 * symjet_names_acquire(). Strings and arrays passed in are copied.
 *
 * Errors. A call that fails returns why, describes it in symjet_last_error(),
 * and leaves the engine usable. An address without a name is not an error. A caller
 * that may change threads between two calls, as in Go, uses the twins in twins.h.
 *
 * ABI. If a struct begins with `size`, set that to the struct's sizeof. Zero in any other field
 * means the default. Enum values are permanent. The soname changes with every incompatible release;
 * the ABI freezes at version 1.0.
 */
#ifndef SYMJET_H
#define SYMJET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SYMJET_API __attribute__((visibility("default")))

/*
 * The calls, in the order in which to read them. The first five headers are all that it takes to
 * name the addresses of a process. Read each of the others when you need its topic. Include only
 * <symjet.h>.
 */
/* clang-format off */
#include "symjet/results.h"     /* what calls return */
#include "symjet/engine.h"      /* caches and engines, and their options */
#include "symjet/processes.h"   /* saying what is mapped where */
#include "symjet/resolve.h"     /* from addresses to frames */
#include "symjet/names.h"       /* from frames to names, source lines and inlined frames */
#include "symjet/dsos.h"        /* files: opening, describing and collecting them */
#include "symjet/supplying.h"   /* giving a cache the files of one build */
#include "symjet/convert.h"     /* between the three address spaces */
#include "symjet/stats.h"       /* counters */
#include "symjet/index.h"       /* writing stored indexes */
#include "symjet/pool.h"        /* streaming work through threads, in order */
#include "symjet/recordings.h"  /* reading perf.data */
#include "symjet/interning.h"   /* resolving each distinct frame of many stacks once */
#include "symjet/profiles.h"    /* counting stacks, and writing their totals */
#include "symjet/twins.h"       /* errors without a thread-local */
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
