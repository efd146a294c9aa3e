#include "supplier.h"

#include <stdio.h>

#include "engine/sync/threads.h"

// On the stack of the thread that asks.
struct request {
	struct sjpy_question question;
	struct request *next;
	bool is_answered;
	int answer;
};

struct sjpy_supplier {
	pthread_mutex_t lock; // guards the rest, and the requests
	pthread_cond_t changed;
	struct request *requests;
	uint64_t asked, taken; // questions so far
	bool is_closed;
};

enum symjet_result sjpy_supplier_create(struct sjpy_supplier **out)
{
	struct sjpy_supplier *supplier = malloc(sizeof *supplier);
	SJ_TRY_ALLOC(supplier);
	*supplier = (struct sjpy_supplier){.lock = PTHREAD_MUTEX_INITIALIZER,
					   .changed = PTHREAD_COND_INITIALIZER};
	*out = supplier;
	return SYMJET_OK;
}

void sjpy_supplier_destroy(struct sjpy_supplier *supplier)
{
	free(supplier);
}

// The link to that request, or else the list's last, which is NULL.
static struct request **link_to(struct sjpy_supplier *supplier, uint64_t number)
{
	struct request **link = &supplier->requests;
	while (*link && (*link)->question.number != number)
		link = &(*link)->next;
	return link;
}

int sjpy_supply(void *context, const char *path, const struct symjet_build_id *id, bool debug)
{
	struct sjpy_supplier *supplier = context;
	struct request request = {.question = {.id = *id, .debug = debug},
				  .answer = SYMJET_SUPPLY_NONE};
	snprintf(request.question.path, sizeof request.question.path, "%s", path);
	SJ_LOCKED(&supplier->lock);
	request.question.number = supplier->asked++;
	*link_to(supplier, request.question.number) = &request;
	pthread_cond_broadcast(&supplier->changed);
	while (!request.is_answered && !supplier->is_closed)
		pthread_cond_wait(&supplier->changed, &supplier->lock);
	*link_to(supplier, request.question.number) = request.next;
	return request.answer;
}

bool sjpy_supplier_next(struct sjpy_supplier *supplier, struct sjpy_question *question)
{
	SJ_LOCKED(&supplier->lock);
	while (!supplier->is_closed && supplier->taken == supplier->asked)
		pthread_cond_wait(&supplier->changed, &supplier->lock);
	const struct request *request =
		supplier->is_closed ? NULL : *link_to(supplier, supplier->taken++);
	if (request)
		*question = request->question;
	return request != NULL;
}

void sjpy_supplier_answer(struct sjpy_supplier *supplier, uint64_t number, int answer)
{
	SJ_LOCKED(&supplier->lock);
	struct request *request = *link_to(supplier, number);
	if (!request) {
		sj_close_at(&answer);
		return;
	}
	request->answer = answer;
	request->is_answered = true;
	pthread_cond_broadcast(&supplier->changed);
}

void sjpy_supplier_close(struct sjpy_supplier *supplier)
{
	SJ_LOCKED(&supplier->lock);
	supplier->is_closed = true;
	pthread_cond_broadcast(&supplier->changed);
}
