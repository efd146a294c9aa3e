// A profile in any format that symbolize reads. What comes out must be a profile with the same
// addresses, which a second run leaves as it is.
#include "base/limits.h"
#include "cli/pprof/gzip.h"
#include "cli/pprof/legacy.h"
#include "cli/pprof/naming.h"
#include "fuzz/target.h"
#include "io/file.h"
#include "support/elf_writer.h"
#include "support/files.h"

static void write_files_once(void)
{
	static const char kallsyms[] = "ffffffff81000000 T _text\nffffffff81000100 T schedule\n";
	static bool is_done;
	char path[SJ_PATH_MAX];
	if (is_done)
		return;
	is_done = true;
	elf_write(sj_path(path, "%s/app", scratch_root()),
		  &(struct elf_file){.build_id = "aa11",
				     .symbols = SYMBOLS(FUNC("main", TEXT_ADDR, 0x100),
							FUNC("_Z1fv", TEXT_ADDR + 0x100, 0x100))});
	file_write(sj_path(path, "%s/proc/kallsyms", scratch_root()), "w", kallsyms,
		   strlen(kallsyms));
}

static enum symjet_result name(const struct pprof *profile, bool force, struct sj_wire_out *out)
{
	const struct options options = {.kernel.size = sizeof options.kernel,
					.symfs = scratch_root(),
					.demangle = true,
					.inlines = true,
					.force = force};
	struct naming_totals totals = {0};
	ENGINE(engine, .threads = 1);
	SJ_AUTO(labels_deinit) struct labels labels;
	OK(labels_init(&labels, engine, SJ_ESCAPE_TEXT, true));
	SJ_TRY(name_profile(profile, &options, 0, &labels, &totals, out));
	REQUIRE(totals.asked + totals.kept == profile->locations.count);
	return SYMJET_OK;
}

static void check_naming(const struct pprof *given, bool force)
{
	SJ_AUTO(sj_wire_out_deinit) struct sj_wire_out once = {0};
	SJ_AUTO(sj_wire_out_deinit) struct sj_wire_out twice = {0};
	SJ_AUTO(pprof_deinit) struct pprof named = {0};
	if (!accepted(name(given, force, &once)))
		return;
	OK(pprof_decode(&named, sj_text_of_bytes(&once.bytes)));
	REQUIRE(named.locations.count == given->locations.count);
	for (size_t i = 0; i < named.locations.count; i++)
		REQUIRE(named.locations.at[i].addr == given->locations.at[i].addr &&
			named.locations.at[i].mapping == given->locations.at[i].mapping);
	OK(name(&named, force, &twice));
	REQUIRE(once.bytes.count == twice.bytes.count &&
		!memcmp(once.bytes.at, twice.bytes.at, once.bytes.count));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	write_files_once();
	struct sj_text bytes =
		size ? (struct sj_text){(const char *)data, (const char *)data + size}
		     : sj_text_of("");
	SJ_AUTO_FREE sj_bytes inflated = {0};
	SJ_AUTO(sj_wire_out_deinit) struct sj_wire_out converted = {0};
	SJ_AUTO(pprof_deinit) struct pprof profile = {0};
	if (is_gzip(bytes)) {
		if (!accepted(gzip_inflate(bytes, SJ_MIB, &inflated)))
			return 0;
		bytes = sj_text_of_bytes(&inflated);
	}
	if (!accepted(legacy_convert(bytes, 0, &converted)))
		return 0;
	if (converted.bytes.count)
		OK(pprof_decode(&profile, sj_text_of_bytes(&converted.bytes)));
	else if (!accepted(pprof_decode(&profile, bytes)))
		return 0;
	check_naming(&profile, false);
	check_naming(&profile, true);
	return 0;
}
