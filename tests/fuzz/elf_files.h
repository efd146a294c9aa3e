// The fixed files that targets and their seeds agree on.
#pragma once

#include "support/elf_writer.h"

#define KERNEL_TEXT 0xffffffff81000000
#define DEBUG_FILE "a.debug"

// Mutations cannot see through compression. The elf target compresses a file itself if
// the low bit of this byte of padding is set.
#define COMPRESS_AT EI_PAD

struct blob vmlinux_build(void);

// Of a module with .text and .text.unlikely.
struct blob module_build(void);

// What a .gnu_debuglink to DEBUG_FILE finds.
struct blob debug_file_build(void);
