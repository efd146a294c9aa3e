#include "cli/text/header.h"

#include <ctype.h>

#include "base/vec.h"
#include "cli/text/cells.h"
#include "cli/text/number.h"

enum {
	MAX_NAME = 64,
	ANY_SPACE = -1,
};

// Of several columns, the one with the highest rank is read.
enum rank {
	UNRELATED,
	OF_ANOTHER_SPACE,
	LAST_RESORT,
	BY_LAST_WORD, // such as sample_ip
	GENERAL,
	OF_AN_INSTRUCTION,
	OF_THIS_SPACE,
	TO_LOOK_UP,
};

// Names are compared in lower case, with letters and digits alone.
static const struct {
	const char *name;
	enum rank rank;
	int space;
} address_names[] = {
	{"lookup", TO_LOOK_UP, SYMJET_SPACE_OBJDUMP},
	{"objdump", OF_THIS_SPACE, SYMJET_SPACE_OBJDUMP},
	{"objdumpaddr", OF_THIS_SPACE, SYMJET_SPACE_OBJDUMP},
	{"fileoffset", OF_THIS_SPACE, SYMJET_SPACE_OFFSET},
	{"ip", OF_AN_INSTRUCTION, ANY_SPACE},
	{"ips", OF_AN_INSTRUCTION, ANY_SPACE},
	{"rip", OF_AN_INSTRUCTION, ANY_SPACE},
	{"pc", OF_AN_INSTRUCTION, ANY_SPACE},
	{"pcs", OF_AN_INSTRUCTION, ANY_SPACE},
	{"instructionpointer", OF_AN_INSTRUCTION, ANY_SPACE},
	{"instructionaddress", OF_AN_INSTRUCTION, ANY_SPACE},
	{"programcounter", OF_AN_INSTRUCTION, ANY_SPACE},
	{"addr", GENERAL, ANY_SPACE},
	{"addrs", GENERAL, ANY_SPACE},
	{"address", GENERAL, ANY_SPACE},
	{"addresses", GENERAL, ANY_SPACE},
	{"vaddr", GENERAL, ANY_SPACE},
	{"virtualaddress", GENERAL, ANY_SPACE},
	{"returnaddress", GENERAL, ANY_SPACE},
	{"offset", LAST_RESORT, ANY_SPACE},
	{"offsets", LAST_RESORT, ANY_SPACE},
};

static const char *const last_words[] = {"addr", "address", "ip", "pc", NULL};
static const char *const pid_names[] = {"pid", "tgid", "processid", NULL};
static const char *const build_id_names[] = {"buildid", "gnubuildid", "fileid", NULL};
static const char *const other_names[] = {"tid",      "cpu",    "time",    "comm",   "event",
					  "period",   "count",  "samples", "weight", "hits",
					  "size",     "sample", "depth",   "symbol", "name",
					  "function", "dso",    "status",  NULL};

struct name {
	char text[MAX_NAME + 1];
	const char *last_word; // in `text`
};

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

// Normalises a column's name, so that "Sample IP (hex)", "sample_ip" and "sampleIp" are equal.
// False for a cell that can be no name, such as f+0x5c.
static bool read_name(struct sj_text cell, struct name *name)
{
	*name = (struct name){.last_word = name->text};
	if (!sj_text_drop(&cell, " (hex)"))
		sj_text_drop(&cell, "_hex");
	size_t length = 0;
	for (const char *at = cell.at; at < cell.end && length < MAX_NAME; at++) {
		int c = (unsigned char)*at, before = at > cell.at ? (unsigned char)at[-1] : ' ';
		if (c == '+' || c == '=' || iscntrl(c))
			return false;
		if (!isalnum(c))
			continue;
		if (!isalnum(before) || (islower(before) && isupper(c)))
			name->last_word = name->text + length;
		name->text[length++] = (char)tolower(c);
	}
	return true;
}

static enum rank rank_as_address(const struct name *name, enum symjet_space space)
{
	if (space == SYMJET_SPACE_OFFSET && !strcmp(name->text, "offset"))
		return GENERAL;
	for (size_t i = 0; i < SJ_COUNT(address_names); i++)
		if (!strcmp(name->text, address_names[i].name))
			return address_names[i].space == ANY_SPACE ||
					       address_names[i].space == (int)space
				       ? address_names[i].rank
				       : OF_ANOTHER_SPACE;
	return is_among(name->last_word, last_words) ? BY_LAST_WORD : UNRELATED;
}

static enum rank rank_as_owner(const struct name *name, bool by_build_id)
{
	if (is_among(name->text, by_build_id ? build_id_names : pid_names))
		return GENERAL;
	if (by_build_id)
		return strcmp(name->last_word, "id") != 0 ? UNRELATED : BY_LAST_WORD;
	return !strcmp(name->last_word, "pid") ? BY_LAST_WORD
	       : !strcmp(name->text, "tid")    ? LAST_RESORT
					       : UNRELATED;
}

struct best {
	size_t column;
	enum rank rank;
	bool is_tied;
};

static void consider(struct best *best, size_t column, enum rank rank)
{
	if (rank > best->rank)
		*best = (struct best){column, .rank = rank};
	else if (rank && rank == best->rank)
		best->is_tied = true;
}

static const char *fault_of(struct best addr, struct best owner, bool by_build_id)
{
	if (addr.column == NO_COLUMN)
		return NO_ADDRESS_COLUMN;
	if (addr.rank == OF_ANOTHER_SPACE)
		return "its addresses are not of the kind that --from says";
	if (addr.is_tied)
		return "several columns could be the address; call the one to resolve ip";
	if (by_build_id && (owner.column == NO_COLUMN || owner.is_tied))
		return "expected one column named build_id";
	return owner.is_tied ? "several columns could be the pid; call just one of them pid" : NULL;
}

bool header_parse(const struct address_syntax *syntax, enum symjet_space space, struct sj_text text,
		  struct header *header)
{
	// If lines end in a lone CR, this is the whole file.
	struct sj_text trimmed = text;
	sj_text_trim(&trimmed);
	if (memchr(trimmed.at, '\r', sj_text_length(trimmed)))
		return false;
	char separator = syntax->separator && !syntax->columns.count ? syntax->separator
								     : separator_of(text);
	struct name name;
	// A name may have blanks, if it is the only one.
	if (separator == BLANKS && read_name(text, &name) &&
	    rank_as_address(&name, space) >= GENERAL)
		separator = ',';
	struct cells cells = {text, .separator = separator};
	struct best addr = {.column = NO_COLUMN}, owner = {.column = NO_COLUMN};
	size_t count = 0, name_count = 0, unknown = 0, named_other = 0;
	bool has_odd_name = false;
	for (struct sj_text cell; next_cell(&cells, &cell); count++) {
		if (is_clearly_address(cell))
			return false;
		name_count += cell.at < cell.end;
		if (!read_name(cell, &name)) {
			has_odd_name = true;
			unknown++;
			continue;
		}
		enum rank as_address = rank_as_address(&name, space),
			  as_owner = rank_as_owner(&name, syntax->by_build_id);
		consider(&addr, count, as_address);
		consider(&owner, count, as_owner);
		named_other += is_among(name.text, other_names);
		unknown +=
			*name.text && !as_address && !as_owner && !is_among(name.text, other_names);
	}
	if (has_odd_name && (separator == BLANKS || addr.rank < GENERAL))
		return false;
	// If only one of two columns has a known name, the other is taken for the address or
	// build-id that is lacking.
	bool is_addr_guessed = count == 2 && unknown == 1 && !addr.rank && owner.rank;
	if (is_addr_guessed)
		addr.column = 1 - owner.column;
	else if (count == 2 && unknown == 1 && addr.rank && syntax->by_build_id)
		owner.column = 1 - addr.column;
	*header = (struct header){
		.columns = {count, addr.column, owner.column},
		.separator = count > 1 ? separator : syntax->separator,
		.name_count = name_count,
		.is_addr_plain = addr.rank >= GENERAL,
		.is_addr_guessed = is_addr_guessed,
		.is_all_known = !unknown && (addr.rank || owner.rank || named_other),
		.fault = fault_of(addr, owner, syntax->by_build_id),
	};
	return count;
}
