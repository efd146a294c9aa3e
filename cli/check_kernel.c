#include "cli/check_kernel.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/limits.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/sources.h"

struct findings {
	sj_bytes text;
	size_t count;
	bool failed;
};

static void put_difference(void *context, const struct symjet_difference *difference)
{
	static const char *const kinds[] = {[SYMJET_MOVED] = "moved",
					    [SYMJET_RENAMED] = "renamed",
					    [SYMJET_MISSING] = "missing"};
	struct findings *findings = context;
	sj_bytes *out = &findings->text;
	bool ok = sj_append_format(out, "%s\t", kinds[difference->kind]) &&
		  sj_append_escaped(out, difference->name, SJ_ESCAPE_TEXT) &&
		  sj_append_format(out, "\t0x%" PRIx64 "\t", difference->expected_addr);
	if (difference->found_name)
		ok = ok && sj_append_escaped(out, difference->found_name, SJ_ESCAPE_TEXT) &&
		     sj_append_format(out, "\t0x%" PRIx64 "\n", difference->found_addr);
	else
		ok = ok && sj_append_format(out, "-\t-\n");
	findings->failed |= !ok;
	findings->count++;
	output_flush(out, 64 * SJ_KIB);
}

static enum symjet_result compare(const struct options *options, struct findings *findings)
{
	size_t compared;
	SJ_TRY(sources_check_files(options));
	SJ_TRY(output_open(options->output));
	SJ_TRY(symjet_check_kernel(options->kernel.vmlinux, options->kernel.kallsyms,
				   put_difference, findings, &compared));
	SJ_TRY_ALLOC(!findings->failed);
	output_flush(&findings->text, 0);
	if (!compared)
		return sj_fail(SYMJET_BAD_DATA, "%s has no sized function to compare",
			       options->kernel.vmlinux);
	if (!options->quiet)
		say("%zu of %zu functions differ", findings->count, compared);
	return SYMJET_OK;
}

int run_check_kernel(const struct options *options)
{
	SJ_AUTO_FREE struct findings findings = {0};
	bool whole = succeeds(compare(options, &findings));
	return succeeds(output_close(whole)) && whole && !findings.count ? EXIT_OK : EXIT_FAULT;
}
