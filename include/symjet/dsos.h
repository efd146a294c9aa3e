/* SPDX-License-Identifier: MIT */
/* Files: opening, describing and collecting them. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

/**
 * Gives the id of a file, for queries by offset or objdump address. `path` is
 * used as given, outside `symfs`; with only `id`, the file is looked for by
 * build-id. Nothing is read yet. The id is valid until closed as often as opened.
 */
SYMJET_API enum symjet_result symjet_dso_open(struct symjet_engine *engine, const char *path,
					      const struct symjet_build_id *id, uint32_t *dso);
SYMJET_API void symjet_dso_close(struct symjet_engine *engine, uint32_t dso);

/**
 * As symjet_dso_open(), but for one section of a file. Also gives the section's first objdump
 * address and its size. In a module or an object file each section is a DSO that starts at 0, and
 * symjet_dso_open() gives .text.
 */
SYMJET_API enum symjet_result symjet_dso_open_section(struct symjet_engine *engine,
						      const char *path, const char *section,
						      uint32_t *dso, uint64_t *start,
						      uint64_t *size);

/** Loads tables now, in parallel. A missing file is no error: see symjet_dso_info(). */
SYMJET_API enum symjet_result symjet_preload(struct symjet_engine *engine, const uint32_t *dsos,
					     size_t count);

/**
 * Makes each DSO whose file is missing or stripped search again on its next use. A table is
 * replaced only by a better one, whose symbols have new ids in every engine that shares the file.
 * The old ids expire unless their names are held. Lines are searched for again too, unless none
 * were lacking.
 */
SYMJET_API void symjet_rescan(struct symjet_engine *engine);

enum symjet_dso_kind {
	SYMJET_DSO_FILE = 0,
	SYMJET_DSO_KERNEL = 1,
	SYMJET_DSO_MODULE = 2,
	SYMJET_DSO_VDSO = 3,
	SYMJET_DSO_JIT = 4,
	SYMJET_DSO_BPF = 5,
	SYMJET_DSO_OTHER = 6, /* [stack], [vsyscall] and the like */
};

struct symjet_segment {
	uint64_t file_offset, file_size;
	uint64_t objdump_addr, memory_size;
	uint32_t flags; /* PF_R, PF_W, PF_X */
	uint32_t reserved;
};

/** Pointers stay valid while the id does, or while its names are held. */
struct symjet_dso_info {
	size_t size;
	const char *name;
	enum symjet_dso_kind kind;
	enum symjet_status status; /* SYMJET_RESOLVED unless its files are known to be unusable */
	/* ELFCLASS*, ELFDATA* and EM_* values; each 0 when no file was found. */
	uint8_t elf_class, byte_order;
	uint16_t machine;
	struct symjet_build_id build_id;
	const struct symjet_segment *segments;
	size_t segment_count;
	bool has_offsets; /* false with only a split debug file, whose file offsets are lost */
	bool loaded;      /* if false, the next two fields mean nothing */
	bool stripped;    /* no full symbol table was found */
	size_t symbol_count;
	char problem[256]; /* what stands in the way of names, or "" */
};

/** Describes a DSO. Reads its headers if that has not happened, but never its symbols. */
SYMJET_API enum symjet_result symjet_dso_info(struct symjet_engine *engine, uint32_t dso,
					      struct symjet_dso_info *info);

struct symjet_place {
	const char *path;
	enum symjet_status status; /* SYMJET_RESOLVED if the file there is used */
	const char *finding;       /* in words */
};

typedef void symjet_place_fn(void *context, const struct symjet_place *place);

/** Searches for an ELF DSO's files afresh, and reports every place tried, in order. */
SYMJET_API enum symjet_result symjet_dso_places(struct symjet_engine *engine, uint32_t dso,
						symjet_place_fn *report, void *context);

/** Any result but SYMJET_OK ends the listing, and is returned. */
typedef enum symjet_result symjet_symbol_fn(void *context, const struct symjet_symbol *symbol);

/**
 * Reads an ELF DSO's files afresh, and reports each symbol in them: every alias, in no order, and
 * perhaps twice. Names are mangled, are not terminated, and last only for the call. A DSO whose
 * ELF files are missing or damaged has none, even if an index names its addresses.
 */
SYMJET_API enum symjet_result symjet_dso_symbols(struct symjet_engine *engine, uint32_t dso,
						 symjet_symbol_fn *report, void *context);

/** What the code shows about an address that a stack lists among its callers. */
enum symjet_caller_kind {
	/** A call may end here, or nothing tells. */
	SYMJET_CALLER_RETURN,
	/** No call ends here, so an interrupt or a signal stopped this very instruction. */
	SYMJET_CALLER_INTERRUPTED,
	/** A signal handler returns to here, so the next caller is an interrupted one. */
	SYMJET_CALLER_TRAMPOLINE,
};

/**
 * Reads the DSO's code around an objdump address, on x86 and AArch64. A file with over 1 MiB of
 * code then stays open. The index of a kernel or a module has no code, and tells only where a new
 * line starts.
 */
SYMJET_API enum symjet_result symjet_dso_caller_kind(struct symjet_engine *engine, uint32_t dso,
						     uint64_t objdump_addr,
						     enum symjet_caller_kind *kind);

struct symjet_collection {
	size_t size;
	/** Created for its owner alone, if it does not exist. Use it later as `symfs`. */
	const char *directory;
	symjet_place_fn *report; /* of each file copied or missing; may be NULL */
	void *context;
	uint64_t names_only; /* nonzero leaves out the files that only source lines need */
};

/**
 * Copies the files behind a DSO, or behind all the code of a process and the kernel. Each file
 * appears whole or not at all. Recordings can share a directory. But if a file that is known only
 * by its path would replace a different file, the call fails instead.
 */
SYMJET_API enum symjet_result symjet_collect_names(struct symjet_names *names,
						   const struct symjet_collection *to);
SYMJET_API enum symjet_result symjet_collect_process(struct symjet_engine *engine, uint32_t pid,
						     const struct symjet_collection *to);
