#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "bench/harness/check.h"
#include "bench/workloads/workload.h"
#include "io/file.h"

#define NAMED_ROWS 65536

typedef void write_fn(FILE *out, const struct expectation *row);

static void write_u64(FILE *out, const struct expectation *row)
{
	uint64_t addr = htole64(row->function->start + row->offset);
	fwrite(&addr, sizeof addr, 1, out);
}

static void write_text(FILE *out, const struct expectation *row)
{
	fprintf(out, "0x%" PRIx64 "\n", row->function->start + row->offset);
}

static void write_names(FILE *out, const struct expectation *row)
{
	for (size_t i = 0; i < row->function->alias_count; i++)
		fprintf(out, "%s%s", i ? "\t" : "", row->function->aliases[i].name);
	fputc('\n', out);
}

static void write_file(const char *path, write_fn *write_row, const struct expectation *rows,
		       size_t count)
{
	FILE *out = fopen(path, "w");
	if (!out)
		err(1, "%s", path);
	for (size_t i = 0; i < count; i++)
		write_row(out, &rows[i]);
	if (ferror(out) || fclose(out))
		err(1, "%s", path);
}

void workload_export(struct workload *workload, const char *prefix)
{
	if (workload->scene->kind == SCENE_PROCESSES)
		errx(2, "%s has more than one file, and cannot be exported", workload->name);
	workload_prepare(workload);
	char path[SJ_PATH_MAX];
	write_file(sj_path(path, "%s.u64", prefix), write_u64, workload->expected, workload->count);
	write_file(sj_path(path, "%s.txt", prefix), write_text, workload->expected,
		   workload->count);
	write_file(sj_path(path, "%s.names", prefix), write_names, workload->expected,
		   SJ_MIN(workload->count, NAMED_ROWS));
	puts(workload->scene->images[0].symbol_path);
}
