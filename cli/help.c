#include "cli/help.h"

#include <string.h>

#include "cli/messages.h"
#include "cli/output.h"
#include "cli/verbs.h"

enum {
	OVERVIEW = 0, // only in the help for all verbs
	RECORDINGS = NAMES | 1 << COLLECT,
	FILLERS = 1 << COLLECT | 1 << INDEX,
};

// clang-format off
static const struct {
	int verbs;
	const char *text;
} help[] = {
{ALL,
"symjet turns instruction addresses into symbols, in bulk.\n"
"\n"
"Usage:\n"},
{ROWS,
"  symjet resolve [OPTIONS] [INPUT]    a row for each address\n"},
{TOTALS,
"  symjet report [OPTIONS] [INPUT]...  totals, as a table, a flame graph or for other tools\n"},
{1 << CONVERT,
"  symjet convert --from SPACE --to SPACE [--dso PATH] [OPTIONS] [INPUT]\n"
"                                      between runtime, offset and objdump addresses\n"},
{1 << COLLECT,
"  symjet collect -o DIR [OPTIONS] [INPUT]\n"
"                                      copy what a recording or a process needs elsewhere\n"},
{1 << INDEX,
"  symjet index -o DIR [--id ID] FILE-OR-FOLDER...\n"
"                                      store each build's symbols and lines, for --debug-dir\n"},
{1 << SYMBOLIZE,
"  symjet symbolize [OPTIONS] -o OUT IN\n"
"                                      fill in the functions and lines of a pprof profile\n"},
{1 << CHECK_KERNEL,
"  symjet check-kernel --vmlinux FILE --kallsyms FILE\n"
"                                      do the two describe the same kernel?\n"},
{1 << INFO,
"  symjet info [FILE]                  a recording's events, commands and time range; or an\n"
"                                      ELF file's headers, and where its symbols and lines are\n"},
{OVERVIEW,
"  symjet addr2line ...                the flags and output of GNU addr2line\n"
"  symjet llvm-symbolizer ...          the same for llvm-symbolizer\n"
"  symjet VERB --help                  that verb alone\n"},
{PROCESSES,
"\n"
"INPUT is a file, or standard input.\n"},
{RECORDINGS,
"It may be a perf.data recording, and at a terminal ./perf.data is the default.\n"},
{PROCESSES,
"Plain addresses are lines of ADDR or PID ADDR.\n"},
{ALL,
"\n"
"Examples:\n"},
{TOTALS,
"  perf record -g -o - make | symjet report\n"
"  symjet report -o flame.svg perf.data\n"
"  symjet report --by function,line --callers malloc perf.data\n"
"  symjet report --baseline before.data after.data\n"},
{ROWS,
"  symjet resolve --format perf-script --symfs /mnt/host perf.data\n"
"  echo 0x1139 | symjet resolve --elf ./a.out\n"
"  echo 0x1139 | symjet resolve --elf ./a.out --inlines --fields function,file,line\n"
"  symjet resolve --pid 4242 addresses.txt\n"
"  symjet resolve --vmlinux vmlinux --kaslr-offset 0x4800000 --input-format u64 ips.bin\n"
"  symjet resolve --fields build_id,lookup perf.data > pairs.tsv\n"
"  symjet resolve --input-format build-id --from objdump --debug-dir store pairs.tsv\n"},
{1 << CONVERT,
"  echo 0x1139 | symjet convert --from offset --to objdump --dso ./a.out\n"},
{1 << COLLECT,
"  symjet collect -o store perf.data\n"},
{1 << INDEX,
"  symjet index -o store ./server /usr/lib/x86_64-linux-gnu\n"},
{1 << SYMBOLIZE,
"  symjet symbolize --debug-dir store -o named.pb.gz cpu.pb.gz\n"},
{1 << CHECK_KERNEL,
"  symjet check-kernel --vmlinux vmlinux --kallsyms /proc/kallsyms\n"},
{1 << INFO,
"  symjet info perf.data\n"
"  symjet info --debug-dir store ./a.out\n"},
{ALL,
"\n"
"Where symbols come from:\n"},
{PROCESSES,
"  With none of these, and no recording, addresses are the running kernel's.\n"
"  --elf FILE              addresses are FILE's own, as for addr2line\n"},
{1 << SYMBOLIZE,
"  --elf FILE              a profile's program\n"},
{1 << CONVERT,
"  --dso PATH              the file that converted addresses are in\n"},
{PROCESSES,
"  --maps [PID=]FILE       a copy of /proc/PID/maps; repeatable\n"
"  --pid PID               a running process, and the running kernel; repeatable\n"},
{KERNELS,
"  --kallsyms FILE         a copy of /proc/kallsyms, or System.map\n"
"  --vmlinux FILE          the kernel image, with symbols\n"},
{SOURCES,
"  --kaslr-offset N        its slide, unless the recording or kallsyms tells\n"
"  --modules FILE          a copy of /proc/modules\n"
"  --module-sections FILE  the output of: grep -r . /sys/module/*/sections/\n"
"  --vdso FILE             a vDSO image; repeatable\n"},
{SEARCHES,
"  --symfs DIR             the profiled machine's root, or a directory made by collect\n"},
{STORES,
"  --debug-dir DIR         a tree with .build-id/ab/rest.debug or .symjet; repeatable\n"
"  --buildid-dir DIR       perf's cache (default ~/.debug)\n"
"  --no-debuginfod         download nothing, although DEBUGINFOD_URLS is set\n"
"\n"
"Input:\n"},
{SEARCHES,
"  -i, --input FILE        another way to name the input\n"},
{READERS,
"  --input-format FORMAT   text or perf (no flag needed), u64, sample, build-id\n"
"  --radix 10              text addresses are decimal, not hex\n"},
{NAMES,
"  --from SPACE            offset or objdump; build-id input needs it (--elf's default: objdump)\n"},
{1 << CONVERT,
"  --from, --to SPACE      convert's spaces: runtime, offset or objdump\n"},
{1 << INDEX,
"  --id ID                 the indexed files are one build, found by this: HEX, hash:HEX or Go's\n"},
{NAMES,
"  --pid PID, --comm NAME  of a recording, keep only these processes; repeatable\n"
"  --tid TID               keep only these threads; repeatable, and like --pid takes 1,2,3\n"
"  --time START,END        keep only these seconds; either may be left out\n"
"  --event NAME            keep only this event (report's default: the first with samples)\n"},
{ALL,
"\n"
"Output:\n"},
{ROWS,
"  --format FORMAT         of rows: tsv (default), jsonl (or -o X.jsonl), binary, perf-script\n"},
{TOTALS,
"  --format FORMAT         of totals: top (default), folded, pprof, svg; or by -o's extension\n"},
{ROWS,
"  --fields LIST           of sample,pid,tid,cpu,time,comm,event,period,depth,addr,dso,\n"
"                          build_id,file_offset,objdump,lookup,symbol,offset,status,\n"
"                          and from debug information function,file,line,column,inlined\n"
"  --header                name the columns of tsv\n"
"  --inlines               tsv and jsonl: a row for each function at an address, innermost first\n"},
{NAMES | 1 << SYMBOLIZE,
"  --no-inlines            no inlined frames or lines in stacks, where --inlines is the default\n"},
{1 << COLLECT,
"  --no-inlines            collect only the files that names need\n"},
{1 << SYMBOLIZE,
"  --force                 also symbolize what has names already\n"},
{TOTALS,
"  --weight WEIGHT         a sample weighs its period (default), or 1 with samples\n"
"  --baseline FILE         show the change from this input; repeatable\n"
"  --normalize             scale the baseline to the same total first\n"
"  --by LIST               top's rows: of symbol (default),function,line,dso,comm,pid,tid\n"
"  --callers, --callees F  top's rows are what calls the function F, or what it calls\n"
"  --full-names            keep long template arguments in top\n"
"  --sort ORDER            top's order: self (default) or total\n"
"  --limit N               print only N rows of top\n"},
{NAMES | 1 << SYMBOLIZE,
"  --no-demangle           leave C++ and Rust names as they are\n"},
{ALL & ~FILLERS,
"  -o, --output FILE       replace FILE once the output is whole\n"},
{FILLERS,
"  -o, --output DIR        the directory that collect or index fills\n"},
{ALL,
"  -q, --quiet             no progress and no summary\n"
"  -j, --jobs N            threads (default: the CPUs available)\n"},
{NAMES,
"  --memory-budget SIZE    for symbols and lines, as 512M (default 1G); 0 is no limit\n"},
{NAMES,
"  --search ROUTINE        force scalar, avx2, avx512 or neon\n"},
{ALL,
"\n"
"Exit status: 0 when all input was read, even if some addresses have no name;\n"
"1 for bad input, an unusable file, a failed write or a failed check; 2 for wrong usage.\n"},
};
// clang-format on

void exit_with_help(int verbs)
{
	for (size_t i = 0; i < SJ_COUNT(help); i++)
		if (verbs == ALL || help[i].verbs & verbs)
			output_write(help[i].text, strlen(help[i].text));
	_exit(EXIT_OK);
}

void exit_with_text(const char *const *parts)
{
	for (; *parts; parts++)
		output_write(*parts, strlen(*parts));
	_exit(EXIT_OK);
}
