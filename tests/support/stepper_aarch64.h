// Steps through an AArch64 program under qemu-user, by way of its stub for debuggers.
#pragma once

#include "support/stepper.h"

// qemu maps none of the program's code as executable, so all that is read-only is taken for code,
// and so is a map that starts here.
#define EMULATED_JIT_ADDR "0x10000000"

// scripts/fetch-aarch64 puts it there. A map of this file is taken for the vDSO.
#define EMULATED_VDSO AARCH64_TOOLS "/vdso.so"

// It goes from the program's first `brk` to its second, or else to its end.
struct stepped step_under_qemu(const char *path);
