// What a DSO's headers say, and the conversions that follow from it. Immutable.
#pragma once

#include "io/elf/elf.h"

struct sj_facts {
	struct sj_facts *previous; // replaced, but readers may still hold it
	struct sj_elf_header header;
	uint64_t stamp;
	bool has_offsets;
	bool is_identity; // no file: offset and objdump are one
	size_t segment_count;
	struct symjet_segment segments[];
};

enum symjet_result sj_facts_of_elf(struct sj_elf *elf, const char *section,
				   struct sj_facts **facts);
enum symjet_result sj_facts_of_identity(struct sj_facts **facts);
void sj_facts_destroy(struct sj_facts *facts);

bool sj_facts_same_layout(const struct sj_facts *a, const struct sj_facts *b);

// Recovers the offsets of the code in a split debug file from an executable map of
// it, if there is just one code segment and the map has exactly its pages,
// or those of the whole image that it begins.
void sj_facts_infer_offsets(struct sj_facts *facts, uint64_t pgoff, uint64_t length);

// The segment whose bytes in the file, or in memory, hold an address; else NULL.
const struct symjet_segment *sj_segment_of_offset(const struct sj_facts *facts,
						  uint64_t file_offset);
const struct symjet_segment *sj_segment_of_objdump(const struct sj_facts *facts,
						   uint64_t objdump_addr);

// False if the address has no equal in the other space.
bool sj_offset_to_objdump(const struct sj_facts *facts, uint64_t file_offset,
			  uint64_t *objdump_addr);
bool sj_objdump_to_offset(const struct sj_facts *facts, uint64_t objdump_addr,
			  uint64_t *file_offset);

// Whether any segment holds part of the file's [first, last].
bool sj_facts_claim(const struct sj_facts *facts, uint64_t first, uint64_t last);

// How many bytes from `objdump_addr` on convert to offsets and back by one difference.
uint64_t sj_facts_linear_span(const struct sj_facts *facts, uint64_t objdump_addr);
