// Call frame information: .eh_frame or .debug_frame. An FDE has the program for one function, and
// a CIE has what several FDEs share. Section 6.4 of DWARF 5 and the LSB's chapter "Exception
// Frames" give the format.
#pragma once

#include "base/vec.h"
#include "io/cursor.h"

struct sj_cie {
	struct sj_cursor program;
	uint64_t code_unit, ra_column;
	int64_t data_unit;
	uint8_t encoding; // of addresses
	uint8_t addr_size;
	bool has_data;  // its FDEs have augmentation data
	bool is_signal; // they are of signal trampolines
	bool is_usable;
};

struct sj_fde {
	uint64_t start;
	uint32_t size, cie;
	uint32_t program_at, program_size; // in the section
};

// Immutable once it has been read.
struct sj_cfi {
	struct sj_cursor section; // borrowed
	uint64_t addr;            // of its first byte
	uint8_t addr_size;
	bool is_eh_frame;
	bool is_unbounded; // other data may follow its terminator

	SJ_VEC(struct sj_cie) cies;
	SJ_VEC(struct sj_fde) fdes; // ascending and disjoint
};

// Lists the FDEs of a `cfi` whose first five fields are set. It leaves out those that are damaged,
// overlap, or are of discarded code, so it fails only when memory runs out.
enum symjet_result sj_cfi_read(struct sj_cfi *cfi);
void sj_cfi_deinit(struct sj_cfi *cfi);

// NULL if none covers the address.
const struct sj_fde *sj_cfi_find(const struct sj_cfi *cfi, uint64_t addr);

// Takes an address in a DW_EH_PE_* encoding from within the section. One that needs a base other
// than its own place overruns the cursor.
uint64_t sj_cfi_take_addr(const struct sj_cfi *cfi, const struct sj_cie *cie,
			  struct sj_cursor *cursor, uint8_t encoding);
