// What the tests of source lines share.
#pragma once

#include "support/chain_text.h"
#include "support/dwarf_writer.h"
#include "support/harness.h"

// Without units, it has the sample's.
const char *put_dwarf(const char *name, struct dwarf_program program);
#define PUT_DWARF(name, ...) put_dwarf(name, (struct dwarf_program){__VA_ARGS__})

// As chain_text() spells it, by default for PID.
const char *chain_of(struct symjet_batch batch, uint64_t addr);
#define CHAIN_AT(addr, ...) chain_of((struct symjet_batch){__VA_ARGS__}, addr)

const char *chain_in_dso(uint32_t dso, uint64_t objdump_addr);

struct symjet_line_info line_info_of(uint32_t dso);

// Into the directory "out".
void collect_dso(uint32_t dso);
