#include "engine/cache/file_object.h"

#include <stdio.h>

#include "engine/cache/binding.h"
#include "engine/cache/call_sites.h"
#include "engine/cache/file_loading.h"
#include "engine/cache/objects.h"
#include "engine/sync/threads.h"
#include "io/elf/build_symbols.h"

static const struct sj_object_type file_type;

static void rescan(struct sj_object *object)
{
	sj_file_renew(sj_file_of(object), SJ_ALL_MERITS);
}

static void describe(struct sj_object *object, struct symjet_dso_info *info)
{
	const struct sj_file_object *file = sj_file_of(object);
	if (!info->elf_class || sj_id_kind(&file->claim.build_id) != SJ_GNU_ID)
		info->build_id = file->claim.build_id;
	// A module's build-id and an objdump address together always mean its .text.
	if (object->kind == SYMJET_DSO_MODULE && strcmp(file->claim.section, ".text") != 0)
		info->build_id.length = 0;
	SJ_LOCKED(&object->cache->lock);
	const struct sj_binding *binding = object->binding;
	const char *problem =
		binding && binding->build->sparse ? binding->build->sparse->problem : NULL;
	problem = problem ? problem : file->problem;
	if (sj_load_failure(&object->symbols_load) == SJ_DEFERRED || info->status == SYMJET_PENDING)
		problem = SJ_AWAITED;
	snprintf(info->problem, sizeof info->problem, "%s", problem ? problem : "");
}

static struct sj_wanted copy_wanted(struct sj_object *object)
{
	SJ_LOCKED(&object->cache->lock);
	return sj_file_wanted(sj_file_of(object));
}

static enum symjet_result list_places(struct sj_object *object, symjet_place_fn *report,
				      void *context)
{
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	struct sj_wanted wanted = copy_wanted(object);
	wanted.report = report;
	wanted.report_context = context;
	return sj_find_files(&wanted, &found);
}

static enum symjet_result find_files(struct sj_object *object, struct sj_found *found)
{
	struct sj_wanted wanted = copy_wanted(object);
	return sj_find_files(&wanted, found);
}

static struct sj_wanted wanted_for_rules(struct sj_object *object, bool with_debug_file)
{
	struct sj_wanted wanted = copy_wanted(object);
	wanted.needs_code = true;
	wanted.headers_only = !with_debug_file;
	wanted.want = with_debug_file ? SJ_WANTS_RULES : SJ_WANTS_SYMBOLS;
	return wanted;
}

static enum symjet_result find_code(struct sj_object *object, bool with_debug_file,
				    struct sj_found *found)
{
	sj_file_of(object)->needs_code = true;
	if (with_debug_file)
		sj_file_of(object)->needs_debug_frame = true;
	struct sj_wanted wanted = wanted_for_rules(object, with_debug_file);
	return sj_find_files(&wanted, found);
}

static enum symjet_result open_instructions(struct sj_object *object,
					    struct sj_instructions *instructions)
{
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	struct sj_wanted wanted = wanted_for_rules(object, false);
	SJ_TRY(sj_find_files(&wanted, &found));
	return sj_open_found_instructions(&found, wanted.claim->section, instructions);
}

// An index keeps one name for each address, so the files that it was made from are read.
static enum symjet_result list_symbols(struct sj_object *object, symjet_symbol_fn *report,
				       void *context)
{
	SJ_AUTO(sj_found_deinit) struct sj_found found = {0};
	SJ_TRY(find_files(object, &found));
	if (sj_found_index(&found)) {
		struct sj_wanted wanted = wanted_for_rules(object, false);
		sj_found_deinit(&found);
		found = (struct sj_found){0};
		SJ_TRY(sj_find_files(&wanted, &found));
	}
	if (!found.main && !found.debug)
		return SYMJET_OK;
	struct sj_build_symbols read = {0};
	enum symjet_result reading = sj_elf_build_symbols(found.main, found.debug,
							  sj_file_of(object)->claim.section, &read);
	enum symjet_result result = sj_is_passing(reading) ? reading : SYMJET_OK;
	for (size_t i = 0; !reading && !result && i < read.symbols.count; i++) {
		const struct sj_symbol *symbol = &read.symbols.at[i];
		result = report(context, &(struct symjet_symbol){.name = symbol->name,
								 .length = symbol->length,
								 .objdump_addr = symbol->start});
	}
	sj_large_free(read.symbols.at);
	return result;
}

static enum symjet_result find_lines(struct sj_object *object, const struct sj_table *symbols,
				     struct sj_line_files *files)
{
	(void)symbols;
	struct sj_wanted wanted = copy_wanted(object);
	pthread_mutex_lock(&object->cache->lock);
	const struct sj_file_object *file = sj_file_of(object);
	uint64_t stamp =
		file->last_key.id.length || sj_claim_alias(&file->claim) ? 0 : file->last_stamp;
	pthread_mutex_unlock(&object->cache->lock);
	return sj_find_line_files(&wanted, stamp, files);
}

static enum symjet_result collect(struct sj_object *object, const struct sj_collector *collector)
{
	if (object->kind == SYMJET_DSO_OTHER)
		return SYMJET_OK;
	struct sj_wanted wanted = copy_wanted(object);
	SJ_TRY(sj_collect_elf(collector, &wanted));
	if (sj_file_of(object)->needs_code) {
		wanted = wanted_for_rules(object, sj_file_of(object)->needs_debug_frame);
		SJ_TRY(sj_collect_rules(collector, &wanted));
	}
	if (collector->to.names_only)
		return SYMJET_OK;
	SJ_AUTO(sj_line_files_deinit) struct sj_line_files files = {0};
	SJ_TRY(find_lines(object, NULL, &files));
	return sj_collect_lines(collector, &files);
}

static void destroy(struct sj_object *object)
{
	struct sj_file_object *file = sj_file_of(object);
	free((char *)file->hints.late_copy);
	free(file->problem);
	free(file);
}

static const struct sj_object_type file_type = {
	.load_headers = sj_file_load_headers,
	.load_symbols = sj_file_load_symbols,
	.find_files = find_files,
	.find_code = find_code,
	.open_instructions = open_instructions,
	.find_lines = find_lines,
	.rescan = rescan,
	.describe = describe,
	.list_places = list_places,
	.list_symbols = list_symbols,
	.collect = collect,
	.destroy = destroy,
	.is_kept_idle = true,
};

// Every map of a proven file fits it, so the shape of the code's map matters only for other files.
static bool has_claim(const void *object, const void *wanted)
{
	const struct sj_claim *own = &sj_file_of(object)->claim, *claim = wanted;
	return sj_claims_alike(own, claim) &&
	       (claim->standing == SJ_PROVEN || sj_shapes_equal(own->code, claim->code));
}

enum symjet_result sj_file_object_open(struct symjet_cache *cache, const struct sj_claim *claim,
				       struct sj_object **object)
{
	uint64_t hash = sj_claim_hash(claim);
	bool is_shared = sj_claim_is_portable(claim);
	SJ_LOCKED(&cache->lock);
	if (is_shared && (*object = sj_set_find(&cache->objects, hash, has_claim, claim))) {
		// An idle object belongs to no engine, so it has missed their rescans.
		if (sj_is_listed(&(*object)->idle))
			sj_object_rescan_locked(*object);
		sj_object_revive(*object);
		return SYMJET_OK;
	}
	SJ_AUTO_FREE struct sj_file_object *file =
		calloc(1, sizeof *file + sj_claim_text_size(claim));
	SJ_TRY_ALLOC(file && (!is_shared || sj_set_add(&cache->objects, hash, &file->object)));
	file->claim = *claim;
	sj_claim_move_text(&file->claim, file->text);
	file->hints.code = claim->code;
	file->next_id = SYMJET_FIRST_SYMBOL;
	sj_object_init(&file->object, &file_type, cache, claim->kind, file->claim.name);
	file->object.hash = hash;
	file->object.is_findable = is_shared;
	*object = &SJ_TAKE(file)->object;
	return SYMJET_OK;
}

const struct sj_claim *sj_object_claim(const struct sj_object *object)
{
	return object->type == &file_type ? &sj_file_of(object)->claim : NULL;
}

// False if the process is known already. In a full list the first map stays, as the likeliest to be
// long-lived, and the oldest of the rest goes.
static bool add_live_map(struct sj_live_map *known, struct sj_live_map live)
{
	size_t count = 0;
	for (; count < SJ_LIVE_MAPS && known[count].pid; count++)
		if (known[count].pid == live.pid)
			return false;
	if (count == SJ_LIVE_MAPS)
		memmove(&known[1], &known[2], (--count - 1) * sizeof *known);
	known[count] = live;
	return true;
}

// For an object that was read before any executable map of it was known.
static void check_fit(struct sj_file_object *file)
{
	const struct sj_headers *headers = file->object.headers;
	struct sj_inferred_layout inferred;
	if (headers && sj_layout_of_map(&headers->layout, file->hints.code, &inferred))
		return;
	file->merits &= ~(unsigned)SJ_FITS_ITS_MAP;
	if (headers || file->object.symbols_load.state == SJ_LOADING)
		sj_file_renew(file, SJ_FITS_ITS_MAP);
}

void sj_object_note_map(struct sj_object *object, struct sj_live_map live, struct sj_shape code)
{
	if (object->type != &file_type)
		return;
	struct sj_file_object *file = sj_file_of(object);
	SJ_LOCKED(&object->cache->lock);
	if (code.length && !file->hints.code.length) {
		file->hints.code = code;
		if (file->claim.standing != SJ_PROVEN)
			check_fit(file);
	}
	// Only a file that is not at its path gains from being reachable through another process.
	if (live.pid && add_live_map(file->hints.live_maps, live) && !file->claim.is_at_hand)
		sj_file_renew(file, SJ_HAS_MAIN_FILE);
}

enum symjet_result sj_object_note_copy(struct sj_object *object, const char *path, uint64_t time)
{
	if (object->type != &file_type)
		return SYMJET_OK;
	struct sj_file_object *file = sj_file_of(object);
	SJ_LOCKED(&object->cache->lock);
	if (file->hints.late_copy || object->is_findable)
		return SYMJET_OK;
	SJ_TRY_ALLOC(file->hints.late_copy = strdup(path));
	file->late_copy_time = time;
	sj_file_renew(file, 0);
	return SYMJET_OK;
}

void sj_object_need_offsets(struct sj_object *object)
{
	if (!object->may_get_offsets)
		return;
	SJ_LOCKED(&object->cache->lock);
	if (!object->may_get_offsets)
		return;
	sj_file_of(object)->hints.needs_offsets = true;
	sj_file_renew(sj_file_of(object), SJ_HAS_LAYOUT);
	object->may_get_offsets = false;
}

void sj_object_note_layout(struct sj_object *object)
{
	if (object->type == &file_type && !(sj_file_of(object)->merits & SJ_HAS_MAIN_FILE))
		sj_file_of(object)->merits &= ~(unsigned)SJ_HAS_LAYOUT;
	sj_object_rescan_locked(object);
}
