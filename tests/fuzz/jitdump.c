// jit-PID.dump.
#include "fuzz/jit_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = "/jit-5000000.dump";
	check_jit_file(&(struct jit_format){sj_jitdump_read, path, path}, data, size);
	return 0;
}
