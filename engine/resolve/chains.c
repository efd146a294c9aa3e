// Giving frames their chains. A frame already has its symbol and an offset, and the directory
// knows where each symbol lies in its unit, so one more search finds the piece. Rows whose lines
// must be loaded or compiled wait until the read-side section is over.
#include "engine/resolve/chains.h"

#include "engine/cache/object_lines.h"
#include "engine/cache/objects.h"
#include "engine/resolve/lookup.h"
#include "engine/resolve/resolve.h"
#include "engine/resolve/waiting.h"

enum {
	KNOWN_DSOS = 32,
	KEPT_HOLDS = 8,
};

static const struct symjet_chain no_chain = {.depth = 1},
				 pending_chain = {.depth = 1, .pending = 1};

// A DSO's lines as one read-side section or one hold sees them.
struct dso_lines {
	uint32_t dso;
	// The symbols that the directory places; none if there is no set.
	uint32_t first_id, spot_count;
	const struct sj_symbol_spot *spots;
	const struct sj_line_set *set;
	const struct sj_binding *binding;
	bool must_wait;
};

struct chaining {
	struct sj_lookup lookup;
	struct symjet_batch batch;
	const struct symjet_frame *frames;
	struct symjet_chain *chains;
	struct dso_lines known[KNOWN_DSOS]; // by the low bits of the id
	struct sj_waiting waiting;
	// The latest holds, with references, if the batch has further slices. Under a tight budget
	// each slice would otherwise compile the same units again.
	struct sj_line_hold kept[KEPT_HOLDS];
	size_t kept_count;
};

static void let_go(struct sj_line_hold *hold)
{
	struct sj_object *object = hold->object;
	sj_line_hold_release(hold);
	sj_object_release(&object);
}

static void chaining_deinit(struct chaining *chaining)
{
	for (size_t i = 0; i < SJ_MIN(chaining->kept_count, KEPT_HOLDS); i++)
		let_go(&chaining->kept[i]);
}

static void keep(struct chaining *chaining, struct sj_line_hold *hold)
{
	for (size_t i = 0; i < SJ_MIN(chaining->kept_count, KEPT_HOLDS); i++)
		if (chaining->kept[i].set == hold->set)
			return;
	struct sj_line_hold *place = &chaining->kept[chaining->kept_count % KEPT_HOLDS];
	if (chaining->kept_count++ >= KEPT_HOLDS)
		let_go(place);
	*place = *hold;
	sj_object_acquire(hold->object);
	*hold = (struct sj_line_hold){0};
}

static struct dso_lines lines_of(uint32_t dso, const struct sj_binding *binding,
				 const struct sj_line_set *set)
{
	if (!set)
		return (struct dso_lines){.dso = dso, .must_wait = true};
	// Spots are where symbols start in their units. A hold makes them, once the build is whole.
	const struct sj_symbol_spot *spots =
		atomic_load_explicit(&set->spots, memory_order_acquire);
	return (struct dso_lines){.dso = dso,
				  .first_id = binding->first_id,
				  .spot_count = spots ? binding->build->id_count : 0,
				  .spots = spots,
				  .set = set,
				  .binding = binding,
				  .must_wait = !spots && set->directory.count &&
					       sj_build_table(binding->build)};
}

static struct dso_lines peek(const struct chaining *chaining, uint32_t id)
{
	const struct sj_dso *dso = sj_registry_peek(&chaining->lookup.engine->registry, id);
	if (!dso)
		return (struct dso_lines){.dso = id};
	const struct sj_binding *binding =
		atomic_load_explicit(&dso->object->binding, memory_order_acquire);
	return lines_of(id, binding, binding ? sj_binding_lines(binding) : NULL);
}

static inline const struct dso_lines *known_lines(struct chaining *chaining, uint32_t dso)
{
	struct dso_lines *lines = &chaining->known[dso % KNOWN_DSOS];
	if (SJ_UNLIKELY(lines->dso != dso))
		*lines = peek(chaining, dso);
	return lines;
}

// Whether the byte before the row's address is to be looked up, as for a return address. With
// offset 0, the frame names the address itself and not the byte before.
static inline bool looks_back(const struct chaining *chaining, size_t row)
{
	const struct symjet_batch *batch = &chaining->batch;
	return (batch->flags ? batch->flags[row] : batch->flag) & SYMJET_ADDR_RETURN &&
	       chaining->frames[row].offset;
}

// Finds the objdump address of a row through the maps, where no symbol table gives it. Needs the
// read-side section.
static bool find_unnamed(const struct chaining *chaining, size_t row, uint64_t *addr)
{
	struct sj_query query = sj_batch_row(&chaining->batch, row);
	struct sj_target target =
		sj_lookup_target(&chaining->lookup, chaining->batch.space, &query);
	if (!target.port || target.dso != chaining->frames[row].dso)
		return false;
	struct sj_asker asker = {.loaded = target.port->object};
	struct sj_inferred_layout inferred;
	enum symjet_status status;
	const struct sj_layout *layout =
		sj_port_layout(target.port, &asker, query.time, &inferred, &status);
	*addr = target.addr;
	return layout &&
	       (target.port->side == SJ_BY_OBJDUMP || sj_offset_to_objdump(layout, *addr, addr));
}

// False for a symbol of a table that a rescan has replaced since.
static bool find_named(const struct dso_lines *lines, struct symjet_frame frame, uint64_t *addr)
{
	struct symjet_symbol symbol;
	if (!sj_table_symbol(&lines->binding->build->table, frame.symbol - lines->first_id,
			     &symbol))
		return false;
	*addr = symbol.objdump_addr + frame.offset;
	return true;
}

// The plain way, for every case. False if unit `*needed` must be compiled first.
static bool find_plainly(struct chaining *chaining, const struct dso_lines *lines, size_t row,
			 uint32_t *needed)
{
	struct symjet_frame frame = chaining->frames[row];
	struct symjet_chain *chain = &chaining->chains[row];
	*chain = no_chain;
	uint64_t addr;
	if (!lines->set || !lines->set->directory.count ||
	    !(frame.symbol == SYMJET_NO_SYMBOL || !sj_build_table(lines->binding->build)
		      ? find_unnamed(chaining, row, &addr)
		      : find_named(lines, frame, &addr)))
		return true;
	bool is_back = looks_back(chaining, row);
	struct sj_rivals rivals = sj_rivals_at(&lines->set->directory, addr - is_back);
	for (const struct sj_keyed_stretch *stretch;
	     !chain->id && (stretch = sj_next_rival(&rivals));) {
		struct sj_line_place place =
			sj_line_place_of(lines->set->directory.unit_shift, stretch->unit,
					 stretch->key + (rivals.addr - stretch->start));
		const struct sj_line_table *table =
			sj_line_set_table(lines->set, *needed = place.unit);
		if (!table)
			return false;
		*chain = sj_line_table_chain(table, sj_line_table_find(table, place.key), place.key,
					     is_back);
	}
	return true;
}

static bool may_yet_get_lines(const struct dso_lines *lines, const struct symjet_chain *chain)
{
	return !chain->id && lines->set && sj_binding_awaits_lines(lines->binding, lines->set);
}

static void answer_plainly(struct chaining *chaining, size_t row)
{
	struct symjet_frame frame = chaining->frames[row];
	if (frame.symbol < SYMJET_FIRST_SYMBOL && frame.symbol != SYMJET_NO_SYMBOL) {
		chaining->chains[row] = frame.symbol == SYMJET_PENDING ? pending_chain : no_chain;
		return;
	}
	const struct dso_lines *lines = known_lines(chaining, frame.dso);
	uint32_t needed;
	if (!find_plainly(chaining, lines, row, &needed) || lines->must_wait ||
	    may_yet_get_lines(lines, &chaining->chains[row]))
		sj_waiting_add(&chaining->waiting, row, frame.dso, 0);
}

// Each pass runs over all rows, so that their cache misses overlap.
static void search_chunk(struct chaining *chaining, size_t first, size_t count)
{
	const struct symjet_frame *frames = chaining->frames + first;
	const struct sj_symbol_spot *spots[SJ_CHUNK];
	const struct sj_line_set *sets[SJ_CHUNK];
	for (size_t i = 0; i < count; i++) {
		const struct dso_lines *lines = known_lines(chaining, frames[i].dso);
		uint32_t number = frames[i].symbol - lines->first_id;
		spots[i] = number < lines->spot_count ? &lines->spots[number] : NULL;
		sets[i] = lines->set;
		__builtin_prefetch(spots[i]);
	}

	const struct sj_view *views[SJ_CHUNK];
	uint32_t keys[SJ_CHUNK], pieces[SJ_CHUNK];
	uint8_t rows[SJ_CHUNK];
	size_t found = 0;
	for (size_t i = 0; i < count; i++) {
		const struct sj_symbol_spot *spot = spots[i];
		uint64_t offset = frames[i].offset - looks_back(chaining, first + i);
		const struct sj_line_table *table = NULL;
		struct sj_line_place place;
		if (spot && offset < spot->length) {
			place = sj_line_place_of(sets[i]->directory.unit_shift, spot->unit,
						 spot->key + offset);
			table = sj_line_set_table(sets[i], place.unit);
		}
		if (SJ_UNLIKELY(!table)) {
			answer_plainly(chaining, first + i);
			continue;
		}
		__builtin_prefetch(&table->view);
		__builtin_prefetch(&table->id);
		views[found] = &table->view;
		keys[found] = place.key;
		rows[found++] = (uint8_t)i;
	}

	chaining->lookup.engine->search->in_views(views, keys, found, pieces);
	for (size_t i = 0; i < found; i++) {
		size_t row = first + rows[i];
		chaining->chains[row] =
			sj_line_table_chain(SJ_CONTAINER(views[i], struct sj_line_table, view),
					    pieces[i], keys[i], looks_back(chaining, row));
		// Another unit may have lines there.
		if (SJ_UNLIKELY(!chaining->chains[row].id))
			answer_plainly(chaining, row);
	}
}

static void search_slice(struct chaining *chaining, size_t first, size_t end)
{
	memset(chaining->known, 0, sizeof chaining->known);
	sj_lookup_begin(&chaining->lookup);
	for (; first < end; first += SJ_CHUNK)
		search_chunk(chaining, first, SJ_MIN(end - first, SJ_CHUNK));
	sj_lookup_end(&chaining->lookup);
}

static enum symjet_result finish_growing(struct chaining *chaining, struct sj_wait_group *group)
{
	struct sj_object *object = group->object;
	const struct sj_growing_type *type = object->type->growing;
	SJ_TRY(type->load_lines(object));
	type->enter(object);
	for (size_t row; sj_waiting_next(&chaining->waiting, group, &row);) {
		struct symjet_frame frame = chaining->frames[row];
		if (frame.symbol >= SYMJET_FIRST_SYMBOL)
			chaining->chains[row].id = type->find_line(
				object, frame.symbol, frame.offset - looks_back(chaining, row));
	}
	type->leave(object);
	return SYMJET_OK;
}

// Answers what it can, and lists the units that the rest need. `units` has room for each row.
static void try_group(struct chaining *chaining, struct sj_wait_group group,
		      const struct dso_lines *lines, sj_units *units)
{
	sj_lookup_begin(&chaining->lookup);
	for (size_t row; sj_waiting_next(&chaining->waiting, &group, &row);) {
		uint32_t needed;
		if (chaining->chains[row].id)
			continue;
		if (!find_plainly(chaining, lines, row, &needed))
			units->at[units->count++] = needed;
		else if (lines->set ? !may_yet_get_lines(lines, &chaining->chains[row])
				    : !lines->must_wait)
			continue;
		chaining->chains[row] = pending_chain;
	}
	sj_lookup_end(&chaining->lookup);
}

static enum symjet_result finish_group(struct chaining *chaining, struct sj_wait_group *group,
				       size_t most_rows)
{
	bool waits = !(chaining->batch.options & SYMJET_NO_WAIT);
	SJ_AUTO(sj_line_hold_release) struct sj_line_hold hold = {0};
	SJ_AUTO_FREE sj_units units = {0};
	SJ_TRY_ALLOC(sj_vec_reserve(&units, most_rows));
	SJ_TRY(sj_line_hold_acquire(group->object, waits, &hold));
	struct dso_lines lines = lines_of(group->dso, hold.binding, hold.set);
	lines.must_wait &= !waits || sj_load_failure(&group->object->symbols_load) == SJ_DEFERRED;
	do {
		try_group(chaining, *group, &lines, &units);
		if (!units.count)
			break;
		SJ_TRY(sj_line_hold_compile(&hold, &units, waits));
	} while (waits);
	if (chaining->batch.count > SJ_SLICE && hold.set && hold.set->kind)
		keep(chaining, &hold);
	return SYMJET_OK;
}

static enum symjet_result finish_waiting(struct chaining *chaining, size_t most_rows)
{
	struct symjet_engine *engine = chaining->lookup.engine;
	SJ_AUTO(sj_wait_groups_deinit) struct sj_wait_groups groups;
	sj_waiting_take(&chaining->waiting, &engine->registry, &groups);
	size_t ahead = sj_cache_lookahead(engine->cache), requested = 1;
	for (size_t i = 0; i < groups.count; i++) {
		for (; requested < groups.count && requested <= i + ahead; requested++) {
			struct sj_object *later = groups.at[requested].object;
			if (later && !later->type->growing)
				SJ_TRY(sj_object_request_lines(later, false));
		}
		struct sj_object *object = groups.at[i].object;
		if (object && object->type->growing)
			SJ_TRY(finish_growing(chaining, &groups.at[i]));
		else if (object)
			SJ_TRY(finish_group(chaining, &groups.at[i], most_rows));
	}
	return SYMJET_OK;
}

enum symjet_result sj_resolve_lines(struct symjet_engine *engine, const struct symjet_batch *batch,
				    struct symjet_frame *frames, struct symjet_chain *chains,
				    uint8_t *spans)
{
	SJ_AUTO(chaining_deinit) struct chaining chaining;
	chaining.kept_count = 0;
	SJ_TRY(sj_batch_copy(&chaining.batch, batch));
	chaining.lookup = (struct sj_lookup){.engine = engine};
	chaining.frames = frames;
	chaining.chains = chains;
	// Slice by slice, so that the frames are still in the CPU's cache.
	for (size_t first = 0; first < chaining.batch.count; first += SJ_SLICE) {
		struct symjet_batch slice = sj_batch_slice(&chaining.batch, first, SJ_SLICE);
		SJ_TRY(sj_resolve(engine, &slice, frames + first, spans ? spans + first : NULL));
		sj_waiting_init(&chaining.waiting, first);
		search_slice(&chaining, first, first + slice.count);
		while (sj_waiting_any(&chaining.waiting))
			SJ_TRY(finish_waiting(&chaining, slice.count));
	}
	return SYMJET_OK;
}

enum symjet_result symjet_resolve_lines(struct symjet_engine *engine,
					const struct symjet_batch *batch,
					struct symjet_frame *frames, struct symjet_chain *chains)
{
	return sj_resolve_lines(engine, batch, frames, chains, NULL);
}
