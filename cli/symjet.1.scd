symjet(1)

# NAME

symjet - turn instruction addresses into symbols, in bulk

# SYNOPSIS

*symjet resolve* [_options_] [_input_]++
*symjet report* [_options_] [_input_]...++
*symjet convert* *--from* _space_ *--to* _space_ [*--dso* _path_] [_options_] [_input_]++
*symjet collect* *-o* _directory_ [_options_] [_input_]++
*symjet index* *-o* _directory_ [*--id* _id_] [_options_] _file-or-folder_...++
*symjet symbolize* [_options_] *-o* _output_ _profile_++
*symjet check-kernel* *--vmlinux* _file_ *--kallsyms* _file_++
*symjet info* [_file_]++
*symjet addr2line* [_options_] [_address_...]++
*symjet llvm-symbolizer* [_options_] [_question_...]++
*symjet* [_verb_] *--help*

# DESCRIPTION

*resolve* writes a row for each address, and *report* writes totals. *convert*
moves addresses between the spaces _runtime_, _offset_ (in the file) and _objdump_
(the ELF virtual address). *collect* copies what a recording or a process needs into
a directory that then serves as *--symfs*. *check-kernel* lists the functions on
which its two files differ. *info* shows a recording's events, commands, time range
and losses. Of an ELF file or an index it shows the headers, where its lines come
from, and every place searched for its symbols.

*index* stores each build's layout, symbols and lines as one file, in a directory that
then serves as *--debug-dir*. It keeps an index there that knows more.

*symbolize* fills in the functions and lines of a pprof profile, and keeps everything
else in it. It also reads gperftools' CPU and heap profiles. The output may replace the
input, and both default to the standard streams.

_input_ is a file, or standard input: a perf.data recording (or the directory of
*perf record --threads*), or lines of _ADDR_ or
_PID ADDR_. An address that cannot be named with certainty is *[unknown]*, and a
summary on standard error says what would fix it.

# WHERE SYMBOLS COME FROM

A recording brings its own maps. With none, and none of these options, addresses are
the running kernel's.

*--elf* _file_
	Addresses are the file's own, as for *addr2line*(1). For *symbolize* it is the
	program: the file of the mappings with its build-id, or of a first mapping
	without one.

*--maps* [_pid_=]_file_
	A copy of /proc/_pid_/maps. Repeatable. Without a pid it serves every pid that
	has no maps of its own.

*--pid* _pid_
	A running process, and the running kernel. Repeatable. Unless the input is a
	regular file, its maps are read again as input arrives.

*--kallsyms* _file_, *--vmlinux* _file_, *--kaslr-offset* _n_
	The kernel. System.map works as kallsyms. Without an offset, the slide comes
	from the recording or from kallsyms, or is 0.

*--modules* _file_, *--module-sections* _file_
	Copies of /proc/modules, and of the output of grep -r . /sys/module/\*/sections/

*--vdso* _file_
	A vDSO image, matched to processes by class. Repeatable.

*--symfs* _directory_
	The root of the profiled machine. Every default search path moves under it, and
	no path leads out of it.

*--debug-dir* _directory_, *--buildid-dir* _directory_
	A further tree with .build-id/ab/rest.debug or rest.symjet, repeatable; and
	perf's cache, by default ~/.debug.

*--no-debuginfod*
	Download nothing. Otherwise, what no local place has comes from the servers in
	*DEBUGINFOD_URLS*, through libdebuginfod. A server may stall for
	*DEBUGINFOD_TIMEOUT* seconds, by default 15.

# INPUT

*-i* _input_
	The same as _input_, where - is standard input. If none is given and standard
	input is a terminal, *resolve*, *report*, *collect* and *info* read ./perf.data, unless it
	is missing or an option is meant for plain addresses.

*--input-format* text|perf|u64|sample|build-id
	The first two need no flag. _u64_ is little-endian addresses. _sample_ is 16
	bytes, little-endian: u32 pid, u32 flags, u64 address. _build-id_ is lines of a
	build-id and an address, and needs *--from*.

*--from* offset|objdump
	What the addresses of build-id input or of *--elf* are. With *--elf* the default
	is objdump. Build-id input has none, since a wrong guess gives wrong names.

*--id* _id_
	The files given to *index* are one build, to be found by this id: hex digits,
	hash: and hex digits, or their Go build id.

*--radix* 10
	Text addresses are decimal.

*--pid* _pid_, *--tid* _tid_, *--comm* _name_, *--time* _start_,_end_, *--event* _name_
	Keep only these samples of a recording. Times are in seconds, and either may be
	left out. *report* never sums events, and by default shows the first with samples.
	The first three are repeatable, and the first two also take a list with commas.
	If none matches, the summary says what there is.

# IN PLACE OF OTHER TOOLS

*addr2line* and *llvm-symbolizer* take the flags of those programs, and give their output.
Each lists its flags for *--help*, and refuses any other. symjet also acts as one when it is
called by its name. Such links are installed in libexec/symjet, which you can put on PATH.

# OUTPUT

*--format* _format_
	For *resolve*: tsv (default), jsonl, binary or perf-script. For *report*: top
	(default), folded, pprof or svg. Without it, an *-o* that ends in .jsonl, .folded,
	.pprof, .pb.gz or .svg gives that format, if the verb has it.

*--fields* _list_, *--header*
	The columns of tsv and jsonl, from sample, pid, tid, cpu, time, comm, event,
	period, depth, addr, dso, build_id, file_offset, objdump, lookup, symbol, offset,
	status, function, file, line, column and inlined; and a line that names them.
	_lookup_ is the objdump address at which a frame is looked up: for a caller,
	that of the byte before it. Ship it with build_id to resolve
	elsewhere. The last five read debug information, and tell the instruction's own
	source, in the innermost function.

*--inlines*
	Give tsv and jsonl a row for each function at an address, innermost first.
	_inlined_ is 0 on an address's last row. The default fields gain the last five.

*--no-inlines*
	Leave inlined frames out of perf-script, folded, pprof and svg, and lines out of
	pprof. No debug information is then read. binary never has either.
	collect then takes only the files that names need, and symbolize gives symbols
	alone.

*--force*
	Have *symbolize* name locations and mappings that are symbolized already.

*--weight* period|samples
	What *report* adds up. By default each sample weighs its period.

*--by* _list_, *--sort* self|total, *--limit* _n_
	The rows of top: one for each combination of symbol (the default), function, line,
	dso, comm, pid and tid. _function_ and _line_ count inlined functions too. A terminal
	gets 40 rows unless a limit is given; 0 is all.

*--callers* _function_, *--callees* _function_
	The rows of top are what calls that function, or what it calls.

*--full-names*
	Keep the template arguments of long names in top.

*--baseline* _file_, *--normalize*
	Have top, folded or svg show the change from this input, which may be given several
	times; and scale it to the same total first.

*--no-demangle*
	Leave C++ and Rust names as they are.

*-o* _file_
	Replace the file once the output is whole.

*-q*
	No progress and no summary.

*--memory-budget* _size_
	How much *resolve* and *report* keep of symbols and lines, in bytes or with K, M or G. The
	default is 1G, and 0 is no limit. Cold tables are dropped, and read again on
	demand. It does not go with binary, which keeps all names for its end.

*-j* _n_, *--search* scalar|avx2|avx512|neon
	Threads, by default one for each CPU available; and the search routine, by
	default the fastest. Neither changes the output.

# EXIT STATUS

0 when all input was read, misses included. 1 for bad input, an unusable file that an
option named, a failed write or a failed check. 2 for wrong usage. Rows before a
fault are still written.

# EXAMPLES

```
perf record -g -o - make | symjet report
symjet report --format svg -o flame.svg perf.data
echo 0x1139 | symjet resolve --elf ./a.out
echo 0x1139 | symjet resolve --elf ./a.out --inlines --fields function,file,line
symjet collect -o store perf.data
symjet report --symfs store perf.data
symjet index -o indexes ./server /usr/lib/x86_64-linux-gnu
symjet symbolize --debug-dir indexes -o named.pb.gz cpu.pb.gz
symjet resolve --fields build_id,lookup perf.data > pairs
symjet resolve --input-format build-id --from objdump --debug-dir store pairs
```

# SEE ALSO

*perf-record*(1), *perf-script*(1), *addr2line*(1), and docs/ in symjet's source.
