// What a file shows of an id that is no GNU build-id: Go's, or a hash of the caller's.
#pragma once

#include "base/build_id.h"
#include "io/elf/elf.h"

enum sj_verdict {
	SJ_CANNOT_TELL,
	SJ_SAME_BUILD,
	SJ_OTHER,
};

// Empty if it has none, or one that its builder chose: Bazel calls every program "redacted".
enum symjet_result sj_go_id_of(struct sj_elf *elf, struct symjet_build_id *id);

// Whether a file is of the build with this alias. If the caller gave it under that id, it
// `is_vouched_for`, which is all that can speak for a hash.
enum symjet_result sj_judge_by_alias(const struct symjet_build_id *alias, struct sj_elf *elf,
				     bool is_vouched_for, enum sj_verdict *verdict);

// The id in a file's header; but empty where that is an alias, as it can be in an index.
// `alias` may be NULL.
struct symjet_build_id sj_gnu_id(const struct symjet_build_id *id,
				 const struct symjet_build_id *alias);
