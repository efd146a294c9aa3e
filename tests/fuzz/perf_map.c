// /tmp/perf-PID.map.
#include "fuzz/jit_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_jit_file(&(struct jit_format){sj_perf_map_read, "/tmp/perf-5000000.map", "//anon"},
		       data, size);
	return 0;
}
