// What x86's instructions do to a frame. It decodes only common ones, which are enough for
// the start-up files of C libraries and compilers, and for small functions in assembly language.
#pragma once

#include "base/text.h"
#include "io/unwind/frame.h"

// Applies the first instruction of `code`. `word` is 4 or 8.
struct sj_instruction sj_x86_apply(struct sj_text code, unsigned word, struct sj_frame *frame);
