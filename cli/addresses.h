// The reader of address streams: text, u64, sample and build-id.
#pragma once

#include "cli/job.h"

enum symjet_result read_addresses(struct job *job);
