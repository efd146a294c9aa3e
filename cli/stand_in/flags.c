#include "cli/stand_in/flags.h"

#include <ctype.h>
#include <getopt.h>

#include "base/digits.h"
#include "cli/messages.h"
#include "cli/values.h"

int checked_flag(int flag, char *const *argv)
{
	// Within a cluster such as -xf, optind has not moved on.
	if (flag == '?' && optopt > 0 && optopt < 128 && !sj_starts_with(argv[optind - 1], "--"))
		usage_error("unknown option -%c", optopt);
	if (flag == '?' || flag == ':')
		usage_error(flag == '?' ? "unknown option %s" : "%s needs a value",
			    argv[optind - 1]);
	return flag;
}

void refuse_option_files(char *const *arguments)
{
	for (; *arguments; arguments++)
		if (**arguments == '@')
			usage_error("options are not read from a file, as %s asks", *arguments);
}

void add_debug_dir(struct session *session, const char *path)
{
	require_memory(sj_vec_push(&session->options.debug_dirs, path));
}

bool may_be_symbol(struct sj_text word)
{
	return word.at < word.end && (isalpha((unsigned char)*word.at) || *word.at == '_');
}

bool read_unpadded_number(struct sj_text text, uint64_t *value)
{
	bool is_padded =
		sj_text_length(text) > 1 && text.at[0] == '0' && isdigit((unsigned char)text.at[1]);
	return !is_padded && read_number(text, value);
}

bool put_line_number(sj_bytes *out, uint32_t number)
{
	if (!sj_vec_reserve(out, 1 + 20 + DIGITS_SLACK))
		return false;
	out->count = (size_t)(put_short_decimal(PUT(out->at + out->count, ":"), number) - out->at);
	return true;
}
