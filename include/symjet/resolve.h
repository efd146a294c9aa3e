/* SPDX-License-Identifier: MIT */
/* From addresses to frames. */
#ifndef SYMJET_H
#error "include <symjet.h>"
#endif

enum symjet_space {
	SYMJET_SPACE_RUNTIME = 0,
	SYMJET_SPACE_OFFSET = 1,
	SYMJET_SPACE_OBJDUMP = 2,
};

enum symjet_addr_flag {
	/** With neither KERNEL nor USER, the kernel's maps are tried, then the process's. */
	SYMJET_ADDR_KERNEL = 1 << 0,
	SYMJET_ADDR_USER = 1 << 1,
	SYMJET_ADDR_GUEST = 1 << 2, /* never resolved against the host's maps */
	/**
	 * A return address, as the callers in a stack are. In user code the byte before it is
	 * looked up first, and then the address itself. In the kernel the order is the reverse.
	 * Offsets still count to the address as given.
	 */
	SYMJET_ADDR_RETURN = 1 << 3,
};

enum symjet_batch_option {
	/** Answer SYMJET_PENDING where a table must load first, and load it in the background. */
	SYMJET_NO_WAIT = 1 << 0,
	/**
	 * Name JIT code as it is now, whatever the rows' times. This is for samples that were taken
	 * a moment ago. Without it, a row with a past time is SYMJET_AMBIGUOUS if a perf map has
	 * reused its address.
	 */
	SYMJET_LATEST_JIT = 1 << 1,
};

/**
 * Columns of `count` rows. Where a column such as `pids` is NULL, the single value of that name,
 * such as `pid`, serves every row.
 */
struct symjet_batch {
	size_t size;
	size_t count;
	const uint64_t *addrs;
	enum symjet_space space;
	uint32_t options; /* of enum symjet_batch_option */
	/*
	 * Runtime addresses belong to a process at a time, and offsets and objdump addresses to a
	 * DSO. A runtime batch that names a DSO is refused.
	 */
	const uint32_t *pids;
	const uint32_t *dsos;
	const uint32_t *flags; /* of enum symjet_addr_flag */
	const uint64_t *times;
	uint32_t pid;
	uint32_t dso;
	uint32_t flag;
	uint32_t reserved;
	uint64_t time;
};

enum symjet_status {
	SYMJET_RESOLVED = 0,
	SYMJET_NO_MAP = 1,      /* nothing was mapped there then, or the DSO id is unknown */
	SYMJET_NO_FILE = 2,     /* the mapped file was not found */
	SYMJET_WRONG_BUILD = 3, /* only another build of the file was found */
	SYMJET_BAD_FILE = 4,    /* the file is damaged, or is not ELF */
	SYMJET_NO_SYMBOL = 5,   /* no symbol covers the address */
	SYMJET_BAD_INPUT = 6,   /* never from the library: for rows that a caller could not parse */
	SYMJET_PENDING = 7,     /* see SYMJET_NO_WAIT and enum symjet_supply_answer */
	SYMJET_AMBIGUOUS = 8,   /* several names are possible, and nothing tells which is right */
};
#define SYMJET_STATUS_COUNT 9

/**
 * "ok", "no-map", "no-file", "wrong-build", "bad-file", "no-symbol", "bad-input",
 * "pending" or "ambiguous".
 */
SYMJET_API const char *symjet_status_name(enum symjet_status status);

#define SYMJET_FIRST_SYMBOL 16
#define SYMJET_NO_OFFSET UINT64_MAX

struct symjet_frame {
	/** From the symbol's start. Without a symbol, the file offset or SYMJET_NO_OFFSET. */
	uint64_t offset;
	/** A symbol id within `dso`. Values below SYMJET_FIRST_SYMBOL are a symjet_status. */
	uint32_t symbol;
	uint32_t dso; /* 0 if none */
};

static inline enum symjet_status symjet_frame_status(const struct symjet_frame *frame)
{
	return frame->symbol < SYMJET_FIRST_SYMBOL ? (enum symjet_status)frame->symbol
						   : SYMJET_RESOLVED;
}

/**
 * Resolves a batch: `frames[i]` answers row i. Loads the tables that it reaches, in parallel; once
 * they are loaded it allocates nothing and takes no lock. The exception is JIT code, which costs a
 * stat() and a shared lock for each process. After a failure the frames are unspecified. Batches of
 * a few thousand rows are fastest.
 */
SYMJET_API enum symjet_result symjet_resolve(struct symjet_engine *engine,
					     const struct symjet_batch *batch,
					     struct symjet_frame *frames);
