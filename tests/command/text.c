// The command's fast ways to write text, against plain ones.
#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/digits.h"
#include "fuzz/escaped.h"
#include "support/rng.h"

Test(text, every_byte_is_escaped_at_every_place)
{
	struct rng rng = {1};
	for (size_t length = 1; length <= 50; length++) {
		// Of just that length, so that a sanitizer sees a read past either end.
		char *name = malloc(length);
		cr_assert(name);
		for (size_t place = 0; place < length; place++) {
			for (size_t i = 0; i < length; i++)
				name[i] = (char)('a' + rng_below(&rng, 26));
			for (int byte = 1; byte <= UINT8_MAX; byte++) {
				name[place] = (char)byte;
				check_escapes(name, length);
			}
		}
		free(name);
	}
}

Test(text, short_decimals_agree_with_printf)
{
	struct rng rng = {1};
	for (uint32_t i = 0; i < 20000; i++) {
		uint32_t value = i < 11000 ? i : (uint32_t)rng_below(&rng, 1ULL << 32);
		char got[10 + DIGITS_SLACK], wanted[sizeof got];
		*put_short_decimal(got, value) = '\0';
		snprintf(wanted, sizeof wanted, "%" PRIu32, value);
		if (strcmp(got, wanted) != 0)
			cr_assert_fail("%s came out as %s", wanted, got);
	}
}
