// A doubly linked ring of links that are embedded in its items. Zeroed, a list is empty and
// a link is in none.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct sj_link {
	struct sj_link *next, *previous;
};

struct sj_list {
	struct sj_link *first;
	size_t count;
};

static inline bool sj_is_listed(const struct sj_link *link)
{
	return link->next != NULL;
}

static inline void sj_list_append(struct sj_list *list, struct sj_link *link)
{
	struct sj_link *first = list->first ? list->first : link;
	*link = (struct sj_link){first, list->first ? first->previous : link};
	link->previous->next = first->previous = link;
	list->first = first;
	list->count++;
}

static inline void sj_list_remove(struct sj_list *list, struct sj_link *link)
{
	link->previous->next = link->next;
	link->next->previous = link->previous;
	if (list->first == link)
		list->first = link->next == link ? NULL : link->next;
	list->count--;
	*link = (struct sj_link){0};
}

// The list must not change meanwhile.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SJ_EACH_LINK(link, list) \
	for (struct sj_link *link = (list)->first; link; \
	     link = link->next == (list)->first ? NULL : link->next)
// NOLINTEND(bugprone-macro-parentheses)
