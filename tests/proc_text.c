// Names in /proc's files may hold the bytes that end or pad a line elsewhere.
#include <sys/prctl.h>

#include "io/linux/host.h"
#include "io/linux/proc_maps.h"
#include "support/harness.h"

SUITE(proc_text);

#define ROW "1000-2000 r-xp 00000000 08:01 7 "

// The paths of a maps file, each in angle brackets.
static const char *paths_of(const char *text)
{
	SJ_AUTO(sj_proc_maps_deinit) struct sj_proc_maps maps = {0};
	OK(sj_proc_maps_read(put_text("maps", text), &maps));
	OK(sj_proc_maps_trim(&maps, path_of(".")));
	const char *paths = "";
	SJ_EACH (mapping, &maps.mappings)
		paths = format("%s<%s>", paths, mapping->path);
	return paths;
}

Test(proc_text, path_keeps_the_blank_or_cr_that_its_file_has)
{
	put_text("a ", "");
	put_text("b\r", "");
	EXPECT_TEXT(paths_of(ROW "/a \n" ROW "\n" ROW "/b\r\n" ROW "/c\rd\n"),
		    "</a ><></b\r></c\rd>");
	EXPECT_TEXT(paths_of(ROW "/a \r\n" ROW "\r\n" ROW "/b\r\r\n"), "</a ><></b\r>");
}

Test(proc_text, copy_loses_what_any_of_its_rows_has_gained)
{
	EXPECT_TEXT(paths_of(ROW "/a  \n" ROW "/b\n" ROW "/c\r\n" ROW "[heap] \t\r\n"),
		    "</a></b></c><[heap]>");
}

Test(proc_text, copy_whose_lines_end_in_a_lone_cr_is_refused)
{
	SJ_AUTO(sj_proc_maps_deinit) struct sj_proc_maps maps = {0};
	cr_expect_eq(sj_proc_maps_read(put_text("maps", ROW "/a\r" ROW "/b\r"), &maps),
		     SYMJET_BAD_DATA);
	EXPECT_MENTION(symjet_last_error(), "lone CR");
}

Test(proc_text, command_may_hold_a_cr)
{
	struct sj_process_status status;
	cr_assert(!prctl(PR_SET_NAME, "a\rb"));
	OK(sj_process_status((uint32_t)gettid(), &status));
	cr_expect_eq(status.uid, geteuid());
}
