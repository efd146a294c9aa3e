/* SPDX-License-Identifier: MIT */
/**
 * Errors without a thread-local, for goroutines and other tasks that move between threads.
 *
 * Each call that returns an enum symjet_result has a twin, whose name ends with `_r`. It takes a
 * struct symjet_error as its last argument, and fills that if it fails:
 *
 *   struct symjet_error error;
 *   if (symjet_resolve_r(engine, &batch, frames, &error) != SYMJET_OK)
 *           log(error.message);
 */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

struct symjet_error {
	char message[1024];
};

/* The library defines the twins from this same list. */
#ifndef SYMJET_TWIN
#define SYMJET_TWIN(call, arguments, ...) \
	SYMJET_API enum symjet_result call##_r(__VA_ARGS__, struct symjet_error *error);
#endif

SYMJET_TWIN(symjet_cache_create, (options, cache), const struct symjet_cache_options *options,
	    struct symjet_cache **cache)
SYMJET_TWIN(symjet_engine_create, (options, engine), const struct symjet_options *options,
	    struct symjet_engine **engine)

SYMJET_TWIN(symjet_update, (engine, events, count), struct symjet_engine *engine,
	    const struct symjet_event *events, size_t count)
SYMJET_TWIN(symjet_add_maps, (engine, pid, time, path), struct symjet_engine *engine, uint32_t pid,
	    uint64_t time, const char *path)
SYMJET_TWIN(symjet_add_process, (engine, pid, time), struct symjet_engine *engine, uint32_t pid,
	    uint64_t time)
SYMJET_TWIN(symjet_retire, (engine, watermark), struct symjet_engine *engine, uint64_t watermark)
SYMJET_TWIN(symjet_add_kernel, (engine, kernel), struct symjet_engine *engine,
	    const struct symjet_kernel *kernel)
SYMJET_TWIN(symjet_check_kernel, (vmlinux, kallsyms, report, context, compared),
	    const char *vmlinux, const char *kallsyms, symjet_difference_fn *report, void *context,
	    size_t *compared)

SYMJET_TWIN(symjet_resolve, (engine, batch, frames), struct symjet_engine *engine,
	    const struct symjet_batch *batch, struct symjet_frame *frames)

SYMJET_TWIN(symjet_names_acquire, (engine, dso, names), struct symjet_engine *engine, uint32_t dso,
	    struct symjet_names **names)
SYMJET_TWIN(symjet_names_get, (names, symbol, demangle, out), struct symjet_names *names,
	    uint32_t symbol, bool demangle, struct symjet_symbol *out)
SYMJET_TWIN(symjet_frame_name, (engine, frame, name, capacity), struct symjet_engine *engine,
	    const struct symjet_frame *frame, char *name, size_t capacity)
SYMJET_TWIN(symjet_demangle, (name, text, capacity), const char *name, char *text, size_t capacity)
SYMJET_TWIN(symjet_resolve_lines, (engine, batch, frames, chains), struct symjet_engine *engine,
	    const struct symjet_batch *batch, struct symjet_frame *frames,
	    struct symjet_chain *chains)
SYMJET_TWIN(symjet_lines_create, (engine, lines), struct symjet_engine *engine,
	    struct symjet_lines **lines)
SYMJET_TWIN(symjet_lines_get, (lines, frames, chains, count, demangle, levels),
	    struct symjet_lines *lines, const struct symjet_frame *frames,
	    const struct symjet_chain *chains, size_t count, bool demangle,
	    struct symjet_level *levels)
SYMJET_TWIN(symjet_preload_lines, (engine, dsos, count), struct symjet_engine *engine,
	    const uint32_t *dsos, size_t count)
SYMJET_TWIN(symjet_dso_line_info, (engine, dso, info), struct symjet_engine *engine, uint32_t dso,
	    struct symjet_line_info *info)
SYMJET_TWIN(symjet_symbolize, (engine, batch, options, answers), struct symjet_engine *engine,
	    const struct symjet_batch *batch, uint32_t options, struct symjet_answers **answers)

SYMJET_TWIN(symjet_dso_open, (engine, path, id, dso), struct symjet_engine *engine,
	    const char *path, const struct symjet_build_id *id, uint32_t *dso)
SYMJET_TWIN(symjet_dso_open_section, (engine, path, section, dso, start, size),
	    struct symjet_engine *engine, const char *path, const char *section, uint32_t *dso,
	    uint64_t *start, uint64_t *size)
SYMJET_TWIN(symjet_preload, (engine, dsos, count), struct symjet_engine *engine,
	    const uint32_t *dsos, size_t count)
SYMJET_TWIN(symjet_dso_info, (engine, dso, info), struct symjet_engine *engine, uint32_t dso,
	    struct symjet_dso_info *info)
SYMJET_TWIN(symjet_dso_places, (engine, dso, report, context), struct symjet_engine *engine,
	    uint32_t dso, symjet_place_fn *report, void *context)
SYMJET_TWIN(symjet_dso_symbols, (engine, dso, report, context), struct symjet_engine *engine,
	    uint32_t dso, symjet_symbol_fn *report, void *context)
SYMJET_TWIN(symjet_dso_caller_kind, (engine, dso, objdump_addr, kind), struct symjet_engine *engine,
	    uint32_t dso, uint64_t objdump_addr, enum symjet_caller_kind *kind)
SYMJET_TWIN(symjet_collect_names, (names, to), struct symjet_names *names,
	    const struct symjet_collection *to)
SYMJET_TWIN(symjet_collect_process, (engine, pid, to), struct symjet_engine *engine, uint32_t pid,
	    const struct symjet_collection *to)

SYMJET_TWIN(symjet_cache_add_file, (cache, id, fd), struct symjet_cache *cache,
	    const struct symjet_build_id *id, int fd)
SYMJET_TWIN(symjet_cache_add_layout, (cache, id, segments, count), struct symjet_cache *cache,
	    const struct symjet_build_id *id, const struct symjet_segment *segments, size_t count)

SYMJET_TWIN(symjet_convert, (engine, batch, to, locations), struct symjet_engine *engine,
	    const struct symjet_batch *batch, enum symjet_space to,
	    struct symjet_location *locations)
SYMJET_TWIN(symjet_dso_find, (engine, pid, time, path, dso), struct symjet_engine *engine,
	    uint32_t pid, uint64_t time, const char *path, uint32_t *dso)

SYMJET_TWIN(symjet_engine_stats, (engine, stats), struct symjet_engine *engine,
	    struct symjet_stats *stats)

SYMJET_TWIN(symjet_index, (indexing), const struct symjet_indexing *indexing)

SYMJET_TWIN(symjet_pool_run, (pool), const struct symjet_pool *pool)

SYMJET_TWIN(symjet_recording_open, (engine, options, recording), struct symjet_engine *engine,
	    const struct symjet_recording_options *options, struct symjet_recording **recording)
SYMJET_TWIN(symjet_recording_replay, (recording, replay), struct symjet_recording *recording,
	    const struct symjet_replay *replay)
SYMJET_TWIN(symjet_recording_info, (recording, info), struct symjet_recording *recording,
	    struct symjet_recording_info *info)
SYMJET_TWIN(symjet_recording_event, (recording, event, type), struct symjet_recording *recording,
	    uint32_t event, struct symjet_event_type *type)

SYMJET_TWIN(symjet_interner_create, (engine, interner), struct symjet_engine *engine,
	    struct symjet_interner **interner)
SYMJET_TWIN(symjet_intern, (interner, samples, options, interned), struct symjet_interner *interner,
	    const struct symjet_samples *samples, uint32_t options,
	    const struct symjet_interned **interned)

SYMJET_TWIN(symjet_profile_create, (details, profile), uint32_t details,
	    struct symjet_profile **profile)
SYMJET_TWIN(symjet_profile_add_recording, (profile, recording, threads),
	    struct symjet_profile *profile, struct symjet_recording *recording, uint32_t threads)
SYMJET_TWIN(symjet_counter_create, (profile, engine, recording, counter),
	    struct symjet_profile *profile, struct symjet_engine *engine,
	    struct symjet_recording *recording, struct symjet_counter **counter)
SYMJET_TWIN(symjet_counter_add, (counter, samples, interned), struct symjet_counter *counter,
	    const struct symjet_samples *samples, const struct symjet_interned **interned)
SYMJET_TWIN(symjet_profile_merge, (profile, other), struct symjet_profile *profile,
	    const struct symjet_profile *other)
SYMJET_TWIN(symjet_profile_write, (profile, report, info), const struct symjet_profile *profile,
	    const struct symjet_report *report, struct symjet_report_info *info)

#undef SYMJET_TWIN
