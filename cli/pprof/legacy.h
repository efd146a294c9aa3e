// Profiles from before pprof's protocol buffer: gperftools' of CPU time and of the heap.
#pragma once

#include "base/wire.h"

// Fills the empty `out` with the same profile as a protocol buffer, dated `time` unless that is
// 0. It stays empty if the data is in no format that is known here. Fails on one that is known but
// not read, and says what reads it. Messages do not name the data.
enum symjet_result legacy_convert(struct sj_text data, uint64_t time, struct sj_wire_out *out);
