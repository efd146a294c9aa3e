#include "engine/locate/kernel_evidence.h"

#include <stdio.h>

bool sj_kernel_evidence_note(struct sj_kernel_evidence *evidence, const char *reference,
			     uint64_t start, uint64_t length, uint64_t pgoff,
			     const struct symjet_build_id *id)
{
	// perf inject -B writes a map without a reference symbol for each piece of the kernel
	// that a sample hits. It is no better than one that came before it.
	if (!*reference && (*evidence->reference || evidence->reference_addr))
		return false;
	snprintf(evidence->reference, sizeof evidence->reference, "%s", reference);
	evidence->reference_addr = *reference ? pgoff : start;
	evidence->start = start ? start : pgoff;
	evidence->length = start ? length : 0;
	evidence->build_id = *id;
	return true;
}
