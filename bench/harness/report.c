#include "bench/harness/report.h"

#include <time.h>

#include "bench/harness/check.h"
#include "bench/harness/options.h"
#include "bench/harness/statistics.h"

static const struct aggregate {
	const char *name;
	double (*of)(double *values, size_t count);
} aggregates[] = {{"mean", mean}, {"median", median}, {"stddev", stddev}};

// A repetition or an aggregate, with times for one iteration.
struct row {
	const struct benchmark *benchmark;
	size_t family, repetition;
	const char *aggregate; // or NULL
	char name[128];
	struct run run;
};

typedef SJ_VEC(struct row) row_list;

// The figures of a run by number: both times, then the counters.
static double *figure(struct run *run, size_t index)
{
	return index == 0   ? &run->real_ns
	       : index == 1 ? &run->cpu_ns
			    : &run->counters[index - 2].value;
}

static struct run summarize(const struct benchmark *benchmark, const struct aggregate *aggregate)
{
	size_t count = benchmark->runs.count;
	struct run summary = benchmark->runs.at[0];
	SJ_AUTO_FREE double *values = allocate(count, sizeof *values);
	for (size_t index = 0; index < 2 + summary.counter_count; index++) {
		for (size_t i = 0; i < count; i++)
			values[i] = *figure(&benchmark->runs.at[i], index);
		*figure(&summary, index) = aggregate->of(values, count);
	}
	return summary;
}

static void add_row(row_list *rows, struct row row)
{
	snprintf(row.name, sizeof row.name, "%s%s%s", row.benchmark->name, row.aggregate ? "_" : "",
		 row.aggregate ? row.aggregate : "");
	row.run.real_ns /= (double)row.run.iterations;
	row.run.cpu_ns /= (double)row.run.iterations;
	if (row.aggregate)
		row.run.iterations = row.benchmark->runs.count;
	MUST_ALLOC(sj_vec_push(rows, row));
}

static void print_console(FILE *out, const row_list *rows)
{
	fprintf(out, "%-56s %15s %15s %10s\n", "Benchmark", "Time", "CPU", "Iterations");
	SJ_EACH (row, rows) {
		fprintf(out, "%-56s %12.0f ns %12.0f ns %10zu", row->name, row->run.real_ns,
			row->run.cpu_ns, row->run.iterations);
		for (size_t i = 0; i < row->run.counter_count; i++)
			fprintf(out, " %s=%.4g", row->run.counters[i].name,
				row->run.counters[i].value);
		fputc('\n', out);
	}
}

static void print_string_member(FILE *out, const char *name, const char *value)
{
	fprintf(out, "    \"%s\": \"", name);
	for (const unsigned char *c = (const unsigned char *)value; *c; c++)
		fprintf(out, *c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
	fputs("\",\n", out);
}

static void print_context(FILE *out)
{
	char date[32], host[256] = "";
	time_t now = time(NULL);
	strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S+00:00", gmtime(&now));
	gethostname(host, sizeof host - 1);
	fputs("  \"context\": {\n", out);
	print_string_member(out, "date", date);
	print_string_member(out, "host_name", host);
	print_string_member(out, "executable", options.executable);
	print_string_member(out, "symjet_version", symjet_version());
#ifdef __OPTIMIZE__
	print_string_member(out, "library_build_type", "release");
#else
	print_string_member(out, "library_build_type", "debug");
#endif
	fprintf(out, "    \"num_cpus\": %u\n  },\n", symjet_default_threads());
}

static void print_json_row(FILE *out, const struct row *row)
{
	fprintf(out,
		"    {\"name\": \"%s\", \"run_name\": \"%s\", \"family_index\": %zu, "
		"\"per_family_instance_index\": 0, \"repetitions\": %zu, \"threads\": %zu, ",
		row->name, row->benchmark->name, row->family, row->benchmark->runs.count,
		row->benchmark->threads);
	if (row->aggregate)
		fprintf(out,
			"\"run_type\": \"aggregate\", \"aggregate_name\": \"%s\", "
			"\"aggregate_unit\": \"time\", ",
			row->aggregate);
	else
		fprintf(out, "\"run_type\": \"iteration\", \"repetition_index\": %zu, ",
			row->repetition);
	fprintf(out,
		"\"iterations\": %zu, \"real_time\": %.9e, \"cpu_time\": %.9e, \"time_unit\": "
		"\"ns\"",
		row->run.iterations, row->run.real_ns, row->run.cpu_ns);
	for (size_t i = 0; i < row->run.counter_count; i++)
		fprintf(out, ", \"%s\": %.9e", row->run.counters[i].name,
			row->run.counters[i].value);
	fputc('}', out);
}

static void print_json(FILE *out, const row_list *rows)
{
	fputs("{\n", out);
	print_context(out);
	fputs("  \"benchmarks\": [", out);
	SJ_EACH (row, rows) {
		fputs(row == rows->at ? "\n" : ",\n", out);
		print_json_row(out, row);
	}
	fputs("\n  ]\n}\n", out);
}

void report(FILE *out, const benchmark_list *benchmarks, bool json, bool aggregates_only)
{
	SJ_AUTO_FREE row_list rows = {0};
	SJ_EACH (benchmark, benchmarks) {
		struct row row = {.benchmark = benchmark,
				  .family = (size_t)(benchmark - benchmarks->at)};
		bool repeated = benchmark->runs.count > 1;
		for (size_t i = 0; i < benchmark->runs.count && !(repeated && aggregates_only);
		     i++) {
			row.repetition = i;
			row.run = benchmark->runs.at[i];
			add_row(&rows, row);
		}
		for (size_t i = 0; i < SJ_COUNT(aggregates) && repeated; i++) {
			row.aggregate = aggregates[i].name;
			row.run = summarize(benchmark, &aggregates[i]);
			add_row(&rows, row);
		}
	}
	(json ? print_json : print_console)(out, &rows);
}
