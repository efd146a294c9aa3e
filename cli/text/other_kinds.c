#include "cli/text/other_kinds.h"

#include "base/vec.h"

enum {
	BYTES_JUDGED = 32
};

static const struct {
	const char *magic, *advice;
} kinds[] = {
	{"\x1f\x8b", "gzip data; pipe it through zcat, or if it is a pprof profile, give it to "
		     "symjet symbolize"},
	{"\x28\xb5\x2f\xfd", "zstd data; pipe it through zstdcat"},
	{"\3757zXZ", "xz data; pipe it through xzcat"},
	{"BZh9", "bzip2 data; unpack it first"},
	{"PK\3\4", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
	{"PAR1\x15", "a Parquet file; export its addresses as CSV, or use the Python package"},
	{"\177ELF", "an ELF file, not addresses; name it with --elf, or see symjet info"},
	{"\x89SYMJET", "a stored index, not addresses; name it with --elf, or see symjet info"},
	{"SYMJETFR", "symjet's own binary output, which is resolved already"},
	{"PERFFILE", "a recording in the PERFFILE format of perf before Linux 3.4, which is not "
		     "read; record it again, or use perf script"},
	{"DTiJ", "a jitdump; give the recording of its process, and it is found from there"},
};

// A profile starts with the tag of its field 1, that field's length, and the tag of the field 1
// inside it.
static bool is_pprof(struct sj_text start)
{
	return sj_text_length(start) > 2 && start.at[0] == 0x0a && start.at[2] == 0x08;
}

// Text may have tabs, line ends, form feeds and a terminal's escapes.
static bool has_control_byte(struct sj_text start)
{
	for (size_t i = 0; i < SJ_MIN(sj_text_length(start), (size_t)BYTES_JUDGED); i++)
		if ((unsigned char)start.at[i] < '\t' ||
		    (start.at[i] > '\r' && start.at[i] < '\x1a'))
			return true;
	return false;
}

const char *other_kind_of(struct sj_text start)
{
	if (sj_text_is_utf16(start))
		return "UTF-16 text; save it as UTF-8";
	for (size_t i = 0; i < SJ_COUNT(kinds); i++)
		if (sj_text_take(&start, kinds[i].magic))
			return kinds[i].advice;
	if (is_pprof(start))
		return "a pprof profile; give it to symjet symbolize";
	return has_control_byte(start)
		       ? "not UTF-8 text; for binary addresses give --input-format u64 or sample, "
			 "and for a pprof or gperftools profile use symjet symbolize"
		       : NULL;
}
