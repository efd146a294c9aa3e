#include "bench/harness/runner.h"

#include <assert.h>
#include <regex.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "bench/harness/check.h"
#include "bench/harness/options.h"
#include "bench/harness/report.h"

static benchmark_list benchmarks;

static double read_clock(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

double now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

void run_start(struct run *run)
{
	run->cpu_ns -= read_clock(CLOCK_PROCESS_CPUTIME_ID);
	run->real_ns -= now_ns();
}

void run_stop(struct run *run)
{
	run->real_ns += now_ns();
	run->cpu_ns += read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void run_count(struct run *run, const char *name, double value)
{
	assert(run->counter_count < MAX_COUNTERS);
	run->counters[run->counter_count++] = (struct counter){name, value};
}

static bool is_selected(const char *name)
{
	if (!strcmp(options.filter, "all"))
		return true;
	bool excludes = options.filter[0] == '-';
	regex_t regex;
	if (regcomp(&regex, options.filter + excludes, REG_EXTENDED | REG_NOSUB))
		errx(2, "'%s' is no regular expression", options.filter);
	bool matches = !regexec(&regex, name, 0, NULL, 0);
	regfree(&regex);
	return matches != excludes;
}

void benchmark_add(struct benchmark benchmark, const char *name_format, ...)
{
	va_list arguments;
	va_start(arguments, name_format);
	vsnprintf(benchmark.name, sizeof benchmark.name, name_format, arguments);
	va_end(arguments);
	benchmark.threads = SJ_MAX(benchmark.threads, 1);
	if (is_selected(benchmark.name))
		MUST_ALLOC(sj_vec_push(&benchmarks, benchmark));
}

static struct run run_once(struct benchmark *benchmark, size_t iterations)
{
	struct run run = {.iterations = iterations};
	benchmark->run(benchmark, &run);
	if (benchmark->items) {
		double items = (double)benchmark->items * (double)iterations;
		run_count(&run, "items_per_second", items * 1e9 / run.real_ns);
		run_count(&run, "ns_per_item", run.real_ns / items);
	}
	return run;
}

// How many iterations fill the minimum time, judged from a run of a tenth of it.
static size_t calibrate(struct benchmark *benchmark)
{
	if (benchmark->once)
		return 1;
	if (options.iterations)
		return options.iterations;
	double wanted_ns = options.min_time * 1e9;
	for (size_t iterations = 1;; iterations *= 4) {
		double took_ns = run_once(benchmark, iterations).real_ns;
		if (took_ns > wanted_ns / 10)
			return (size_t)((double)iterations * wanted_ns / took_ns) + 1;
	}
}

static void show_progress(const char *step, const char *name)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\033[K%s %s\r", step, name);
}

static void measure(void)
{
	SJ_EACH (benchmark, &benchmarks) {
		show_progress("preparing", benchmark->name);
		if (benchmark->setup)
			benchmark->setup(benchmark);
		benchmark->iterations = calibrate(benchmark);
	}
	for (size_t i = 0; i < options.repetitions; i++)
		SJ_EACH (benchmark, &benchmarks) {
			show_progress("timing", benchmark->name);
			MUST_ALLOC(sj_vec_push(&benchmark->runs,
					       run_once(benchmark, benchmark->iterations)));
		}
	SJ_EACH (benchmark, &benchmarks)
		if (benchmark->teardown)
			benchmark->teardown(benchmark);
	show_progress("", "");
}

void benchmarks_run(void)
{
	if (options.list) {
		SJ_EACH (benchmark, &benchmarks)
			puts(benchmark->name);
		return;
	}
	if (!benchmarks.count)
		errx(1, "no benchmark of the given inputs matches '%s'", options.filter);
	FILE *out = options.out ? fopen(options.out, "w") : NULL;
	if (options.out && !out)
		err(1, "%s", options.out);

	measure();
	report(stdout, &benchmarks, options.json,
	       options.display_aggregates_only || options.report_aggregates_only);
	if (out) {
		report(out, &benchmarks, options.out_json, options.report_aggregates_only);
		if (fclose(out))
			err(1, "%s", options.out);
	}
}
