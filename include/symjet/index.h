/* SPDX-License-Identifier: MIT */
/* Writing stored indexes. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

enum symjet_index_outcome {
	SYMJET_INDEX_WRITTEN = 0,
	SYMJET_INDEX_KEPT = 1,    /* the directory has an index that knows more */
	SYMJET_INDEX_SKIPPED = 2, /* a file found in a folder cannot be indexed */
	SYMJET_INDEX_FAILED = 3,  /* a file named in `paths` cannot be indexed */
};

/**
 * What became of one build. The fields from `index` on describe the new index, whether it was
 * written or not.
 */
struct symjet_indexed {
	enum symjet_index_outcome outcome;
	const char *path;    /* of the best of its files */
	const char *problem; /* why it has no index, or lacks some lines; else "" */
	const char *index;   /* its path; NULL if there is none */
	uint64_t bytes;
	uint32_t symbol_count;
	enum symjet_line_source lines;
	bool stripped;
};

struct symjet_indexing {
	size_t size;
	/** Created if it does not exist. To use the indexes, list it in `debug_dirs`. */
	const char *directory;
	/** ELF files, and folders that are searched for them. Ends with NULL. */
	const char *const *paths;
	/** Where debug files are, and how many threads work. May be NULL. */
	const struct symjet_cache_options *search;
	/** May be NULL. If it is set, all the files are of one build, whose index gets this id. */
	const struct symjet_build_id *id;
	/** Called for one build at a time, in the order of their ids. May be NULL. */
	void (*report)(void *context, const struct symjet_indexed *indexed);
	void *context;
	/**
	 * With `id`, the build's layout as symjet_cache_add_layout() takes it. The index of a debug
	 * file alone then answers offsets too. If the debug file contradicts the layout, indexing
	 * that build fails.
	 */
	const struct symjet_segment *segments;
	size_t segment_count;
};

/**
 * Writes DIRECTORY/.build-id/ab/rest.symjet for each build: its layout, symbols and lines. The
 * same files give the same bytes, and each index appears whole or not at all. If a named file
 * cannot be indexed, the others still are, and the call then gives SYMJET_BAD_DATA.
 */
SYMJET_API enum symjet_result symjet_index(const struct symjet_indexing *indexing);
