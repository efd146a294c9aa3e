// Inserting bytes into an ELF file breaks every offset after them, and the first page of
// a seed is mostly padding. So most mutations change a short stretch elsewhere, in place.
#include <elf.h>

#include "base/result.h"
#include "support/rng.h"

enum {
	HEADERS = 256,
	FIRST_PAGE = 4096,
	STRETCH = 64
};

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
	struct rng rng = {seed};
	if (size <= FIRST_PAGE || *data != ELFMAG0 || rng_one_in(&rng, 16))
		return LLVMFuzzerMutate(data, size, capacity);
	size_t at = rng_one_in(&rng, 6) ? rng_below(&rng, HEADERS)
					: FIRST_PAGE + rng_below(&rng, size - FIRST_PAGE);
	size_t length = SJ_MIN(STRETCH, size - at);
	LLVMFuzzerMutate(data + at, length, length);
	return size;
}
