#include "profile/count/translator.h"

#include "base/build_id.h"

enum {
	MOST_KNOWN = 1 << 20, // frames, before all are forgotten: expired DSO ids never recur
};

// All that tells one row's frame from another's. Fields that the profile does not keep are 0.
struct key {
	uint64_t chain;
	uint64_t start;        // of a function without a name, or else SJ_NO_START
	struct sj_row_map map; // `last` is 0 if there is no map
	uint64_t addr;
	uint32_t dso, symbol;
};

struct row {
	const struct symjet_batch *batch;
	struct sj_query query;
	struct symjet_frame frame;
	struct symjet_chain chain;
	struct key key;
};

// The texts of a level. They last until sj_translator_run() returns.
struct level {
	struct symjet_level mangled;
	const char *name;
};

static void let_go(struct sj_translator *translator)
{
	for (size_t i = 0; translator->names.count && i < translator->names.capacity; i++)
		symjet_names_release(translator->names.entries[i].item);
	sj_map_clear(&translator->names);
	symjet_lines_destroy(SJ_TAKE(translator->lines));
}

static void forget(struct sj_translator *translator)
{
	sj_map_deinit(&translator->files);
	sj_map_deinit(&translator->symbols);
	sj_strings_deinit(&translator->keys);
	translator->by_key.count = 0;
}

void sj_translator_deinit(struct sj_translator *translator)
{
	forget(translator);
	sj_map_deinit(&translator->names);
	free(translator->by_key.at);
}

// A DSO that has expired since the row was resolved counts as unknown.
static enum symjet_result find_file(struct sj_translator *translator, uint32_t dso,
				    uint32_t *number, enum symjet_dso_kind *kind)
{
	struct sj_dictionary *dictionary = &translator->profile->dictionary;
	uint64_t known = sj_map_get(&translator->files, dso);
	if (!known) {
		struct symjet_dso_info info = {
			.size = sizeof info, .name = SJ_UNKNOWN_NAME, .kind = SYMJET_DSO_OTHER};
		enum symjet_result result =
			dso ? symjet_dso_info(translator->engine, dso, &info) : SYMJET_OK;
		SJ_TRY(result == SYMJET_NOT_FOUND ? SYMJET_OK : result);
		struct sj_profile_file file = {.kind = (uint16_t)info.kind};
		char hex[SJ_BUILD_ID_HEX];
		SJ_LOCKED(&translator->profile->lock);
		SJ_TRY(sj_number_text(&dictionary->texts, info.name, &file.name));
		SJ_TRY(sj_number_text(&dictionary->texts,
				      symjet_build_id_format(&info.build_id, hex), &file.build_id));
		SJ_TRY(sj_number_record(&dictionary->files, &file, number));
		known = (uint64_t)info.kind << 32 | *number;
		SJ_TRY_ALLOC(sj_map_set(&translator->files, dso, known));
	}
	*number = (uint32_t)known;
	*kind = (enum symjet_dso_kind)(known >> 32);
	return SYMJET_OK;
}

static enum symjet_result hold_names(struct sj_translator *translator, uint32_t dso,
				     struct symjet_names **names)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	if ((*names = (void *)(uintptr_t)sj_map_get(&translator->names, dso)))
		return SYMJET_OK;
	SJ_TRY(symjet_names_acquire(translator->engine, dso, names));
	if (sj_map_set(&translator->names, dso, (uintptr_t)*names))
		return SYMJET_OK;
	symjet_names_release(*names);
	return sj_no_memory();
}

static enum symjet_result fetch_symbol(struct sj_translator *translator, const struct row *row,
				       enum symjet_dso_kind kind, struct level *level,
				       uint64_t *start)
{
	struct symjet_names *names;
	struct symjet_symbol mangled, readable;
	SJ_TRY(hold_names(translator, row->frame.dso, &names));
	SJ_TRY(symjet_names_get(names, row->frame.symbol, false, &mangled));
	SJ_TRY(symjet_names_get(names, row->frame.symbol, true, &readable));
	level->mangled.function = mangled.name;
	level->name = readable.name;
	*start = kind == SYMJET_DSO_JIT ? SJ_NO_START : mangled.objdump_addr;
	if (sj_is_kernel_kind(kind) && row->batch->space == SYMJET_SPACE_RUNTIME) {
		struct sj_query entry = row->query;
		entry.addr -= row->frame.offset;
		*start = entry.addr - sj_map_of_row(translator->engine, &entry).start;
	}
	return SYMJET_OK;
}

static enum symjet_result fetch_chain(struct sj_translator *translator, const struct row *row,
				      struct level *levels)
{
	struct symjet_level fetched[SYMJET_MAX_DEPTH];
	if (!translator->lines)
		SJ_TRY(symjet_lines_create(translator->engine, &translator->lines));
	SJ_TRY(symjet_lines_get(translator->lines, &row->frame, &row->chain, 1, false, fetched));
	for (size_t i = 0; i < row->chain.depth; i++)
		levels[i].mangled = fetched[i];
	SJ_TRY(symjet_lines_get(translator->lines, &row->frame, &row->chain, 1, true, fetched));
	for (size_t i = 0; i < row->chain.depth; i++)
		levels[i].name = fetched[i].function;
	return SYMJET_OK;
}

// Call it under the profile's lock. The caller fills in the fields of `function` and `frame` that
// do not come from `level`.
static enum symjet_result number_level(struct symjet_profile *profile, const struct level *level,
				       struct sj_profile_function function,
				       struct sj_profile_frame frame, uint32_t *number)
{
	struct sj_dictionary *dictionary = &profile->dictionary;
	if (level->name) {
		SJ_TRY(sj_number_text(&dictionary->texts, level->name, &function.name));
		function.mangled = function.name;
	}
	if (level->name != level->mangled.function)
		SJ_TRY(sj_number_text(&dictionary->texts, level->mangled.function,
				      &function.mangled));
	if (profile->details & SYMJET_DETAIL_LINES && level->mangled.file) {
		SJ_TRY(sj_number_text(&dictionary->texts, level->mangled.file, &frame.source));
		frame.line = level->mangled.line;
		frame.column =
			profile->details & SYMJET_DETAIL_ADDRESSES ? level->mangled.column : 0;
	}
	SJ_TRY(sj_number_record(&dictionary->functions, &function, &frame.function));
	return sj_number_record(&dictionary->frames, &frame, number);
}

static enum symjet_result number_frame(struct sj_translator *translator, const struct row *row,
				       uint32_t *number)
{
	const struct key *key = &row->key;
	struct sj_profile_function outermost = {.start = key->start};
	enum symjet_dso_kind kind;
	SJ_TRY(find_file(translator, key->dso, &outermost.file, &kind));
	struct level levels[SYMJET_MAX_DEPTH];
	size_t depth = key->chain ? row->chain.depth : 1;
	levels[0] = (struct level){0};
	if (key->chain)
		SJ_TRY(fetch_chain(translator, row, levels));
	if (key->symbol)
		SJ_TRY(fetch_symbol(translator, row, kind, &levels[depth - 1], &outermost.start));

	struct sj_profile_frame frame = {0};
	SJ_LOCKED(&translator->profile->lock);
	if (key->map.last) {
		struct sj_profile_map map = {key->map.pgoff, key->map.last - key->map.start,
					     .file = outermost.file};
		SJ_TRY(sj_number_map(&translator->profile->dictionary, &map, key->map.start,
				     &frame.map));
		frame.addr = key->addr - key->map.start;
	}
	for (size_t i = depth; i--; frame.outer = *number) {
		struct sj_profile_function function = outermost;
		if (i + 1 < depth || (levels[i].name && !key->symbol))
			function.start = SJ_NO_START;
		function.kind = !levels[i].name                 ? SJ_UNNAMED
				: key->symbol && i + 1 == depth ? SJ_SYMBOL
								: SJ_FROM_DEBUG_INFO;
		SJ_TRY(number_level(translator->profile, &levels[i], function, frame, number));
	}
	return SYMJET_OK;
}

// Under a memory budget, the row's table may have been evicted since the row was resolved, and its
// file may have changed. The row then counts as a miss.
static enum symjet_result number_frame_or_miss(struct sj_translator *translator, struct row *row,
					       uint32_t *number)
{
	enum symjet_result result = number_frame(translator, row, number);
	if (result != SYMJET_NOT_FOUND)
		return result;
	row->key.symbol = 0;
	row->key.chain = 0;
	return number_frame(translator, row, number);
}

// Sets the key's map and address. pprof wants a caller's address to lie in its call, so a return
// address steps back, unless it was looked up as a symbol's start. Rows that are not runtime
// addresses get a map that covers everything, which in pprof stands for objdump addresses.
static enum symjet_result place(struct sj_translator *translator, struct row *row)
{
	struct key *key = &row->key;
	struct sj_query query = row->query;
	bool starts_symbol = row->frame.symbol >= SYMJET_FIRST_SYMBOL && !row->frame.offset;
	query.addr -= query.flags & SYMJET_ADDR_RETURN && query.addr && !starts_symbol;
	if (row->batch->space == SYMJET_SPACE_RUNTIME) {
		key->map = sj_map_of_row(translator->engine, &row->query);
		key->addr = SJ_MAX(query.addr, key->map.start);
		return SYMJET_OK;
	}
	struct symjet_batch one = {.size = sizeof one,
				   .count = 1,
				   .addrs = &query.addr,
				   .space = row->batch->space,
				   .dso = query.dso};
	struct symjet_location location;
	SJ_TRY(symjet_convert(translator->engine, &one, SYMJET_SPACE_OBJDUMP, &location));
	if (!location.status) {
		key->map.last = UINT64_MAX;
		key->addr = location.addr;
	}
	return SYMJET_OK;
}

static enum symjet_result number_by_key(struct sj_translator *translator, struct row *row,
					uint32_t *number)
{
	uint32_t details = translator->profile->details, known;
	if (details & SYMJET_DETAIL_UNNAMED && row->frame.symbol == SYMJET_NO_SYMBOL)
		SJ_TRY(sj_function_start(translator->engine, row->batch->space, &row->query,
					 &row->key.start));
	if (details & SYMJET_DETAIL_ADDRESSES && row->frame.dso)
		SJ_TRY(place(translator, row));
	SJ_TRY_ALLOC(sj_vec_reserve(&translator->by_key, 1));
	SJ_TRY(sj_number_record(&translator->keys, &row->key, &known));
	if (known == translator->by_key.count)
		translator->by_key.at[translator->by_key.count++] = 0;
	if (!translator->by_key.at[known]) {
		SJ_TRY(number_frame_or_miss(translator, row, number));
		translator->by_key.at[known] = *number;
	}
	*number = translator->by_key.at[known];
	return SYMJET_OK;
}

static inline uint64_t symbol_key(uint32_t details, const struct symjet_frame *frame)
{
	bool is_named = details & SYMJET_DETAIL_SYMBOLS && frame->symbol >= SYMJET_FIRST_SYMBOL;
	return (uint64_t)frame->dso << 32 | (is_named ? frame->symbol : 0);
}

// Whether the chain tells something that the profile keeps, and that the symbol does not tell.
static inline bool adds_to_symbol(uint32_t details, const struct symjet_frame *frame,
				  const struct symjet_chain *chain)
{
	return chain->id && (details & SYMJET_DETAIL_LINES || chain->depth > 1 ||
			     frame->symbol < SYMJET_FIRST_SYMBOL);
}

static inline enum symjet_result number_row(struct sj_translator *translator,
					    const struct symjet_batch *batch,
					    const struct symjet_interned *interned, size_t index,
					    uint32_t *number)
{
	static const struct symjet_chain no_chain = {.depth = 1};
	const uint32_t details = translator->profile->details;
	const struct symjet_frame *frame = &interned->frames[interned->first_new + index];
	const struct symjet_chain *chain =
		interned->chains ? &interned->chains[interned->first_new + index] : &no_chain;
	uint64_t symbol = symbol_key(details, frame);
	bool has_chain = adds_to_symbol(details, frame, chain),
	     needs_key = has_chain || (details & SYMJET_DETAIL_ADDRESSES && frame->dso) ||
			 (details & SYMJET_DETAIL_UNNAMED && frame->symbol == SYMJET_NO_SYMBOL);
	if (!needs_key && (*number = (uint32_t)sj_map_get(&translator->symbols, symbol)))
		return SYMJET_OK;
	struct row row = {batch, sj_batch_row(batch, interned->new_rows[index]), *frame, *chain,
			  .key = {has_chain ? chain->id : 0, SJ_NO_START, .dso = frame->dso,
				  .symbol = (uint32_t)symbol}};
	if (needs_key)
		return number_by_key(translator, &row, number);
	SJ_TRY(number_frame_or_miss(translator, &row, number));
	SJ_TRY_ALLOC(sj_map_set(&translator->symbols, symbol, *number));
	return SYMJET_OK;
}

enum symjet_result sj_translator_run(struct sj_translator *translator,
				     const struct symjet_batch *batch,
				     const struct symjet_interned *interned, uint32_t *frames)
{
	if (translator->symbols.count + translator->by_key.count > MOST_KNOWN)
		forget(translator);
	enum symjet_result result = SYMJET_OK;
	for (size_t i = 0; i < interned->new_count && result == SYMJET_OK; i++)
		result = number_row(translator, batch, interned, i, &frames[i]);
	let_go(translator);
	return result;
}

enum symjet_result sj_translator_unknown(struct sj_translator *translator, uint32_t *frame)
{
	return number_frame(translator, &(struct row){.key.start = SJ_NO_START}, frame);
}
