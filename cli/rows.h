// resolve's tsv and jsonl: a row for each address, with the fields asked for.
#pragma once

#include "cli/job.h"

extern const struct sink tsv_sink, jsonl_sink;
