#include "bench/peers/peer.h"

#include <inttypes.h>
#include <string.h>

static SJ_VEC(struct peer) peers;

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct peer *)a)->name, ((const struct peer *)b)->name);
}

void peer_add(struct peer peer)
{
	MUST_ALLOC(sj_vec_push(&peers, peer));
	sj_vec_sort(&peers, compare_names);
}

const struct peer *peer_at(size_t index)
{
	return index < peers.count ? &peers.at[index] : NULL;
}

bool answer_is_right(const struct workload *workload, size_t row, struct answer answer)
{
	const struct expectation *expected = &workload->expected[row];
	return answer.name && function_has_name(expected->function, answer.name) &&
	       (answer.offset == expected->offset || answer.offset == SYMJET_NO_OFFSET);
}

void check_answer(const char *who, const struct workload *workload, size_t row,
		  struct answer answer)
{
	const struct expectation *expected = &workload->expected[row];
	if (!answer_is_right(workload, row, answer))
		errx(1,
		     "%s disagrees on %s, row %zu: it says %s+0x%" PRIx64 " for 0x%" PRIx64
		     ", which is %s+0x%" PRIx64,
		     who, workload->name, row, answer.name ? answer.name : "[unknown]",
		     answer.offset, workload->addrs[row], expected->function->aliases->name,
		     expected->offset);
}
