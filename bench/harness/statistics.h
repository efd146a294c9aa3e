// Summaries of at least one value. They may reorder the values.
#pragma once

#include <stddef.h>

double mean(double *values, size_t count);
double median(double *values, size_t count);
double stddev(double *values, size_t count);
double quantile(double *values, size_t count, double fraction);
