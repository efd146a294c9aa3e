// Linked with --wrap. A recording that names this machine would make the engine read its
// /proc/kallsyms, and a fuzzer soon learns a name that it is compared with.
#include <fcntl.h>
#include <sys/utsname.h>

#include "fuzz/target.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
int __wrap_uname(struct utsname *host)
{
	(void)host;
	return -1;
}

enum symjet_result __wrap_sj_host_kernel_id(struct symjet_build_id *id)
{
	*id = (struct symjet_build_id){0};
	return SYMJET_OK;
}

// Whatever else is opened goes through openat2(), beneath this directory.
int __wrap_open64(const char *path, int flags, ...)
{
	REQUIRE(!strcmp(path, scratch_root()));
	return openat(AT_FDCWD, path, flags);
}
// NOLINTEND(bugprone-reserved-identifier)
