#include "cli/info.h"

#include <elf.h>
#include <inttypes.h>

#include "base/build_id.h"
#include "base/escape.h"
#include "cli/info_recording.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/sources.h"

struct page {
	sj_bytes text;
	bool failed;
};

static const char *machine_name(uint16_t machine)
{
	static const char *const names[] = {
		[EM_386] = "i386",        [EM_MIPS] = "MIPS",     [EM_PPC] = "PowerPC",
		[EM_PPC64] = "PowerPC64", [EM_S390] = "s390",     [EM_ARM] = "ARM",
		[EM_SPARCV9] = "SPARC",   [EM_X86_64] = "x86-64", [EM_AARCH64] = "AArch64",
		[EM_RISCV] = "RISC-V",    [EM_BPF] = "BPF",
	};
	return machine < SJ_COUNT(names) && names[machine] ? names[machine] : "other";
}

static bool put_problem(sj_bytes *out, const char *problem)
{
	return !*problem ||
	       (sj_append_format(out, "problem     ") &&
		sj_append_escaped(out, problem, SJ_ESCAPE_TEXT) && sj_append_format(out, "\n"));
}

static bool put_lines(sj_bytes *out, const struct symjet_line_info *lines)
{
	static const char *const sources[] = {[SYMJET_LINES_DWARF] = "DWARF",
					      [SYMJET_LINES_GO] = "Go's tables",
					      [SYMJET_LINES_JITDUMP] = "a jitdump",
					      [SYMJET_LINES_INDEX] = "an index"};
	if (lines->source == SYMJET_NO_LINES)
		return sj_append_format(out, "lines       none\n");
	return sj_append_format(out, "lines       %s in ", sources[lines->source]) &&
	       sj_append_escaped(out, lines->path, SJ_ESCAPE_TEXT) &&
	       sj_append_format(out, " (%" PRIu32 " unit%s)\n", lines->units,
				lines->units == 1 ? "" : "s");
}

static bool put_headers(sj_bytes *out, const struct symjet_dso_info *info,
			const struct symjet_line_info *lines)
{
	char hex[SJ_BUILD_ID_HEX];
	bool ok = sj_append_format(out, "file        ") &&
		  sj_append_escaped(out, info->name, SJ_ESCAPE_TEXT) &&
		  sj_append_format(out,
				   "\nclass       ELF%d\nbyte order  %s-endian\nmachine     %s "
				   "(%u)\nbuild-id    %s\n",
				   info->elf_class == ELFCLASS64 ? 64 : 32,
				   info->byte_order == ELFDATA2MSB ? "big" : "little",
				   machine_name(info->machine), info->machine,
				   info->build_id.length
					   ? symjet_build_id_format(&info->build_id, hex)
					   : "none") &&
		  sj_append_format(out, "symbols     %zu%s\n", info->symbol_count,
				   info->stripped ? " (stripped: no full symbol table was found)"
						  : "");
	ok = ok && put_problem(out, info->problem) && put_lines(out, lines) &&
	     put_problem(out, lines->problem) &&
	     sj_append_format(out, "\nsegments%s\n  %-12s %-12s %-18s %-12s\n",
			      info->has_offsets ? "" : " (a debug file: its file offsets are lost)",
			      "offset", "file size", "objdump", "memory size");
	for (size_t i = 0; ok && i < info->segment_count; i++) {
		const struct symjet_segment *at = &info->segments[i];
		ok = sj_append_format(out,
				      "  0x%-10" PRIx64 " 0x%-10" PRIx64 " 0x%-16" PRIx64
				      " 0x%-10" PRIx64 " %c%c%c\n",
				      at->file_offset, at->file_size, at->objdump_addr,
				      at->memory_size, at->flags & PF_R ? 'r' : '-',
				      at->flags & PF_W ? 'w' : '-', at->flags & PF_X ? 'x' : '-');
	}
	return ok && sj_append_format(out, "\nsearched\n");
}

static void put_place(void *context, const struct symjet_place *place)
{
	struct page *page = context;
	sj_bytes *out = &page->text;
	page->failed |= !(sj_append_format(out, "  %c ", place->status ? '-' : '+') &&
			  sj_append_escaped(out, place->path, SJ_ESCAPE_TEXT) &&
			  sj_append_format(out, ": ") &&
			  sj_append_escaped(out, place->finding, SJ_ESCAPE_TEXT) &&
			  sj_append_format(out, "\n"));
}

static enum symjet_result describe_file(struct symjet_engine *engine, const char *path)
{
	SJ_AUTO_FREE struct page page = {0};
	struct symjet_dso_info info = {.size = sizeof info};
	struct symjet_line_info lines = {.size = sizeof lines};
	uint32_t dso;
	SJ_TRY(sources_open_elf(engine, path, true, &dso));
	SJ_TRY(symjet_dso_info(engine, dso, &info));
	SJ_TRY(symjet_dso_line_info(engine, dso, &lines));
	SJ_TRY_ALLOC(put_headers(&page.text, &info, &lines));
	SJ_TRY(symjet_dso_places(engine, dso, put_place, &page));
	SJ_TRY_ALLOC(!page.failed);
	output_flush(&page.text, 0);
	return SYMJET_OK;
}

static enum symjet_result describe(struct symjet_engine *engine, const struct options *options)
{
	struct input input;
	SJ_TRY(input_open(&input, options));
	if (input.format != INPUT_PERF)
		return options->input
			       ? describe_file(engine, options->input)
			       : sj_fail(SYMJET_BAD_DATA, "standard input is no recording; give an "
							  "ELF file or an index by its path");
	if (!options->quiet)
		progress_start(input.size);
	return describe_recording(engine, &input);
}

static enum symjet_result open_output(const struct options *options)
{
	struct stat input;
	return options->input && !stat(options->input, &input) &&
			       output_would_replace(options->output, &input)
		       ? sj_fail(SYMJET_INVALID, "-o %s would replace %s", options->output,
				 options->input)
		       : output_open(options->output);
}

int run_info(const struct options *options)
{
	struct symjet_engine *engine = NULL;
	bool whole = succeeds(sources_create_engine(options, &engine)) &&
		     succeeds(open_output(options)) && succeeds(describe(engine, options));
	symjet_engine_destroy(engine);
	return succeeds(output_close(whole)) && whole ? EXIT_OK : EXIT_FAULT;
}
