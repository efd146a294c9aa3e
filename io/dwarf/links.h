// The other files that DWARF refers to. Whoever opens the DWARF says where they may be, and the
// reader checks that a file found there has the expected id.
#pragma once

#include "io/elf/handle.h"

enum sj_link_kind {
	SJ_LINK_ALT, // by .gnu_debugaltlink or .debug_sup
	SJ_LINK_DWO,
	SJ_LINK_DWP, // which has no path and no id of its own
};

struct sj_dwarf_link {
	enum sj_link_kind kind;
	const char *path;      // as the file has it
	const char *directory; // where the compiler ran; may be ""
	struct symjet_build_id id;
};

// The numbered places where a linked file may be. Any thread may use the struct.
struct sj_dwarf_places {
	// Opens what is at place `index`, and leaves `*elf` NULL if that is no ELF file.
	// SYMJET_NOT_FOUND past the last place.
	enum symjet_result (*open)(const struct sj_dwarf_places *places,
				   const struct sj_dwarf_link *link, size_t index,
				   struct sj_elf **elf);
	void (*destroy)(struct sj_dwarf_places *places);
};

// A callback for each linked file that has been found.
struct sj_link_report {
	enum symjet_result (*report)(void *context, const struct sj_dwarf_link *link,
				     const struct sj_elf *elf);
	void *context;
};

struct sj_linker {
	const struct sj_dwarf_places *places;
	const struct sj_link_report *report; // may be NULL
};

// Sets `*fits` if the file is the one wanted. Any fault but a passing one means that it is not.
typedef enum symjet_result sj_link_check_fn(void *context, struct sj_elf *elf, bool *fits);

// Tries each place until one fits. SYMJET_NOT_FOUND if none does.
enum symjet_result sj_follow_link(struct sj_linker linker, const struct sj_dwarf_link *link,
				  sj_link_check_fn *check, void *context);

// The alt file that `elf` names. Its path is "" if there is none, and lasts as long as `elf`.
enum symjet_result sj_alt_link_of(struct sj_elf *elf, struct sj_dwarf_link *link);

// Whether a file is the alt file with this id.
enum symjet_result sj_is_alt_file(struct sj_elf *elf, const struct symjet_build_id *id, bool *is);

struct sj_dwarf_file;

// Sets the file's `alt` or its `alt_problem`, if `elf` names such a file.
enum symjet_result sj_link_alt(struct sj_linker linker, struct sj_elf *elf,
			       struct sj_dwarf_file *file);
