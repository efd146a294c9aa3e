// Finding the rule for an address. The sources of a set are asked in turn. One is opened when an
// address first gets as far as it, and its units are compiled as they are reached.
#pragma once

#include "engine/cache/rule_set.h"
#include "io/unwind/walk.h"

// Fills in all of `code` but its DSO. Once its unit is compiled, this takes no lock. It is called
// outside read-side sections, and fails only on a passing fault.
enum symjet_result sj_rules_find(struct sj_rule_set *set, uint64_t objdump_addr,
				 struct sj_code *code);

// The entry of .eh_frame that covers the address, or NULL. It compiles no rules.
enum symjet_result sj_rules_find_function(struct sj_rule_set *set, uint64_t objdump_addr,
					  const struct sj_fde **fde);
