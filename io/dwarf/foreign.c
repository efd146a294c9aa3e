#include "io/dwarf/foreign.h"

struct sj_foreign_unit {
	struct sj_dwarf_unit unit;
	sj_parents parents;
	atomic_bool has_parents; // stored under the lock, once they are whole
};

struct shared_abbrevs {
	uint64_t offset;
	struct sj_abbrevs abbrevs;
};

enum symjet_result sj_foreign_units_init(struct sj_foreign_units *foreign,
					 const struct sj_dwarf_file *file)
{
	*foreign = (struct sj_foreign_units){.file = file, .lock = PTHREAD_MUTEX_INITIALIZER};
	SJ_TRY_ALLOC(foreign->units = calloc(file->units.count + 1, sizeof *foreign->units));
	return SYMJET_OK;
}

static void free_abbrevs(struct shared_abbrevs **shared)
{
	if (*shared)
		sj_abbrevs_deinit(&(*shared)->abbrevs);
	free(*shared);
}

void sj_foreign_units_deinit(struct sj_foreign_units *foreign)
{
	for (size_t i = 0; foreign->units && i < foreign->file->units.count; i++) {
		struct sj_foreign_unit *unit = foreign->units[i];
		if (unit)
			free(unit->parents.at);
		free(unit);
	}
	for (size_t i = 0; i < foreign->abbrevs.map.capacity; i++)
		free_abbrevs(&(struct shared_abbrevs *){foreign->abbrevs.map.entries[i].item});
	sj_set_deinit(&foreign->abbrevs);
	free(foreign->units);
	*foreign = (struct sj_foreign_units){0};
}

static bool serves(const void *item, const void *key)
{
	const struct shared_abbrevs *shared = item;
	const struct sj_unit_header *header = key;
	return shared->offset == header->abbrev_offset &&
	       !memcmp(&shared->abbrevs.format, &header->format, sizeof header->format);
}

static enum symjet_result find_abbrevs(struct sj_foreign_units *foreign, struct sj_dwarf_unit *unit,
				       struct sj_effort *effort)
{
	const struct sj_unit_header *header = &unit->header;
	uint64_t offset = header->abbrev_offset;
	struct shared_abbrevs *known = sj_set_find(&foreign->abbrevs, offset, serves, header);
	if (!known) {
		SJ_AUTO(free_abbrevs) struct shared_abbrevs *made = calloc(1, sizeof *made);
		SJ_TRY_ALLOC(made);
		made->offset = offset;
		SJ_TRY(sj_abbrevs_read(&made->abbrevs, &foreign->file->sections[SJ_DEBUG_ABBREV],
				       offset, header->format, 0, effort));
		size_t bytes = sj_abbrevs_bytes(&made->abbrevs);
		SJ_TRY(sj_effort_spend(effort, bytes));
		SJ_TRY_ALLOC(sj_set_add(&foreign->abbrevs, offset, made));
		foreign->bytes += bytes;
		known = SJ_TAKE(made);
	}
	unit->abbrevs = &known->abbrevs;
	return SYMJET_OK;
}

static enum symjet_result read_unit(struct sj_foreign_units *foreign, size_t number,
				    struct sj_effort *effort)
{
	if (foreign->units[number])
		return SYMJET_OK;
	const struct sj_dwarf_file *file = foreign->file;
	SJ_AUTO_FREE struct sj_foreign_unit *made = calloc(1, sizeof *made);
	SJ_TRY_ALLOC(made);
	struct sj_dwarf_unit *unit = &made->unit;
	unit->file = file;
	unit->header = file->units.at[number];
	SJ_TRY(sj_unit_check_size(unit->header.size));
	SJ_TRY(sj_paged_bytes(&file->sections[SJ_DEBUG_INFO], unit->header.offset,
			      unit->header.size, &unit->bytes));
	SJ_TRY(find_abbrevs(foreign, unit, effort));
	SJ_TRY(sj_unit_read_root(unit));
	foreign->bytes += sizeof *made;
	atomic_store_explicit(&foreign->units[number], SJ_TAKE(made), memory_order_release);
	return SYMJET_OK;
}

enum symjet_result sj_foreign_unit_at(struct sj_foreign_units *foreign, uint64_t offset,
				      struct sj_effort *effort, const struct sj_dwarf_unit **unit)
{
	const struct sj_unit_header *header = sj_dwarf_unit_at(foreign->file, offset);
	if (!header)
		return sj_fail(SYMJET_BAD_DATA, "an entry refers to no unit");
	size_t number = (size_t)(header - foreign->file->units.at);
	if (!atomic_load_explicit(&foreign->units[number], memory_order_acquire)) {
		pthread_mutex_lock(&foreign->lock);
		enum symjet_result result = read_unit(foreign, number, effort);
		pthread_mutex_unlock(&foreign->lock);
		SJ_TRY(result);
	}
	*unit = &foreign->units[number]->unit;
	return SYMJET_OK;
}

static enum symjet_result read_parents(struct sj_foreign_units *foreign,
				       struct sj_foreign_unit *unit, struct sj_effort *effort)
{
	if (unit->has_parents)
		return SYMJET_OK;
	unit->parents.count = 0;
	SJ_TRY(sj_effort_spend(effort, unit->unit.header.size));
	SJ_TRY(sj_parents_read(&unit->unit, &unit->parents));
	foreign->bytes += unit->parents.capacity * sizeof *unit->parents.at;
	unit->has_parents = true;
	return SYMJET_OK;
}

enum symjet_result sj_foreign_parents(struct sj_foreign_units *foreign,
				      const struct sj_dwarf_unit *unit, struct sj_effort *effort,
				      const sj_parents **parents)
{
	struct sj_foreign_unit *owner = SJ_CONTAINER(unit, struct sj_foreign_unit, unit);
	*parents = &owner->parents;
	if (owner->has_parents)
		return SYMJET_OK;
	pthread_mutex_lock(&foreign->lock);
	enum symjet_result result = read_parents(foreign, owner, effort);
	pthread_mutex_unlock(&foreign->lock);
	return result;
}
