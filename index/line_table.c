#include "index/line_table.h"

#include "base/arithmetic.h"
#include "base/limits.h"

_Static_assert(SJ_MAX_UNIT_NODES <= SJ_NODE_MASK && SJ_MAX_UNITS <= 1U << SJ_UNIT_BITS,
	       "a chain's id has room for its node and its unit");

#define GAP (1U << SJ_DEPTH_SHIFT)

static const uint32_t no_buckets[3];
static const struct sj_extent no_pieces[1 + SJ_WINDOW] = {{0, GAP},   SJ_PADDING, SJ_PADDING,
							  SJ_PADDING, SJ_PADDING, SJ_PADDING,
							  SJ_PADDING, SJ_PADDING, SJ_PADDING};
const struct sj_line_table sj_empty_line_table = {
	.view = {.buckets = no_buckets, .ranges = no_pieces, .shift = 31}};

// The index of the first of the draft's pieces that starts above an address.
static size_t pieces_after(const struct sj_line_draft *draft, uint64_t addr)
{
	return SJ_RANK(draft->pieces.at, draft->pieces.count, start, addr);
}

static uint32_t mark_of(const struct sj_line_draft *draft, uint32_t node)
{
	return node ? (uint32_t)draft->depths.at[node - 1] << SJ_DEPTH_SHIFT | node : GAP;
}

// Each stretch begins a piece. Without `pieces`, this only counts them.
static size_t cut_stretch(const struct sj_line_draft *draft, const struct sj_keyed_stretch *stretch,
			  struct sj_extent *pieces)
{
	size_t first = pieces_after(draft, stretch->start),
	       end = pieces_after(draft, stretch->end - 1);
	if (!pieces)
		return 1 + end - first;
	*pieces++ = (struct sj_extent){
		stretch->key, mark_of(draft, first ? draft->pieces.at[first - 1].node : 0)};
	for (size_t i = first; i < end; i++) {
		const struct sj_line_piece *piece = &draft->pieces.at[i];
		*pieces++ = (struct sj_extent){
			stretch->key + (uint32_t)(piece->start - stretch->start),
			mark_of(draft, piece->node) |
				(piece->follows_no_call ? SJ_FOLLOWS_NO_CALL : 0)};
	}
	return 1 + end - first;
}

// Returns how many pieces there are, and sets `*span` to the number of keys.
static size_t cut(const struct sj_line_draft *draft, const struct sj_line_directory *directory,
		  uint32_t unit, struct sj_extent *pieces, uint32_t *span)
{
	size_t count = 0;
	*span = 0;
	struct sj_keyed_stretch stretch;
	for (size_t i = 0; sj_unit_stretch(directory, unit, i, &stretch); i++) {
		count += cut_stretch(draft, &stretch, pieces ? pieces + count : NULL);
		*span = stretch.key + (uint32_t)(stretch.end - stretch.start);
	}
	return count;
}

// The id includes a hash of the unit, so that a chain's id from before the file changed is refused,
// rather than given another meaning.
static uint64_t id_of(const struct sj_line_draft *draft, uint32_t unit)
{
	uint64_t hash =
		sj_hash_bytes(0, draft->nodes.at, draft->nodes.count * sizeof *draft->nodes.at);
	SJ_EACH (text, &draft->texts.list)
		hash = sj_hash_mix(hash, (*text)->hash);
	return (hash << SJ_UNIT_BITS | unit) << SJ_NODE_BITS;
}

static void *take_room(char **room, size_t size)
{
	*room += size;
	return *room - size;
}

enum symjet_result sj_line_table_create(const struct sj_line_draft *draft,
					const struct sj_line_directory *directory, uint32_t unit,
					size_t mangled_count, struct sj_line_table **out)
{
	uint32_t span, shift = 0;
	size_t count = cut(draft, directory, unit, NULL, &span);
	// Two to four pieces in a bucket, which one comparison covers.
	while (shift < 31 && span >> shift > count / 2)
		shift++;
	struct sj_line_table *table;
	size_t bucket_count = (span >> shift) + (size_t)2, text_count = draft->texts.list.count + 1,
	       text_bytes = text_count * sizeof *table->texts,
	       demangled_bytes = mangled_count * sizeof *table->demangled,
	       piece_bytes = (count + SJ_WINDOW) * sizeof(struct sj_extent),
	       bucket_bytes = bucket_count * sizeof(uint32_t),
	       node_bytes = draft->nodes.count * sizeof *table->nodes,
	       bytes = sizeof *table + text_bytes + demangled_bytes + piece_bytes + bucket_bytes +
		       node_bytes;
	SJ_TRY_ALLOC(table = aligned_alloc(64, sj_round_up(bytes, 64)));
	*table = (struct sj_line_table){.id = id_of(draft, unit),
					.node_count = (uint32_t)draft->nodes.count,
					.text_count = (uint32_t)text_count,
					.bytes = bytes};
	char *room = (char *)(table + 1);
	table->texts = memset(take_room(&room, text_bytes), 0, text_bytes);
	table->demangled = memset(take_room(&room, demangled_bytes), 0, demangled_bytes);
	struct sj_extent *pieces = take_room(&room, piece_bytes);
	uint32_t *buckets = take_room(&room, bucket_bytes);
	table->nodes = node_bytes ? memcpy(room, draft->nodes.at, node_bytes) : NULL;

	cut(draft, directory, unit, pieces, &span);
	for (size_t i = 0; i < SJ_WINDOW; i++)
		pieces[count + i] = (struct sj_extent)SJ_PADDING;
	sj_fill_buckets(pieces, (uint32_t)count, shift, buckets, bucket_count);
	table->view = (struct sj_view){
		.span = span, .buckets = buckets, .ranges = pieces, .shift = shift};
	*out = table;
	return SYMJET_OK;
}

uint32_t sj_line_table_find(const struct sj_line_table *table, uint32_t key)
{
	const uint32_t *bucket = &table->view.buckets[key >> table->view.shift];
	return bucket[0] +
	       sj_extents_floor(table->view.ranges + bucket[0], bucket[1] - bucket[0] + 1, key);
}
