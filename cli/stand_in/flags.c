#include "cli/stand_in/flags.h"

#include <getopt.h>

#include "cli/messages.h"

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
