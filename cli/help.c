#include "cli/help.h"

#include <string.h>

#include "cli/messages.h"
#include "cli/output.h"

// clang-format off
const char *const help_text[] = {
"symjet turns instruction addresses into symbols, in bulk.\n"
"\n"
"Usage:\n"
"  symjet resolve [OPTIONS] [INPUT]    a row for each address\n"
"  symjet report [OPTIONS] [INPUT]     totals, as a table, a flame graph or for other tools\n"
"  symjet convert --from SPACE --to SPACE [--dso PATH] [OPTIONS] [INPUT]\n"
"                                      between runtime, offset and objdump addresses\n"
"  symjet collect -o DIR [OPTIONS] [INPUT]\n"
"                                      copy what a recording or a process needs elsewhere\n"
"  symjet index -o DIR [--id ID] FILE-OR-FOLDER...\n"
"                                      store each build's symbols and lines, for --debug-dir\n"
"  symjet symbolize [OPTIONS] -o OUT IN\n"
"                                      fill in the functions and lines of a pprof profile\n"
"  symjet check-kernel --vmlinux FILE --kallsyms FILE\n"
"                                      do the two describe the same kernel?\n"
"  symjet info FILE                    an ELF file's headers, and where its symbols and lines are\n"
"\n"
"INPUT is a file, or standard input: a perf.data recording, or lines of ADDR or PID ADDR.\n"
"\n"
"Examples:\n"
"  perf record -g -o - make | symjet report\n"
"  symjet report --format svg -o flame.svg perf.data\n"
"  symjet resolve --format perf-script --symfs /mnt/host perf.data\n"
"  echo 0x1139 | symjet resolve --elf ./a.out\n"
"  echo 0x1139 | symjet resolve --elf ./a.out --inlines --fields function,file,line\n"
"  symjet symbolize --debug-dir store -o named.pb.gz cpu.pb.gz\n"
"  symjet resolve --pid 4242 addresses.txt\n"
"  symjet resolve --vmlinux vmlinux --kaslr-offset 0x4800000 --input-format u64 ips.bin\n"
"  symjet resolve --fields build_id,lookup perf.data > pairs.tsv\n"
"  symjet resolve --input-format build-id --from objdump --debug-dir store pairs.tsv\n"
"\n",
"Where symbols come from (with none of these, and no recording: the running kernel):\n"
"  --elf FILE              addresses are FILE's own, as for addr2line; symbolize: the program\n"
"  --maps [PID=]FILE       a copy of /proc/PID/maps; repeatable\n"
"  --pid PID               a running process, and the running kernel; repeatable\n"
"  --kallsyms FILE         a copy of /proc/kallsyms, or System.map\n"
"  --vmlinux FILE          the kernel image, with symbols\n"
"  --kaslr-offset N        its slide, unless the recording or kallsyms tells\n"
"  --modules FILE          a copy of /proc/modules\n"
"  --module-sections FILE  the output of: grep -r . /sys/module/*/sections/\n"
"  --vdso FILE             a vDSO image; repeatable\n"
"  --symfs DIR             the profiled machine's root, or a directory made by collect\n"
"  --debug-dir DIR         a tree with .build-id/ab/rest.debug or .symjet; repeatable\n"
"  --buildid-dir DIR       perf's cache (default ~/.debug)\n"
"  --no-debuginfod         download nothing, although DEBUGINFOD_URLS is set\n"
"\n"
"Input:\n"
"  -i, --input FILE        the same as INPUT\n"
"  --input-format FORMAT   text or perf (no flag needed), u64, sample, build-id\n"
"  --id ID                 index: the files are one build, found by this: HEX, hash:HEX or Go's\n"
"  --radix 10              text addresses are decimal, not hex\n"
"  --from SPACE            offset or objdump; build-id input needs it (--elf's default: objdump)\n"
"  --pid PID, --comm NAME  of a recording, keep only these processes; repeatable\n"
"  --time START,END        keep only these seconds; either may be left out\n"
"  --event NAME            keep only this event (report's default: the first with samples)\n"
"\n",
"Output:\n"
"  --format FORMAT         resolve: tsv (default), jsonl, binary, perf-script\n"
"                          report: top (default), folded, pprof, svg\n"
"  --fields LIST           of sample,pid,tid,cpu,time,comm,event,period,depth,addr,dso,\n"
"                          build_id,file_offset,objdump,lookup,symbol,offset,status,\n"
"                          and from debug information function,file,line,column,inlined\n"
"  --inlines               tsv and jsonl: a row for each function at an address, innermost first\n"
"  --no-inlines            perf-script, folded, pprof, svg, symbolize: no inlined frames or lines;\n"
"                          collect: only the files that names need\n"
"  --force                 symbolize: also what has names already\n"
"  --header                name the columns of tsv\n"
"  --weight WEIGHT         report counts samples (default) or period\n"
"  --by KEY                top's rows: symbol (default), dso or comm\n"
"  --sort ORDER            top's order: self (default) or total\n"
"  --limit N               print only N rows of top\n"
"  --no-demangle           leave C++ and Rust names as they are\n"
"  -o, --output FILE       replace FILE once the output is whole\n"
"  -q, --quiet             no progress and no summary\n"
"  -j, --jobs N            threads (default: the CPUs available)\n"
"  --search ROUTINE        force scalar, avx2, avx512 or neon\n"
"\n"
"Exit status: 0 when all input was read, even if some addresses have no name;\n"
"1 for bad input, an unusable file, a failed write or a failed check; 2 for wrong usage.\n",
NULL,
};
// clang-format on

void exit_with_text(const char *const *parts)
{
	for (; *parts; parts++)
		output_write(*parts, strlen(*parts));
	_exit(EXIT_OK);
}
