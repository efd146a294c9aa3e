// Inputs that once crashed or hung a target.
#include <string.h>

#include "fuzz/seeds.h"

static void repeat(struct blob *out, const char *text, size_t count)
{
	while (count--)
		blob_append(out, text, strlen(text));
}

// P<X, X>, where X is another such pair, and the second is a reference to the first.
static void seed_shared_pairs(const char *name, const char *before, const char *after)
{
	struct blob out = {0};
	repeat(&out, before, 1);
	repeat(&out, "1PI", 1);
	repeat(&out, "S0_I", 34);
	repeat(&out, "iiE", 1);
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		repeat(&out, (char[]){'S', *digit, '_', 'E', 0}, 1);
	repeat(&out, after, 1);
	seed("elf", name, out);
}

static void write_endless_names(void)
{
	seed_text("elf", "hang-unprinted-fn-lifetimes", "_RNvMINvC1a1bFGzzzzzzzzz_EuEu1f");
	seed_text("elf", "hang-unprinted-dyn-lifetimes", "_RNvC1a1bINvC1a1bDGzzzzzzzzz_EL_E");
	seed_shared_pairs("hang-pack-search", "_Z1fIDp", "Evv");
	seed_shared_pairs("hang-pack-size", "_Z1fIXsZcv", "Li0EEEvv");

	struct blob retries = {0};
	repeat(&retries, "_ZN1acv", 1);
	repeat(&retries, "T_I", 60);
	repeat(&retries, "i", 1);
	repeat(&retries, "E", 61);
	seed("elf", "hang-conversion-retries", retries);

	struct blob rereading = {0};
	repeat(&rereading, "_RINvMINvC1a1b", 1);
	repeat(&rereading, "FGZ_Eu", 5000);
	repeat(&rereading, "Eu1f", 1);
	repeat(&rereading, "B0_", 10000);
	seed("elf", "hang-rereading", rereading);
}

void write_findings(void)
{
	write_endless_names();
	seed_text("address_text", "crash-only-byte-order-marks", "\xef\xbb\xbf\xef\xbb\xbf\r\n");
}
