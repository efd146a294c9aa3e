#include "engine/replay/stack_reads.h"

#include "io/file.h"
#include "io/perf/kept.h"

enum {
	LONGEST_READ = 128 << 10, // stays in L2
	LONGEST_GAP = 6 << 10,    // costs less to copy than another system call does
};

void sj_stack_reads_deinit(struct sj_stack_reads *reads)
{
	free(reads->bytes.at);
}

// While one CPU does the work, the next samples' stacks are also next in the file.
static uint64_t end_of_read(const struct sj_replay_chunk *chunk, const struct sj_raw_sample *raw)
{
	const struct sj_perf_annex first = sj_perf_annex_of(raw->record);
	uint64_t end = first.offset + first.size;
	while (++raw < chunk->raw.at + chunk->raw.count && raw->is_kept) {
		struct sj_perf_annex next = sj_perf_annex_of(raw->record);
		if (next.kind != SJ_PERF_STACK_IN_FILE || next.part != first.part ||
		    next.offset - end > LONGEST_GAP ||
		    next.offset + next.size - first.offset > LONGEST_READ)
			break;
		end = next.offset + next.size;
	}
	return end;
}

enum symjet_result sj_stack_reads_get(struct sj_stack_reads *reads,
				      const struct sj_replay_chunk *chunk,
				      const struct sj_raw_sample *raw, const char **stack)
{
	const struct sj_perf_annex annex = sj_perf_annex_of(raw->record);
	if (!reads->bytes.count || annex.part != reads->part || annex.offset < reads->offset ||
	    annex.offset + annex.size > reads->offset + reads->bytes.count) {
		const struct sj_perf_file *file = sj_perf_file_part(reads->file, annex.part);
		reads->bytes.count = 0;
		SJ_TRY_ALLOC(sj_vec_reserve(&reads->bytes, LONGEST_READ));
		reads->bytes.count = end_of_read(chunk, raw) - annex.offset;
		reads->offset = annex.offset;
		reads->part = annex.part;
		SJ_TRY(sj_read_at(file->fd, file->name, annex.offset, reads->bytes.at,
				  reads->bytes.count));
	}
	*stack = reads->bytes.at + (annex.offset - reads->offset);
	return SYMJET_OK;
}

enum symjet_result sj_stack_reads_end(struct sj_stack_reads *reads)
{
	const struct sj_perf_file *file = reads->file;
	reads->bytes.count = 0;
	return sj_file_unchanged(file->fd, file->name, reads->bytes.at ? file->stamp : 0);
}
