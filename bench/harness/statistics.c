#include "bench/harness/statistics.h"

#include <math.h>

#include "base/result.h"

double mean(double *values, size_t count)
{
	double sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return sum / (double)count;
}

double median(double *values, size_t count)
{
	return quantile(values, count, 0.5);
}

double stddev(double *values, size_t count)
{
	double centre = mean(values, count), sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += (values[i] - centre) * (values[i] - centre);
	return count > 1 ? sqrt(sum / (double)(count - 1)) : 0;
}

static int compare_values(const void *a, const void *b)
{
	return SJ_ORDER(*(const double *)a, *(const double *)b);
}

double quantile(double *values, size_t count, double fraction)
{
	qsort(values, count, sizeof *values, compare_values);
	double position = fraction * (double)(count - 1);
	size_t below = (size_t)position, above = SJ_MIN(below + 1, count - 1);
	return values[below] + (values[above] - values[below]) * (position - (double)below);
}
