#include "cli/stand_in/addr2line.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>

#include "base/escape.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "cli/stand_in/flags.h"
#include "cli/stand_in/words.h"
#include "cli/values.h"

static const char help[] =
	"symjet stands in for GNU addr2line.\n"
	"\n"
	"Usage: symjet addr2line [OPTIONS] [ADDRESS]...\n"
	"\n"
	"An address is hex, or SYMBOL+OFFSET. With none, each line of standard input is one.\n"
	"\n"
	"  -e, --exe FILE          the program, library or debug file (default a.out)\n"
	"  -j, --section NAME      addresses count from the start of this section\n"
	"  -a, --addresses         print each address first\n"
	"  -f, --functions         print function names\n"
	"  -i, --inlines           print the functions that code was inlined into\n"
	"  -C, --demangle[=STYLE]  demangle C++ and Rust names: auto, gnu-v3, rust or none\n"
	"  -p, --pretty-print      one line for each function\n"
	"  -s, --basenames         leave directories out\n"
	"  -b, --target NAME       the file's format, which must be one of ELF\n"
	"  -R, --recurse-limit     bound the demangler, as is always done\n"
	"  --debug-dir DIR         a tree with .build-id/ab/rest.debug or .symjet; repeatable\n"
	"  -h, --help, -v, --version\n";

// Callers mark the end of an answer by asking about something that has none, such as a comma.
static enum symjet_result parse(struct session *session, struct sj_text line,
				struct question *question)
{
	const struct sj_text whole = line;
	struct sj_text word = sj_text_word(&line), rest = word;
	uint64_t addr;
	if (sj_text_hex(&rest, &addr) &&
	    (rest.at == rest.end || isdigit((unsigned char)*word.at))) {
		question->addr = question->module->is_32_bit ? (uint32_t)addr : addr;
		question->has_addr = true;
		return SYMJET_OK;
	}
	// The plus may stand apart. Any other word after the symbol is a comment.
	sj_text_blanks(&line);
	if (!may_be_symbol(word))
		return SYMJET_OK;
	bool goes_on = word.end[-1] == '+' || sj_text_take(&line, "+");
	return session_find_symbol(session, goes_on ? whole : word, question);
}

// addr2line names a function as its source does, not as a clone or an alias such as f.cold. But
// only its symbol has a C++ function's parameters.
static const char *function_of(const struct answer *answer, size_t level)
{
	const char *name = answer->levels[level].function, *in_source = answer->source_name;
	if (level + 1 < answer->depth || !in_source)
		return name;
	return name && is_mangled(name) && !is_mangled(in_source) ? name : in_source;
}

static bool put_level(struct session *session, const struct answer *answer, size_t index)
{
	const struct manner *manner = &session->manner;
	const struct symjet_level *level = &answer->levels[index];
	const char *function = function_of(answer, index);
	bool is_known = function || level->file;
	sj_bytes *out = &session->out;
	if (index && manner->is_pretty && !put_literal(out, " (inlined by) "))
		return false;
	if (manner->shows_functions &&
	    !(session_put_function(session, function ? function : "??") &&
	      put_literal(out, !manner->is_pretty ? "\n"
			       : is_known         ? " at "
						  : " ")))
		return false;
	if (!session_put_path(session, level->file ? level->file : "??"))
		return false;
	return level->line ? put_line_number(out, level->line) && put_literal(out, "\n")
			   : put_literal(out, is_known ? ":?\n" : ":0\n");
}

static enum symjet_result print(struct session *session, const struct question *question,
				const struct answer *answer)
{
	const struct manner *manner = &session->manner;
	if (manner->shows_addresses)
		SJ_TRY_ALLOC(sj_append_format(&session->out, "0x%0*" PRIx64 "%s",
					      question->module->is_32_bit ? 8 : 16, question->addr,
					      manner->is_pretty ? ": " : "\n"));
	for (size_t i = 0; i < (manner->shows_inlined ? answer->depth : 1); i++)
		SJ_TRY_ALLOC(put_level(session, answer, i));
	return SYMJET_OK;
}

struct target {
	const char *path, *section;
};

static void take_flag(struct session *session, struct target *target, int flag)
{
	struct manner *manner = &session->manner;
	manner->shows_addresses |= flag == 'a';
	manner->shows_functions |= flag == 'f';
	manner->shows_inlined |= flag == 'i';
	manner->is_pretty |= flag == 'p';
	manner->cuts_paths |= flag == 's';
	if (flag == 'C')
		manner->demangles =
			!optarg || CHOOSE("--demangle", optarg, "none", "auto", "gnu-v3", "rust");
	else if (flag == 'e')
		target->path = optarg;
	else if (flag == 'j')
		target->section = optarg;
	else if (flag == 'D')
		add_debug_dir(session, optarg);
	else if (flag == 'b' && !sj_starts_with(optarg, "elf"))
		usage_error("only ELF files are read, not %s", optarg);
	else if (flag == 'h' || flag == 'H')
		exit_with_text((const char *const[]){help, NULL});
	else if (flag == 'v' || flag == 'V')
		exit_with_text((const char *const[]){"symjet ", symjet_version(),
						     ", in place of GNU addr2line\n", NULL});
}

int run_addr2line(int argc, char **argv)
{
	static const struct option flags[] = {
		{"addresses", no_argument, NULL, 'a'},
		{"basenames", no_argument, NULL, 's'},
		{"debug-dir", required_argument, NULL, 'D'},
		{"demangle", optional_argument, NULL, 'C'},
		{"exe", required_argument, NULL, 'e'},
		{"functions", no_argument, NULL, 'f'},
		{"help", no_argument, NULL, 'h'},
		{"inlines", no_argument, NULL, 'i'},
		{"pretty-print", no_argument, NULL, 'p'},
		{"recurse-limit", no_argument, NULL, 'R'},
		{"recursion-limit", no_argument, NULL, 'R'},
		{"section", required_argument, NULL, 'j'},
		{"target", required_argument, NULL, 'b'},
		{"version", no_argument, NULL, 'v'},
		{0},
	};
	SJ_AUTO(session_deinit)
	struct session session = {
		.manner = {.style = STYLE_ADDR2LINE, .parse = parse, .print = print}};
	struct target target = {.path = "a.out"};
	refer_to_help("symjet addr2line");
	for (int flag; (flag = getopt_long(argc, argv, ":ab:Ce:fHhij:pRsVv", flags, NULL)) != -1;)
		take_flag(&session, &target, checked_flag(flag, argv));
	refuse_option_files(argv + optind);
	return succeeds(session_start(&session)) &&
			       succeeds(session_fix_file(&session, target.path, target.section)) &&
			       succeeds(session_run(&session, argv + optind))
		       ? EXIT_OK
		       : EXIT_FAULT;
}
