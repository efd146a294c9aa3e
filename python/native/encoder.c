// Each DSO has a flat array from symbol id to dictionary index. It is only a cache in
// front of the dictionary, and grows as lookups pay for it, so that a few rows in a
// huge DSO do not cost an array of all its symbols.
#include "encoder.h"

#include <stdlib.h>
#include <string.h>

#include "engine/cache/objects.h"
#include "engine/machine/machine.h"

#define CACHE_ENTRIES_PER_LOOKUP 256

// A code is an index, SJPY_NULL or this, which memset() can write. The two have a high
// bit each to themselves, so that OR tells whether either occurs in a batch.
#define UNKNOWN_BYTE 0x80
#define UNKNOWN ((int32_t)0x80808080)

// Names that are fetched into the CPU's cache together.
#define GROUP 32

struct sjpy_dso {
	uint32_t id;
	bool described;
	bool is_checked; // by sjpy_encoder_hold_loaded(), for this batch
	int32_t *codes;
	size_t code_count, lookups;
	int32_t name, build_id;
	struct symjet_names *names; // held until sjpy_encoder_let_go()
};

// NULL if memory ran out.
static struct sjpy_dso *find_or_add_dso(struct sjpy_encoder *encoder, uint32_t id)
{
	size_t number = sj_map_get(&encoder->numbers, id);
	if (!number) {
		SJ_AUTO_FREE struct sjpy_dso *made = malloc(sizeof *made);
		number = encoder->dsos.count + 1;
		if (!made || !sj_vec_reserve(&encoder->dsos, 1) ||
		    !sj_map_set(&encoder->numbers, id, number))
			return NULL;
		*made = (struct sjpy_dso){.id = id, .name = SJPY_NULL, .build_id = SJPY_NULL};
		encoder->dsos.at[encoder->dsos.count++] = SJ_TAKE(made);
	}
	return encoder->recent[id % SJPY_RECENT_DSOS] = encoder->dsos.at[number - 1];
}

static inline struct sjpy_dso *dso_for(struct sjpy_encoder *encoder, uint32_t id)
{
	struct sjpy_dso *dso = encoder->recent[id % SJPY_RECENT_DSOS];
	return SJ_UNLIKELY(dso->id != id) ? find_or_add_dso(encoder, id) : dso;
}

// For a DSO that has not been met, one of which nothing is cached.
static inline const struct sjpy_dso *peek_dso(const struct sjpy_encoder *encoder, uint32_t id)
{
	static const struct sjpy_dso unmet;
	const struct sjpy_dso *dso = encoder->recent[id % SJPY_RECENT_DSOS];
	if (!SJ_UNLIKELY(dso->id != id))
		return dso;
	size_t number = sj_map_get(&encoder->numbers, id);
	return number ? encoder->dsos.at[number - 1] : &unmet;
}

bool sjpy_encoder_init(struct sjpy_encoder *encoder, struct symjet_engine *engine, bool demangle)
{
	*encoder = (struct sjpy_encoder){.engine = engine, .demangle = demangle};
	struct sjpy_dso *none = find_or_add_dso(encoder, 0);
	for (size_t i = 0; i < SJPY_RECENT_DSOS; i++)
		encoder->recent[i] = none;
	return none != NULL;
}

void sjpy_encoder_deinit(struct sjpy_encoder *encoder)
{
	sjpy_encoder_let_go(encoder);
	SJ_EACH (dso, &encoder->dsos) {
		free((*dso)->codes);
		free(*dso);
	}
	free(encoder->dsos.at);
	free(encoder->locations.at);
	sj_map_deinit(&encoder->numbers);
	for (size_t i = 0; i < SJPY_DICTIONARIES; i++)
		sjpy_dictionary_deinit(&encoder->dictionaries[i]);
}

static void remember(struct sjpy_encoder *encoder, struct sjpy_dso *dso, uint32_t symbol,
		     int32_t index)
{
	dso->lookups++;
	if (symbol >= dso->code_count) {
		if (symbol / CACHE_ENTRIES_PER_LOOKUP > dso->lookups)
			return;
		size_t count = (size_t)symbol + symbol / 4 + SYMJET_FIRST_SYMBOL;
		if (count > UINT32_MAX)
			return;
		int32_t *codes = reallocarray(dso->codes, count, sizeof *codes);
		if (!codes)
			return;
		memset(codes + dso->code_count, UNKNOWN_BYTE,
		       (count - dso->code_count) * sizeof *codes);
		encoder->code_count += count - dso->code_count;
		dso->codes = codes;
		dso->code_count = count;
	}
	dso->codes[symbol] = index;
}

static inline int32_t cached(const struct sjpy_dso *dso, uint32_t symbol)
{
	return symbol < dso->code_count ? dso->codes[symbol] : UNKNOWN;
}

static enum symjet_result get_name(struct sjpy_encoder *encoder, struct sjpy_dso *dso, uint32_t id,
				   bool demangle, struct symjet_symbol *symbol)
{
	if (!dso->names)
		SJPY_TRY(symjet_names_acquire(encoder->engine, dso->id, &dso->names));
	return symjet_names_get(dso->names, id, demangle, symbol);
}

static void prefetch_name(struct sjpy_encoder *encoder, const struct symjet_frame *frame)
{
	const struct sjpy_dso *dso = peek_dso(encoder, frame->dso);
	struct symjet_symbol symbol;
	if (dso->names && symjet_frame_status(frame) == SYMJET_RESOLVED &&
	    symjet_names_get(dso->names, frame->symbol, false, &symbol) == SYMJET_OK) {
		__builtin_prefetch(symbol.name);
		__builtin_prefetch(symbol.name + symbol.length);
	}
}

static enum symjet_result look_up(struct sjpy_encoder *encoder, struct symjet_frame *frame,
				  int32_t *index)
{
	struct sjpy_dso *dso = dso_for(encoder, frame->dso);
	if (!dso)
		return sjpy_no_memory(&encoder->failure);
	if ((*index = cached(dso, frame->symbol)) != UNKNOWN)
		return SYMJET_OK;
	*index = SJPY_NULL;
	if (symjet_frame_status(frame) == SYMJET_RESOLVED) {
		struct symjet_symbol symbol;
		enum symjet_result result =
			get_name(encoder, dso, frame->symbol, encoder->demangle, &symbol);
		if (result == SYMJET_NOT_FOUND) {
			frame->symbol = SYMJET_NO_SYMBOL;
			frame->offset = SYMJET_NO_OFFSET;
			return SYMJET_OK;
		}
		SJPY_TRY(sjpy_check(&encoder->failure, result));
		SJPY_TRY(sjpy_dictionary_add(&encoder->dictionaries[SJPY_SYMBOLS], symbol.name,
					     symbol.length, &encoder->failure, index));
	}
	remember(encoder, dso, frame->symbol, *index);
	return SYMJET_OK;
}

static enum symjet_result look_up_unknown(struct sjpy_encoder *encoder, struct symjet_frame *frames,
					  size_t count, int32_t *indexes)
{
	for (size_t row = 0; row < count;) {
		size_t rows[GROUP], found = 0;
		for (; row < count && found < GROUP; row++) {
			rows[found] = row;
			found += indexes[row] == UNKNOWN;
		}
		for (size_t i = 0; i < found; i++)
			prefetch_name(encoder, &frames[rows[i]]);
		for (size_t i = 0; i < found; i++)
			SJPY_TRY(look_up(encoder, &frames[rows[i]], &indexes[rows[i]]));
	}
	return SYMJET_OK;
}

// Writes what the cache has, or UNKNOWN, and returns the OR of it all. Leading rows of one
// DSO get a loop of their own: in a mix, a test for a change of DSO would be mispredicted.
static int32_t encode_cached(const struct sjpy_encoder *encoder, const struct symjet_frame *frames,
			     size_t count, int32_t *restrict indexes)
{
	const struct sjpy_dso first = *peek_dso(encoder, frames->dso);
	const uint64_t base = (uint64_t)frames->dso << 32;
	int32_t seen = 0;
	size_t row = 0;
#pragma GCC unroll 8
	for (; row < count; row++) {
		// One comparison checks both the DSO and the bound.
		uint64_t symbol = ((uint64_t)frames[row].dso << 32 | frames[row].symbol) - base;
		if (symbol >= first.code_count)
			break;
		seen |= indexes[row] = first.codes[symbol];
	}
	for (; row < count; row++)
		seen |= indexes[row] =
			cached(peek_dso(encoder, frames[row].dso), frames[row].symbol);
	return seen;
}

// A file that is unusable has nothing to load. A failure here will recur in resolving.
static bool hold_if_loaded(struct sjpy_encoder *encoder, struct sjpy_dso *dso)
{
	struct symjet_dso_info info = {.size = sizeof info};
	if (symjet_dso_info(encoder->engine, dso->id, &info) != SYMJET_OK)
		return false;
	if (!info.loaded)
		return info.status != SYMJET_RESOLVED;
	return symjet_names_acquire(encoder->engine, dso->id, &dso->names) == SYMJET_OK;
}

enum symjet_result sjpy_encoder_hold_loaded(struct sjpy_encoder *encoder,
					    const struct symjet_batch *batch, bool *holds_all)
{
	bool is_runtime = batch->space == SYMJET_SPACE_RUNTIME;
	if (!sj_vec_reserve(&encoder->locations, batch->count))
		return sjpy_no_memory(&encoder->failure);
	if (is_runtime)
		SJPY_TRY(sjpy_check(&encoder->failure,
				    symjet_convert(encoder->engine, batch, SYMJET_SPACE_OFFSET,
						   encoder->locations.at)));
	*holds_all = true;
	for (size_t row = 0; *holds_all && row < batch->count; row++) {
		uint32_t given = batch->dsos ? batch->dsos[row] : batch->dso;
		struct sjpy_dso *dso =
			dso_for(encoder, is_runtime ? encoder->locations.at[row].dso : given);
		if (!dso)
			return sjpy_no_memory(&encoder->failure);
		if (dso->id && !dso->is_checked)
			*holds_all = hold_if_loaded(encoder, dso);
		dso->is_checked = true;
	}
	return SYMJET_OK;
}

void sjpy_encoder_let_go(struct sjpy_encoder *encoder)
{
	SJ_EACH (dso, &encoder->dsos) {
		(*dso)->is_checked = false;
		if ((*dso)->names)
			symjet_names_release(SJ_TAKE((*dso)->names));
	}
}

enum symjet_result sjpy_encode_symbols(struct sjpy_encoder *encoder, struct symjet_frame *frames,
				       size_t count, int32_t *indexes, bool *may_have_nulls)
{
	int32_t seen = encode_cached(encoder, frames, count, indexes);
	*may_have_nulls = seen < 0 || seen & SJPY_NULL;
	return seen >= 0 ? SYMJET_OK : look_up_unknown(encoder, frames, count, indexes);
}

static enum symjet_result add_unless_empty(struct sjpy_encoder *encoder,
					   enum sjpy_dictionary_kind kind, const char *text,
					   int32_t *index)
{
	if (!*text)
		return SYMJET_OK;
	return sjpy_dictionary_add(&encoder->dictionaries[kind], text, strlen(text),
				   &encoder->failure, index);
}

// The reference keeps `info.name` alive if another thread retires the DSO. A hold on its names
// would too, but would load a table that has been evicted.
static enum symjet_result describe(struct sjpy_encoder *encoder, struct sjpy_dso *dso)
{
	struct symjet_dso_info info = {.size = sizeof info};
	SJ_AUTO(sj_object_release) struct sj_object *object = NULL;
	enum symjet_result result =
		sj_registry_acquire(&encoder->engine->registry, dso->id, &object);
	if (result == SYMJET_OK)
		result = symjet_dso_info(encoder->engine, dso->id, &info);
	if (result == SYMJET_NOT_FOUND)
		return SYMJET_OK;
	SJPY_TRY(sjpy_check(&encoder->failure, result));
	char hex[2 * SYMJET_BUILD_ID_MAX + 1];
	SJPY_TRY(add_unless_empty(encoder, SJPY_DSOS, info.name, &dso->name));
	return add_unless_empty(encoder, SJPY_BUILD_IDS,
				symjet_build_id_format(&info.build_id, hex), &dso->build_id);
}

enum symjet_result sjpy_encode_dsos(struct sjpy_encoder *encoder, enum sjpy_dictionary_kind kind,
				    const struct symjet_frame *frames, size_t count,
				    int32_t *indexes)
{
	for (size_t row = 0; row < count; row++) {
		struct sjpy_dso *dso = dso_for(encoder, frames[row].dso);
		if (!dso)
			return sjpy_no_memory(&encoder->failure);
		if (dso->id && !dso->described) {
			SJPY_TRY(describe(encoder, dso));
			dso->described = true;
		}
		indexes[row] = kind == SJPY_DSOS ? dso->name : dso->build_id;
	}
	return SYMJET_OK;
}
