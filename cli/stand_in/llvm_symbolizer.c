#include "cli/stand_in/llvm_symbolizer.h"

#include <getopt.h>

#include "cli/help.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/stand_in/flags.h"
#include "cli/stand_in/llvm_output.h"
#include "cli/stand_in/words.h"
#include "cli/values.h"

static const char help[] =
	"symjet stands in for llvm-symbolizer.\n"
	"\n"
	"Usage: symjet llvm-symbolizer [OPTIONS] [QUESTION]...\n"
	"\n"
	"A question is [CODE|DATA|FRAME] [FILE|BUILDID:HEX] ADDRESS, and has a file unless --obj "
	"or\n"
	"--build-id names one. An address is hex with 0x, decimal, or SYMBOL+OFFSET. With no\n"
	"question, each line of standard input is one.\n"
	"\n"
	"  -e, --obj, --exe FILE       the program, library or debug file\n"
	"  --build-id HEX              the same, by its build-id\n"
	"  --debug-file-directory DIR  a tree with .build-id/ab/rest.debug or .symjet; repeatable\n"
	"  --debuginfod, --no-debuginfod\n"
	"                              download what is missing (default: if DEBUGINFOD_URLS is "
	"set)\n"
	"  --adjust-vma N              the file was loaded so much higher\n"
	"  --output-style STYLE        LLVM (default), GNU or JSON\n"
	"  -a, --addresses             print each address first\n"
	"  -f, --functions[=WHICH]     linkage (default) or none\n"
	"  -i, --inlines, --no-inlines print the functions that code was inlined into (default)\n"
	"  -C, --demangle, --no-demangle\n"
	"                              demangle C++ and Rust names (default)\n"
	"  -p, --pretty-print          one line for each function\n"
	"  -s, --basenames             leave directories out\n"
	"  --cache-size BYTES          for symbols and lines (default 1G)\n"
	"  --default-arch NAME, --relative-address\n"
	"                              mean nothing for ELF files, there as here\n"
	"  -h, --help, -v, --version\n";

// A file's name may be in quotes, and else runs up to the last word.
static struct sj_text take_file(struct sj_text *line)
{
	char quote =
		line->at < line->end && (*line->at == '"' || *line->at == '\'') ? *line->at : 0;
	const char *end =
		quote ? memchr(line->at + 1, quote, sj_text_length(*line) - 1) : line->end;
	while (!quote && end > line->at && !sj_is_blank(end[-1]))
		end--;
	if (!end)
		return (struct sj_text){line->at, line->at};
	struct sj_text name = {line->at + !!quote, end};
	line->at = end + !!quote;
	sj_text_trim(line);
	if (!quote)
		sj_text_trim(&name);
	return name;
}

static enum symjet_result parse(struct session *session, struct sj_text line,
				struct question *question)
{
	static struct module none = {.name = ""};
	const struct sj_text whole = line;
	question->kind = sj_text_take(&line, "DATA ")    ? ABOUT_DATA
			 : sj_text_take(&line, "FRAME ") ? ABOUT_FRAME
							 : ABOUT_CODE;
	if (question->kind == ABOUT_CODE)
		sj_text_take(&line, "CODE ");
	sj_text_blanks(&line);
	bool by_id = sj_text_take(&line, "BUILDID:"),
	     is_tagged = by_id || sj_text_take(&line, "FILE:");
	struct sj_text file = is_tagged || !session->fixed ? take_file(&line) : sj_text_of("");
	if (file.at < file.end)
		SJ_TRY(session_find_module(session, file, by_id, &question->module));
	if (!question->module) {
		say("expected FILE ADDRESS, not: %.*s", (int)sj_text_length(whole), whole.at);
		question->module = &none;
		return SYMJET_OK;
	}
	if ((question->has_addr = read_unpadded_number(line, &question->addr)))
		return SYMJET_OK;
	if (may_be_symbol(line))
		return session_find_symbol(session, line, question);
	if (line.at < line.end && *line.at >= '0' && *line.at <= '9')
		say("expected hex with 0x, or decimal with no leading zero, not: %.*s",
		    (int)sj_text_length(line), line.at);
	return SYMJET_OK;
}

enum flag {
	ADJUST_VMA = 256,
	BUILD_ID,
	CACHE_SIZE,
	DEBUG_DIR,
	DEBUGINFOD,
	NO_DEBUGINFOD,
	NO_DEMANGLE,
	NO_INLINES,
	OUTPUT_STYLE,
	USE_SYMBOL_TABLE,
	NOT_FOR_ELF,
};

struct target {
	const char *path, *build_id;
};

// Older callers write --inlining=true and -demangle=false.
static bool is_on(const char *flag)
{
	return !optarg || CHOOSE(flag, optarg, "false", "true", "0", "1") % 2;
}

static void take_source_flag(struct session *session, struct target *target, int flag)
{
	uint64_t number = 0;
	if ((flag == ADJUST_VMA || flag == CACHE_SIZE) && !read_number(sj_text_of(optarg), &number))
		usage_error("%s is no number", optarg);
	switch (flag) {
	case 'e':
		target->path = optarg;
		break;
	case BUILD_ID:
		target->build_id = optarg;
		break;
	case ADJUST_VMA:
		session->manner.slide = number;
		break;
	case CACHE_SIZE:
		session->options.memory_budget = SJ_MAX(number, 1);
		session->options.has_memory_budget = true;
		break;
	case DEBUG_DIR:
		// Callers list directories that may not be there.
		if (!access(optarg, F_OK))
			add_debug_dir(session, optarg);
		break;
	case DEBUGINFOD:
	case NO_DEBUGINFOD:
		session->options.no_debuginfod = flag == NO_DEBUGINFOD;
		break;
	case USE_SYMBOL_TABLE:
		if (!is_on("--use-symbol-table"))
			usage_error("the symbol table is always used");
		break;
	default:
		break;
	}
}

static void take_flag(struct session *session, struct target *target, int flag)
{
	struct manner *manner = &session->manner;
	manner->shows_addresses |= flag == 'a';
	manner->is_pretty |= flag == 'p';
	manner->cuts_paths |= flag == 's';
	if (flag == 'C' || flag == NO_DEMANGLE)
		manner->demangles = flag == 'C' && is_on("--demangle");
	else if (flag == 'i' || flag == NO_INLINES)
		manner->shows_inlined = flag == 'i' && is_on("--inlines");
	else if (flag == 'f')
		manner->shows_functions =
			!optarg || CHOOSE("--functions", optarg, "none", "linkage");
	else if (flag == OUTPUT_STYLE)
		manner->style =
			STYLE_LLVM + CHOOSE("--output-style", optarg, "LLVM", "GNU", "JSON");
	else if (flag == 'h')
		exit_with_text((const char *const[]){help, NULL});
	else if (flag == 'v')
		exit_with_text((const char *const[]){"symjet ", symjet_version(),
						     ", in place of llvm-symbolizer\n", NULL});
	else
		take_source_flag(session, target, flag);
}

static enum symjet_result fix_module(struct session *session, const struct target *target)
{
	if (target->path)
		return session_fix_file(session, target->path, NULL);
	return target->build_id ? session_find_module(session, sj_text_of(target->build_id), true,
						      &session->fixed)
				: SYMJET_OK;
}

int run_llvm_symbolizer(int argc, char **argv)
{
	static const struct option flags[] = {
		{"addresses", no_argument, NULL, 'a'},
		{"adjust-vma", required_argument, NULL, ADJUST_VMA},
		{"basenames", no_argument, NULL, 's'},
		{"build-id", required_argument, NULL, BUILD_ID},
		{"cache-size", required_argument, NULL, CACHE_SIZE},
		{"debug-file-directory", required_argument, NULL, DEBUG_DIR},
		{"debuginfod", no_argument, NULL, DEBUGINFOD},
		{"default-arch", required_argument, NULL, NOT_FOR_ELF},
		{"demangle", optional_argument, NULL, 'C'},
		{"e", required_argument, NULL, 'e'},
		{"exe", required_argument, NULL, 'e'},
		{"f", optional_argument, NULL, 'f'},
		{"functions", optional_argument, NULL, 'f'},
		{"help", no_argument, NULL, 'h'},
		{"inlines", no_argument, NULL, 'i'},
		{"inlining", optional_argument, NULL, 'i'},
		{"no-debuginfod", no_argument, NULL, NO_DEBUGINFOD},
		{"no-demangle", no_argument, NULL, NO_DEMANGLE},
		{"no-inlines", no_argument, NULL, NO_INLINES},
		{"obj", required_argument, NULL, 'e'},
		{"output-style", required_argument, NULL, OUTPUT_STYLE},
		{"pretty-print", no_argument, NULL, 'p'},
		{"print-address", no_argument, NULL, 'a'},
		{"relative-address", no_argument, NULL, NOT_FOR_ELF},
		{"use-symbol-table", optional_argument, NULL, USE_SYMBOL_TABLE},
		{"version", no_argument, NULL, 'v'},
		{0},
	};
	SJ_AUTO(session_deinit)
	struct session session = {.manner = {.shows_functions = true,
					     .shows_inlined = true,
					     .demangles = true,
					     .style = STYLE_LLVM,
					     .parse = parse}};
	struct target target = {0};
	refer_to_help("symjet llvm-symbolizer");
	for (int flag; (flag = getopt_long_only(argc, argv, ":aCe:fhipsv", flags, NULL)) != -1;)
		take_flag(&session, &target, checked_flag(flag, argv));
	refuse_option_files(argv + optind);
	bool is_json = session.manner.style == STYLE_JSON;
	if (is_json && session.manner.is_pretty)
		usage_error("JSON is not pretty-printed; pipe it through jq");
	if (target.path && target.build_id)
		usage_error("give --obj or --build-id, not both");
	session.manner.print = is_json ? print_llvm_json : print_llvm_text;
	if (!succeeds(session_start(&session)) || !succeeds(fix_module(&session, &target)) ||
	    !succeeds(session_run(&session, argv + optind)))
		return EXIT_FAULT;
	if (is_json && session.is_of_arguments)
		output_write("]\n", 2);
	return EXIT_OK;
}
