// Call frame information for AArch64 that is not right at every instruction, and would hide a
// caller or show one twice. Its function gets rules from its code instead. There are two kinds:
//
// - Up to release 14, LLVM describes a function's body, but neither prologue nor epilogue.
// - In glibc 2.36, the function that binds a PLT's stubs leaves out what the PLT has pushed.
#pragma once

#include "io/unwind/cfi.h"
#include "io/unwind/flow.h"

enum sj_laxity {
	SJ_EXACT,
	SJ_ONLY_BODY,
	SJ_FORGETS_PLT,
};

enum sj_laxity sj_laxity_of(const struct sj_cfi *cfi, const struct sj_fde *fde);

// Leaves no rules in `flow` unless they add up, and agree with the FDE about the body.
enum symjet_result sj_mend_fde(const struct sj_cfi *cfi, const struct sj_fde *fde,
			       enum sj_laxity laxity, struct sj_text code, struct sj_flow *flow);
