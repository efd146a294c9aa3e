// A profile chooses its own ids and strings, and could choose them to collide in a hash table.
// So keys are mixed with a number that it cannot know. No output depends on that number.
#pragma once

#include <stdint.h>
#include <sys/random.h>
#include <time.h>

static inline uint64_t hash_salt(void)
{
	uint64_t salt;
	if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) != sizeof salt)
		salt = (uint64_t)clock();
	return salt;
}
