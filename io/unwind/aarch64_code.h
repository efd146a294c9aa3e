// What AArch64's instructions do to a frame.
#pragma once

#include "base/text.h"
#include "io/unwind/frame.h"

// Applies the first instruction of `code`.
struct sj_instruction sj_aarch64_apply(struct sj_text code, struct sj_frame *frame);
