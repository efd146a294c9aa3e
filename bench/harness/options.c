#include "bench/harness/options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "bench/harness/check.h"

struct options options = {
	.filter = ".",
	.repetitions = 1,
	.min_time = 0.5,
	.out_json = true,
	.addresses = 1 << 20,
	.slow_addresses = 1 << 10,
	.processes = 1000,
	.mapped_libraries = 300,
	.loaded_libraries = 500,
	.maps = 65000,
};

static void parse_text(const char *text, void *value)
{
	*(const char **)value = text;
}

static void parse_count(const char *text, void *value)
{
	char *end;
	unsigned long long count = strtoull(text, &end, 10);
	if (*end || !count || count > INT32_MAX)
		errx(2, "'%s' is no count from 1 to %d", text, INT32_MAX);
	*(size_t *)value = (size_t)count;
}

static void parse_switch(const char *text, void *value)
{
	*(bool *)value = !text || (!strchr("0fFnN", *text) && strcasecmp(text, "off") != 0);
}

static void parse_format(const char *text, void *is_json)
{
	*(bool *)is_json = !strcmp(text, "json");
	if (!*(bool *)is_json && strcmp(text, "console") != 0)
		errx(2, "'%s' is no format: use console or json", text);
}

static void parse_time(const char *text, void *seconds)
{
	char *end;
	double number = strtod(text, &end);
	if (!strcmp(end, "x") && number >= 1 && number <= INT32_MAX)
		options.iterations = (size_t)number;
	else if (end != text && number >= 0 && (!*end || !strcmp(end, "s")))
		*(double *)seconds = number;
	else
		errx(2, "'%s' is no time: use seconds, as 0.5s, or iterations, as 100x", text);
}

static bool help, ignored;

static const struct flag {
	const char *name, *argument;
	void (*parse)(const char *text, void *value);
	void *value;
	const char *help;
} flags[] = {
	{"vmlinux", "FILE", parse_text, &options.vmlinux, "a kernel image"},
	{"lines", NULL, parse_switch, &options.lines, "time the lines of --vmlinux or --elf too"},
	{"gsym", "FILE", parse_text, &options.gsym, "llvm-gsymutil's copy of those lines"},
	{"index", "DIR", parse_text, &options.index, "a store that holds its index"},
	{"kallsyms", "FILE", parse_text, &options.kallsyms, "/proc/kallsyms, or a copy"},
	{"elf", "FILE", parse_text, &options.elf, "a program or shared library"},
	{"libraries", "DIR", parse_text, &options.libraries, "a tree of shared libraries"},
	{"addresses", "N", parse_count, &options.addresses, "in each pool (1048576)"},
	{"slow-addresses", "N", parse_count, &options.slow_addresses, "for slow peers (1024)"},
	{"processes", "N", parse_count, &options.processes, "of 50 maps each (1000)"},
	{"mapped-libraries", "N", parse_count, &options.mapped_libraries, "among them (300)"},
	{"loaded-libraries", "N", parse_count, &options.loaded_libraries, "for preload/ (500)"},
	{"maps", "N", parse_count, &options.maps, "for publish/, with a tenth of it (65000)"},
	{"export", "WORKLOAD", parse_text, &options.export_workload,
	 "only write the addresses of, say, vmlinux/uniform"},
	{"export-to", "PREFIX", parse_text, &options.export_prefix, "as PREFIX.{u64,txt,names}"},
	{"benchmark_filter", "REGEX", parse_text, &options.filter, "a leading - excludes"},
	{"benchmark_list_tests", NULL, parse_switch, &options.list, "print names and stop"},
	{"benchmark_min_time", "T", parse_time, &options.min_time, "0.5s, or 100x for iterations"},
	{"benchmark_repetitions", "N", parse_count, &options.repetitions, "always interleaved (1)"},
	{"benchmark_format", "F", parse_format, &options.json, "console (default) or json"},
	{"benchmark_out", "FILE", parse_text, &options.out, "also write the results here"},
	{"benchmark_out_format", "F", parse_format, &options.out_json, "json (default) or console"},
	{"benchmark_display_aggregates_only", NULL, parse_switch, &options.display_aggregates_only,
	 "on standard output"},
	{"benchmark_report_aggregates_only", NULL, parse_switch, &options.report_aggregates_only,
	 "in the file too"},
	{"benchmark_enable_random_interleaving", NULL, parse_switch, &ignored, "ignored"},
	{"benchmark_counters_tabular", NULL, parse_switch, &ignored, "ignored"},
	{"benchmark_color", NULL, parse_switch, &ignored, "ignored"},
	{"help", NULL, parse_switch, &help, "print this"},
};

static void print_help(void)
{
	puts("usage: symjet-bench [OPTIONS]\n\n"
	     "Times symjet and its peers on each input that is given.\n");
	for (const struct flag *flag = flags; flag < flags + SJ_COUNT(flags); flag++) {
		int width = printf("  --%s%s%s", flag->name, flag->argument ? "=" : "",
				   flag->argument ? flag->argument : "");
		printf("%*s%s\n", 42 - width, "", flag->help);
	}
}

void options_parse(int argc, char **argv)
{
	struct option known[SJ_COUNT(flags) + 1] = {{0}};
	for (size_t i = 0; i < SJ_COUNT(flags); i++)
		known[i] = (struct option){
			flags[i].name, flags[i].argument ? required_argument : optional_argument,
			NULL, 256 + (int)i};
	options.executable = argv[0];
	for (int found; (found = getopt_long(argc, argv, "", known, NULL)) != -1;) {
		if (found < 256)
			errx(2, "try --help");
		flags[found - 256].parse(optarg, flags[found - 256].value);
	}
	if (help) {
		print_help();
		exit(0);
	}
	if (optind < argc)
		errx(2, "unexpected argument '%s'; try --help", argv[optind]);
	if (!options.export_workload != !options.export_prefix)
		errx(2, "--export and --export-to go together");
}
