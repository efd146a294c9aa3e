// A file's functions: what addresses are drawn from, and answers are judged by.
#pragma once

#include "base/arena.h"
#include "base/symbol.h"

enum image_kind {
	IMAGE_KALLSYMS,
	IMAGE_VMLINUX,
	IMAGE_USER,
};

// Symbolizers differ over gaps, nested symbols and labels, so this is only the
// part of a function that is not in dispute: up to the next symbol of any kind.
struct function {
	uint64_t start, size;
	const struct sj_symbol *aliases; // their names are terminated
	size_t alias_count;
};

struct image {
	enum image_kind kind;
	const char *path;
	const char *symbol_path; // its debug file, if it has one
	struct symjet_build_id build_id;
	bool is_relocatable;
	struct symjet_segment code; // of IMAGE_USER: the segment that holds `functions`
	SJ_VEC(struct function) functions;
	sj_symbols symbols;
	struct sj_arena strings;
};

// Fills a zeroed struct, which needs deinit either way.
enum symjet_result image_read(struct image *image, enum image_kind kind, const char *path);
void image_deinit(struct image *image);

bool function_has_name(const struct function *function, const char *name);
