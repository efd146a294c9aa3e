// Adding up a table's rows.
#pragma once

#include "profile/report/top_keys.h"

struct sj_top_row {
	// The weights of the stacks that end in this row, and of all that pass through it.
	// Recursion counts once.
	uint64_t self[SJ_ERAS], total[SJ_ERAS];
	uint32_t place, thread;
	size_t last_stack; // the index of the last stack counted, plus one; 0 if none
};

struct sj_top_rows {
	_Alignas(64) SJ_VEC(struct sj_top_row) list;
	struct sj_map numbers;   // from a thread and a place to an index, plus one
	uint64_t focus[SJ_ERAS]; // the total of the function whose callers or callees are shown
};

void sj_top_rows_deinit(struct sj_top_rows *rows);

// Fills a zeroed `rows`, which needs deinit even if this fails. Rows come in no order.
enum symjet_result sj_top_rows_init(struct sj_top_rows *rows, const struct sj_top_keys *keys);
