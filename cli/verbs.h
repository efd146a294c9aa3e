// The command's verbs.
#pragma once

enum verb {
	RESOLVE,
	REPORT,
	CONVERT,
	CHECK_KERNEL,
	INFO,
	COLLECT,
	INDEX,
	SYMBOLIZE
};

// Sets of verbs, which say what verbs take an option.
enum {
	ROWS = 1 << RESOLVE,
	TOTALS = 1 << REPORT,
	NAMES = ROWS | TOTALS,
	READERS = NAMES | 1 << CONVERT,
	PROCESSES = READERS | 1 << COLLECT,
	SOURCES = PROCESSES | 1 << SYMBOLIZE,
	KERNELS = SOURCES | 1 << CHECK_KERNEL,
	SEARCHES = SOURCES | 1 << INFO,
	STORES = SEARCHES | 1 << INDEX,
	ALL = KERNELS | STORES,
};
