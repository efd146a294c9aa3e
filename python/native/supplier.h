// A cache's `supply`, answered by Python's own threads. The library's never enter Python, so
// none of them meets a signal's exception, a finalizer or an interpreter that has exited.
#pragma once

#include <symjet.h>

struct sjpy_question {
	uint64_t number;
	struct symjet_build_id id;
	bool debug;
	char path[4096];
};

struct sjpy_supplier;

SYMJET_API enum symjet_result sjpy_supplier_create(struct sjpy_supplier **supplier);
SYMJET_API void sjpy_supplier_destroy(struct sjpy_supplier *supplier);

// A symjet_supply_fn, whose context is the supplier. Waits for the answer.
SYMJET_API int sjpy_supply(void *context, const char *path, const struct symjet_build_id *id,
			   bool debug);

// Waits for a question. False once the supplier is closed.
SYMJET_API bool sjpy_supplier_next(struct sjpy_supplier *supplier, struct sjpy_question *question);

// Takes a descriptor, which it closes if nobody waits any more, or a symjet_supply_answer.
SYMJET_API void sjpy_supplier_answer(struct sjpy_supplier *supplier, uint64_t number, int answer);

// Ends all waiting, now and later, with no file.
SYMJET_API void sjpy_supplier_close(struct sjpy_supplier *supplier);
