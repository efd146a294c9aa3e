// An object is whatever lies behind a DSO: a mapped file, the kernel or a part of it, or a
// process's JIT code. It belongs to a cache, and knows no engine and no DSO id. Engines share it
// only if nothing that one of them does could change another's answers for the worse.
//
// A build has the symbols, and is shared by all copies of a file. An object has the layout of
// one file. A binding joins the two, and ports lead maps to it:
//
//   range --> port --> view --> table
//               `--> object --> binding --> build
//                       `--> headers
#pragma once

#include "base/list.h"
#include "engine/cache/load.h"
#include "engine/locate/collection.h"
#include "engine/locate/line_files.h"
#include "engine/sync/errands.h"
#include "index/search.h"

// The way into an object for one kind of map, or for queries that name its DSO.
struct sj_port {
	// What search routines follow. Stores are release stores, and pair with acquire loads in
	// index/routine*.h and probe.c.
	sj_view_link link;
	// Always the empty view, for ranges that must take the plain lookup.
	sj_view_link closed;
	_Atomic(const struct sj_view *) view; // what `link` is unless the budget has hidden it

	// Immutable.
	struct sj_object *object;
	enum sj_side side;
	struct sj_shape shape;

	// Under the cache's lock.
	size_t refs;
	struct sj_link siblings;
};

// A build whose file was missing may later be mapped from another path, where there is a copy. The
// copy serves only queries from that map's time on. Otherwise an answer would depend on how far the
// events had run ahead of the samples.
struct sj_turn_up {
	uint64_t time;
	enum symjet_status before; // the answer until then; 0 if the file is no such copy
};

// Immutable, and kept as long as the object.
struct sj_headers {
	struct sj_layout layout;
	struct sj_turn_up turn_up;
	struct sj_headers *replaced;
};

// One address in code that has no table to be searched inside a read-side section.
struct sj_code_query {
	uint64_t addr, time;
	uint32_t mapper; // the pid that mapped the memory: an ancestor's, if it was inherited
};

struct sj_instructions;

// All are called outside read-side sections with no lock held, but for `rescan`. All but
// `collect` and `destroy` may be NULL, and then there is nothing to do.
struct sj_object_type {
	// Each fails only on a passing fault. The object is held while its symbols load.
	enum symjet_result (*load_headers)(struct sj_object *object);
	enum symjet_result (*load_symbols)(struct sj_object *object);
	// As sj_find_files(), for one whose symbols may be read a little at a time.
	enum symjet_result (*find_files)(struct sj_object *object, struct sj_found *found);
	// The same for one that may have unwind rules: an ELF file, with or without its debug file.
	enum symjet_result (*find_code)(struct sj_object *object, bool with_debug_file,
					struct sj_found *found);
	// As sj_instructions_read(), with the file that holds its code. It may fail in any way.
	enum symjet_result (*open_instructions)(struct sj_object *object,
						struct sj_instructions *instructions);
	// As sj_find_line_files(). `symbols` is NULL unless they are whole, as the kernel's are.
	// The call is NULL only if the table grows.
	enum symjet_result (*find_lines)(struct sj_object *object, const struct sj_table *symbols,
					 struct sj_line_files *files);
	// Under the cache's lock: makes the next use look for what was missing.
	void (*rescan)(struct sj_object *object);
	// Adds what the headers and the binding do not tell. The name and kind are set.
	void (*describe)(struct sj_object *object, struct symjet_dso_info *info);
	enum symjet_result (*list_places)(struct sj_object *object, symjet_place_fn *report,
					  void *context);
	enum symjet_result (*list_symbols)(struct sj_object *object, symjet_symbol_fn *report,
					   void *context);
	enum symjet_result (*collect)(struct sj_object *object,
				      const struct sj_collector *collector);
	// Frees all that is the type's own, and the object.
	void (*destroy)(struct sj_object *object);
	// In a shared cache it outlasts its engines, so that the next finds it or its build.
	bool is_kept_idle;
	// For a table that grows, which has no binding. Else NULL.
	const struct sj_growing_type *growing;
};

// Such a table has a lock, which readers share between `enter` and `leave`.
struct sj_growing_type {
	// Whether loading has been done once, and so is quick from now on.
	bool (*is_warm)(const struct sj_object *object);
	// It rises when the table changes. It needs no lock.
	uint64_t (*changes)(const struct sj_object *object);
	void (*enter)(struct sj_object *object);
	void (*leave)(struct sj_object *object);
	// The frame's DSO is 0 for the object's own.
	struct symjet_frame (*find)(const struct sj_object *object, struct sj_code_query query);
	// Whether `find` gives that answer at all later times too, until the table next changes.
	bool (*lasts)(const struct sj_object *object, struct sj_code_query query);
	// The id of the chain at so many bytes into one of its own symbols; 0 if there is none.
	uint64_t (*find_line)(const struct sj_object *object, uint32_t symbol, uint64_t offset);
	// These take the lock themselves. `find_line` finds nothing until `load_lines` has
	// succeeded. From then on loading symbols loads their lines too, and `load_lines` returns
	// at once.
	enum symjet_result (*load_lines)(struct sj_object *object);
	bool (*get_symbol)(struct sj_object *object, uint32_t id, struct symjet_symbol *symbol);
	// Sets the file, line and column of a chain's one level. The file lasts as the object does.
	bool (*get_line)(struct sj_object *object, uint64_t chain, struct symjet_level *level);
	void (*describe_lines)(struct sj_object *object, struct symjet_line_info *info);
	// Samples, in time order, can show what had been announced by then.
	bool (*wants_samples)(const struct sj_object *object);
	enum symjet_result (*note_samples)(struct sj_object *object,
					   const struct sj_code_query *samples, size_t count);
};

struct sj_object {
	// For readers. Release stores under the cache's lock pair with acquire loads in probe.c.
	_Atomic(struct sj_binding *) binding; // NULL without a table
	_Atomic(struct sj_headers *) headers; // NULL until a file is found
	struct sj_load headers_load, symbols_load;
	// From a download. Rows that lack them are pending, and call for sj_object_need_offsets().
	atomic_bool may_get_offsets;
	// NULL until they are needed. The one exchange in call_sites.c pairs with the loads there.
	_Atomic(struct sj_instructions *) instructions;
	struct sj_port whole[2]; // by side, for maps of any shape

	// Immutable.
	const struct sj_object_type *type;
	struct symjet_cache *cache;
	enum symjet_dso_kind kind;
	const char *name;

	atomic_uint refs; // it reaches 0 only under the cache's lock
	struct sj_errand errand, lines_errand;
	struct sj_watcher watcher; // ends under the cache's lock

	// Under the cache's lock.
	struct sj_list ports;      // besides `whole`
	struct sj_rule_set *rules; // NULL until a stack is unwound through it
	size_t holds;              // while there are any, no binding of it goes
	bool wants_all;            // of its symbols, from the background
	bool is_requested;         // still to be loaded in the background
	uint64_t evicted_at;       // the budget's count of evicted bytes, when its table last went
	uint64_t hash;             // under which the cache's set has it, if `is_findable`
	bool is_findable;
	struct sj_link idle;
};
