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
	const char *paths = "";
	SJ_EACH (mapping, &maps.mappings)
		paths = format("%s<%s>", paths, mapping->path);
	return paths;
}

Test(proc_text, path_may_end_in_a_blank)
{
	EXPECT_TEXT(paths_of(ROW "/a \n"), "</a >");
	EXPECT_TEXT(paths_of(ROW "/a \n" ROW "\n" ROW "/a \n"), "</a ><></a >");
	EXPECT_TEXT(paths_of(ROW "/a \n" ROW "/b\t\n" ROW "[stack]\n"), "</a ></b\t><[stack]>");
}

Test(proc_text, path_may_hold_a_cr)
{
	EXPECT_TEXT(paths_of(ROW "/a\rb\n"), "</a\rb>");
	EXPECT_TEXT(paths_of(ROW "/a\r\n" ROW "/b\n"), "</a\r></b>");
}

Test(proc_text, crlf_copy_loses_only_the_crs_that_it_gained)
{
	EXPECT_TEXT(paths_of(ROW "/a \r\n"), "</a >");
	EXPECT_TEXT(paths_of(ROW "/a\r\r\n" ROW "\r\n" ROW "/b"), "</a\r><></b>");
	EXPECT_TEXT(paths_of(ROW "/a\r\n" ROW "/b\n" ROW "[heap]\r\n"), "</a></b><[heap]>");
}

Test(proc_text, padded_copy_loses_its_padding)
{
	EXPECT_TEXT(paths_of(ROW "/a  \n" ROW "/b \n"), "</a></b>");
	EXPECT_TEXT(paths_of(ROW "/a \r\n" ROW "/b\r\n" ROW "[heap] \r\n"), "</a></b><[heap]>");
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
