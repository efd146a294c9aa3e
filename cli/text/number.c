#include "cli/text/number.h"

#include "symjet.h"

enum {
	MAX_WORD = 64,
	CLEAR_DIGITS = 8, // a pid has 7 at most
	LOW_HALF = 8,     // digits after WinDbg's backtick
};

// Beyond this, a number that was saved as a double has lost its last digits.
#define MAX_EXACT_DOUBLE ((uint64_t)1 << 53)

static bool unwrap(struct sj_text *word, const char *before, const char *after)
{
	struct sj_text inner = *word;
	if (!sj_text_take(&inner, before) || !sj_text_drop(&inner, after))
		return false;
	*word = inner;
	return true;
}

// Removes brackets, a plus or a colon from around a number. Returns whether the word is marked as
// hex, by 0x or by [<...>].
static bool strip(struct sj_text *word)
{
	sj_text_drop(word, ":");
	if (unwrap(word, "[<", ">]"))
		return true;
	struct sj_text inner = *word;
	bool is_bracketed = unwrap(&inner, "[", "]");
	if (!is_bracketed)
		sj_text_take(&inner, "+");
	bool has_prefix = sj_text_has_hex_prefix(inner);
	// Without 0x the brackets or plus stay, since perf prints a CPU as [003].
	if (has_prefix)
		*word = inner;
	return has_prefix;
}

static bool groups_digits(struct sj_text word, const char *at)
{
	return (*at == '_' || (*at == '`' && word.end - at == LOW_HALF + 1)) && at > word.at &&
	       at + 1 < word.end && sj_digit_values[(uint8_t)at[-1]] &&
	       sj_digit_values[(uint8_t)at[1]];
}

// Databases keep addresses in signed columns, so the kernel's come out negative.
static bool read_decimal(struct sj_text digits, uint64_t *addr)
{
	bool is_negative = sj_text_take(&digits, "-"), is_double = sj_text_drop(&digits, ".0");
	if (!sj_text_decimal(&digits, addr) || digits.at < digits.end ||
	    (is_negative && *addr > (uint64_t)1 << 63) || (is_double && *addr >= MAX_EXACT_DOUBLE))
		return false;
	*addr = is_negative ? -*addr : *addr;
	return true;
}

bool read_address(struct sj_text word, bool decimal, uint64_t *addr)
{
	bool is_hex = strip(&word) || !decimal;
	struct sj_text plain = word;
	if (is_hex && sj_text_hex(&plain, addr) && plain.at == plain.end)
		return true;
	if (sj_text_length(word) > MAX_WORD)
		return false;
	char buffer[MAX_WORD];
	size_t length = 0;
	for (const char *at = word.at; at < word.end; at++)
		if (!groups_digits(word, at))
			buffer[length++] = *at;
	struct sj_text digits = {buffer, buffer + length};
	return is_hex ? sj_text_hex(&digits, addr) && digits.at == digits.end
		      : read_decimal(digits, addr);
}

bool is_clearly_address(struct sj_text word)
{
	uint64_t addr;
	return (read_address(word, false, &addr) || read_address(word, true, &addr)) &&
	       (strip(&word) || sj_text_length(word) >= CLEAR_DIGITS);
}

bool read_pid(struct sj_text word, uint32_t *pid)
{
	uint64_t value = SYMJET_KERNEL_PID;
	sj_text_drop(&word, ".0");
	if ((!sj_text_take(&word, "-1") && !sj_text_decimal(&word, &value)) || word.at < word.end ||
	    value > UINT32_MAX)
		return false;
	*pid = (uint32_t)value;
	return true;
}
