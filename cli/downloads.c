#include "cli/downloads.h"

#include <pthread.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/limits.h"
#include "cli/messages.h"

enum {
	MAX_CAUSES = 3
};

struct cause {
	size_t count;
	char name[SJ_PROBLEM_MAX], problem[SJ_PROBLEM_MAX]; // `name` is of the first file to fail
};

// Guarded by `lock`. A file may be searched for several times, but counts once for each outcome.
static struct {
	pthread_mutex_t lock;
	struct sj_map seen;
	size_t downloaded, missing, failed;
	uint64_t bytes;
	struct cause causes[MAX_CAUSES];
} totals = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void count_failure(const struct symjet_download *download)
{
	totals.failed++;
	for (struct cause *cause = totals.causes; cause < totals.causes + MAX_CAUSES; cause++) {
		if (!cause->count) {
			snprintf(cause->name, sizeof cause->name, "%s", download->name);
			snprintf(cause->problem, sizeof cause->problem, "%s", download->problem);
		}
		if (!strcmp(cause->problem, download->problem)) {
			cause->count++;
			return;
		}
	}
}

// A file that came from libdebuginfod's cache reports 0 bytes, and is not counted as a download.
static void count(const struct symjet_download *download)
{
	bool is_done = download->state == SYMJET_DOWNLOAD_DONE;
	uint64_t kind = sj_hash_mix(sj_hash_mix(0, download->state), is_done && download->debug);
	uint64_t key = sj_hash_bytes(kind, download->id->bytes, download->id->length);
	if (sj_map_get(&totals.seen, key) || (is_done && !download->bytes))
		return;
	sj_map_set(&totals.seen, key, 1);
	totals.downloaded += is_done;
	totals.bytes += is_done ? download->bytes : 0;
	totals.missing += download->state == SYMJET_DOWNLOAD_MISSING;
	if (download->state == SYMJET_DOWNLOAD_FAILED)
		count_failure(download);
}

static bool on_progress(void *context, const struct symjet_download *download)
{
	(void)context;
	if (download->state == SYMJET_DOWNLOAD_RUNNING) {
		progress_update_download(download->name, download->bytes, download->total);
		return true;
	}
	progress_end_download();
	pthread_mutex_lock(&totals.lock);
	count(download);
	pthread_mutex_unlock(&totals.lock);
	return true;
}

const struct symjet_debuginfod *downloads_settings(const struct options *options)
{
	static const struct symjet_debuginfod told = {sizeof told, .progress = on_progress},
					      quiet = {.size = sizeof quiet};
	return options->no_debuginfod ? NULL : options->quiet ? &quiet : &told;
}

// The engine and its threads are gone by now, so `totals` needs no lock.
void downloads_say_totals(void)
{
	sj_map_deinit(&totals.seen);
	if (totals.downloaded || totals.missing || totals.failed)
		say("debuginfod: downloaded %zu file%s (%.1f MiB), %zu not on the servers, %zu "
		    "failed",
		    totals.downloaded, totals.downloaded == 1 ? "" : "s",
		    (double)totals.bytes / SJ_MIB, totals.missing, totals.failed);
	for (size_t i = 0; i < MAX_CAUSES && totals.causes[i].count; i++) {
		const struct cause *cause = &totals.causes[i];
		if (cause->count == 1)
			say("  %s: %s", cause->name, cause->problem);
		else
			say("  %s and %zu more: %s", cause->name, cause->count - 1, cause->problem);
	}
	if (totals.failed)
		say("  DEBUGINFOD_TIMEOUT sets the seconds to wait, and --no-debuginfod turns it "
		    "off");
}
