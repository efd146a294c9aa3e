// What top tables and pprof profiles call files and functions. A label is as short as it can be
// without clashing with another.
#pragma once

#include "profile/report/identity.h"

// Each array is NULL until it is asked for. They and their texts last until deinit.
struct sj_labels {
	const char **files;                // by the number of the file that stands for a class
	const char **symbols, **functions; // by class
	struct sj_arena arena;
};

void sj_labels_deinit(struct sj_labels *labels);

// A file is called by its base name, or by its path if base names clash or with `by_path`.
enum symjet_result sj_label_files(struct sj_labels *labels, const struct sj_report *report,
				  const struct sj_identity *identity, bool by_path);

// Call sj_label_files() first. A top table's row also shows its file, so there only functions of
// one file can clash.
enum symjet_result sj_label_functions(struct sj_labels *labels, const struct sj_report *report,
				      const struct sj_classes *classes, const char ***out);

static inline uint32_t sj_name_text(const struct sj_report *report,
				    const struct sj_profile_function *function)
{
	return report->options.options & SYMJET_REPORT_MANGLED ? function->mangled : function->name;
}

// Appends [FILE], or [FILE+0xSTART]. False when memory runs out.
bool sj_append_unnamed(sj_bytes *out, const struct sj_dictionary *dictionary, uint32_t file,
		       uint64_t start);
