// Every stated limit. docs/limits.md says what happens past each.
#pragma once

#include <stddef.h>

#define SJ_KIB ((size_t)1 << 10)
#define SJ_MIB ((size_t)1 << 20)

#define SJ_MAX_LINE SJ_MIB
#define SJ_MAX_NAME SJ_MIB
#define SJ_MAX_DEMANGLED (64 * SJ_KIB)
#define SJ_MAX_SYMBOLS ((size_t)1 << 25)
#define SJ_MAX_NAME_BYTES (2048 * SJ_MIB)
#define SJ_MAX_SECTION_BYTES (2048 * SJ_MIB)
#define SJ_MAX_SECTIONS ((size_t)1 << 20)
#define SJ_MAX_SEGMENTS 1024
#define SJ_MAX_INFLATED (512 * SJ_MIB)
#define SJ_MAX_UNITS ((size_t)1 << 20)
#define SJ_MAX_UNIT_BYTES (2048 * SJ_MIB)
#define SJ_MAX_UNIT_TEXT (2048 * SJ_MIB)
#define SJ_MAX_UNIT_NODES (((size_t)1 << 23) - 1)
#define SJ_MAX_UNIT_ROWS ((size_t)1 << 25)
#define SJ_MAX_STRETCHES ((size_t)1 << 25)
#define SJ_MAX_INFLATED_DWARF (16384 * SJ_MIB)
#define SJ_MAX_GO_TABLE (2048 * SJ_MIB)
#define SJ_MAX_GO_TEXTS 1024
#define SJ_MAX_GO_UNIT_TEXT (4 * SJ_MIB) // bytes of names, plus this for each byte of code:
#define SJ_MAX_GO_TEXT_PER_BYTE 256
#define SJ_MAX_KEPT_FILES 64 // of each kind: see sj_files_to_keep()
#define SJ_MAX_CFI (1024 * SJ_MIB)
#define SJ_MAX_CIE SJ_KIB
#define SJ_MAX_FDE SJ_MIB
#define SJ_MAX_FDE_PER_STACK_BYTE 256 // interpreted in one walk, on top of SJ_MAX_FDE
#define SJ_MAX_PLT_WITH_RULES (16 * SJ_MIB)
#define SJ_MAX_MAPS ((size_t)1 << 22)
#define SJ_MAX_IDLE_DSOS 16384
#define SJ_MAX_IDLE_REPLAYED_DSOS 1024 // under a memory budget
#define SJ_MAX_PROCESSES 65536
#define SJ_MAX_JIT_ANCESTORS 16
#define SJ_MAX_JIT_LINE_RECORD (64 * SJ_MIB)
#define SJ_MAX_JIT_LINES ((size_t)1 << 27)
#define SJ_MAX_EVENT_TYPES 65536
#define SJ_MAX_EVENT_IDS ((size_t)1 << 24)
#define SJ_MAX_REORDER (2048 * SJ_MIB)
#define SJ_MAX_RECORDING_PARTS 8192
#define SJ_MAX_DEFERRED_BYTES (128 * SJ_MIB)
#define SJ_MAX_DEFERRED_SECONDS 30
#define SJ_MAX_PROFILE_BYTES (512 * SJ_MIB)
#define SJ_MAX_PROFILE_ITEMS ((size_t)1 << 23) // locations, functions or strings
#define SJ_MAX_PROFILE_MAPPINGS ((size_t)1 << 17)
#define SJ_MAX_PROFILE_KERNELS 64
#define SJ_MAX_CENSUS_VALUES 65536 // commands, threads and so on, that the command counts apart
#define SJ_MAX_INTERNED_ROWS ((size_t)1 << 25) // in one call
#define SJ_MAX_PROFILE_RECORDINGS 1000000
#define SJ_MAX_FLAME_BOXES 10000
#define SJ_MAX_THREADS 1024
