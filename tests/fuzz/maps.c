// /proc/PID/maps, against a scan of its rows.
#include "fuzz/probes.h"
#include "io/linux/proc_maps.h"

static bool is_mapped(const struct sj_proc_maps *maps, uint64_t addr, bool *as_code)
{
	bool found = false;
	*as_code = true;
	SJ_EACH (mapping, &maps->mappings)
		if (mapping->start <= addr && addr < mapping->end) {
			found = true;
			*as_code &= mapping->executable;
		}
	return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	MEMORY_FILE(file, data, size);
	SJ_AUTO(sj_proc_maps_deinit) struct sj_proc_maps maps = {0};
	if (!accepted(sj_proc_maps_read(file.path, &maps)))
		return 0;
	ENGINE(engine, 0);
	REQUIRE(accepted(symjet_add_maps(engine, PID, 0, file.path)) == !!maps.mappings.count);

	struct probes probes = {0};
	SJ_EACH (mapping, &maps.mappings) {
		REQUIRE(mapping->start < mapping->end);
		probe_range(&probes, mapping->start, mapping->end - mapping->start);
	}
	probes_resolve(&probes, engine, (struct symjet_batch){.pid = PID});
	for (size_t i = 0; i < probes.count; i++) {
		bool as_code, missed = probes.frames[i].symbol == SYMJET_NO_MAP;
		REQUIRE(is_mapped(&maps, probes.addrs[i], &as_code) ? !as_code || !missed : missed);
	}
	return 0;
}
