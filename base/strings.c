#include "base/strings.h"

#include "base/text.h"

void sj_strings_deinit(struct sj_strings *strings)
{
	free(strings->list.at);
	sj_set_deinit(&strings->set);
	sj_arena_deinit(&strings->arena);
	*strings = (struct sj_strings){0};
}

static bool has_text(const void *item, const void *key)
{
	const struct sj_string *string = item;
	const struct sj_text *text = key;
	return string->length == sj_text_length(*text) &&
	       !memcmp(string->text, text->at, string->length);
}

static const struct sj_string *find(const struct sj_strings *strings, uint64_t hash,
				    const char *text, size_t length)
{
	return sj_set_find(&strings->set, hash, has_text, &(struct sj_text){text, text + length});
}

const struct sj_string *sj_strings_find(const struct sj_strings *strings, const void *text,
					size_t length)
{
	return find(strings, sj_hash_bytes(strings->seed, text, length), text, length);
}

static const struct sj_string *intern(struct sj_strings *strings, uint64_t hash, const void *text,
				      size_t length)
{
	const struct sj_string *known = find(strings, hash, text, length);
	if (known)
		return known;
	struct sj_string *made = sj_arena_alloc_aligned(&strings->arena, sizeof *made + length + 1);
	if (!made || !sj_vec_reserve(&strings->list, 1) || !sj_set_add(&strings->set, hash, made))
		return NULL;
	made->hash = hash;
	made->number = (uint32_t)strings->list.count;
	made->length = (uint32_t)length;
	*(char *)mempcpy(made->text, text, length) = '\0';
	return strings->list.at[strings->list.count++] = made;
}

const struct sj_string *sj_strings_intern(struct sj_strings *strings, const void *text,
					  size_t length)
{
	return intern(strings, sj_hash_bytes(strings->seed, text, length), text, length);
}

const struct sj_string *sj_strings_adopt(struct sj_strings *strings, const struct sj_string *string)
{
	return intern(strings, string->hash, string->text, string->length);
}

void sj_strings_prefetch(const struct sj_strings *strings, const struct sj_strings *other)
{
	SJ_EACH (string, &other->list)
		sj_set_prefetch(&strings->set, (*string)->hash);
	SJ_EACH (string, &other->list) {
		const struct sj_string *likely = sj_set_likely(&strings->set, (*string)->hash);
		if (likely) {
			__builtin_prefetch(likely);
			__builtin_prefetch((const char *)likely + 64);
		}
	}
}
