// Scenarios in which stacks are counted, compared and written.
#include <fcntl.h>

#include "attempt.h"
#include "base/hash.h"
#include "support/dwarf_writer.h"
#include "support/perf_writer.h"

static void prepare(void)
{
	dwarf_write("lib/lines", &(struct dwarf_program){dwarf_sample, .elf.build_id = "aa11"});
	ELF("lib/twins", .symbols = SYMBOLS(FUNC("_Z1fi", TEXT_ADDR, 0x100),
					    FUNC("_Z1fd", TEXT_ADDR + 0x100, 0x100)));
	struct perf_writer writer = {0};
	perf_comm(&writer, (struct perf_task){.pid = PID, .comm = "app"});
	for (uint64_t page = 0; page < 2; page++)
		perf_map(&writer, (struct perf_map){PID, .start = BASE + page * TEXT_SIZE,
						    TEXT_SIZE, TEXT_OFFSET,
						    .path = page ? "/lib/twins" : "/lib/lines"});
	for (uint64_t offset = 0; offset <= 0x200; offset += 0x100)
		perf_sample(&writer, (struct perf_sample){PID, .period = 2,
							  .chain = CHAIN(BASE + TEXT_SIZE + offset,
									 BASE + 0x21, 1)});
	perf_write("profile.data", &writer);
}

static enum symjet_result count(struct symjet_profile **profile)
{
	SJ_AUTO_CLOSE int fd = open("profile.data", O_RDONLY);
	if (fd < 0)
		return sj_fail_errno(errno, "profile.data");
	struct symjet_recording *recording;
	struct symjet_recording_options options = {.size = sizeof options, .fd = fd};
	symjet_profile_destroy(SJ_TAKE(*profile));
	SJ_TRY(symjet_profile_create(SYMJET_ALL_DETAILS, profile));
	SJ_TRY(symjet_recording_open(engine, &options, &recording));
	enum symjet_result result = symjet_profile_add_recording(*profile, recording, 1);
	symjet_recording_close(recording);
	return result;
}

static enum symjet_result digest(void *hash, const void *bytes, size_t size)
{
	*(uint64_t *)hash = sj_hash_bytes(*(uint64_t *)hash, bytes, size);
	return SYMJET_OK;
}

static enum symjet_result write_report(const struct symjet_profile *profile,
				       struct symjet_report report, uint64_t *hash)
{
	*hash = 0;
	report.size = sizeof report;
	report.write = digest;
	report.context = hash;
	return symjet_profile_write(profile, &report, NULL);
}

// The first run has no fault, and its bytes are the right ones.
static void count_and_write(void)
{
	struct symjet_profile *profile = NULL;
	start_engine(1, false);
	ATTEMPT(count(&profile));
	const struct symjet_report reports[] = {
		{.keys = {SYMJET_KEY_FUNCTION, SYMJET_KEY_LINE, SYMJET_KEY_PID},
		 .baseline = profile},
		{.callers_of = "_Z1fi"},
		{.format = SYMJET_REPORT_FOLDED},
		{.format = SYMJET_REPORT_PPROF},
		{.format = SYMJET_REPORT_SVG},
	};
	static uint64_t expected[SJ_COUNT(reports)];
	for (size_t i = 0; i < SJ_COUNT(reports); i++) {
		uint64_t hash;
		ATTEMPT(write_report(profile, reports[i], &hash));
		expected[i] = expected[i] ? expected[i] : hash;
		CHECK(hash && hash == expected[i]);
	}
	symjet_profile_destroy(profile);
}

const struct scenario profile_scenarios[] = {
	{"profiles", prepare, count_and_write},
	{0},
};
