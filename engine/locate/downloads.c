#include "engine/locate/downloads.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/limits.h"
#include "engine/sync/errands.h"
#include "engine/sync/threads.h"
#include "io/debuginfod.h"

enum {
	DEFAULT_TIMEOUT_MS = 15000,
	LEAST_HEADWAY = 16 * SJ_KIB, // bytes within the time-out, or the download has stalled
	STALLS_BEFORE_REST = 2,
	MOST_DOUBLINGS = 5,
	KNOWN_FAILURES = 64,
};

struct failure {
	uint64_t hash, until_ms;
	char problem[SJ_PROBLEM_MAX];
};

struct sj_downloads {
	// Immutable.
	struct symjet_debuginfod options;
	uint32_t retry_ms;

	atomic_bool is_stopping; // it orders nothing
	pthread_mutex_t lock;    // guards the rest; nothing is taken under it
	uint64_t answers;        // how many the servers have given in good time
	unsigned stalls, rests;  // since the latest answer; a rest is a pause in asking
	uint64_t rest_until_ms;
	struct failure failures[KNOWN_FAILURES]; // the latest
	size_t failure_count;
};

struct download {
	struct sj_transfer transfer;
	struct sj_downloads *all;
	const char *name;
	uint64_t hash;
	uint64_t answers_before;
	uint64_t headway_ms, headway_bytes; // the time of its last headway, and its size then
	bool has_stalled, lacks_thread;

	// The thread that transfers and the one that waits for it take turns with all of this.
	sem_t has_news, may_go_on;
	bool is_wanted, is_over;
	enum symjet_result result;
	char message[SJ_PROBLEM_MAX];
};

enum symjet_result sj_downloads_create(const struct symjet_debuginfod *given, uint32_t retry_ms,
				       struct sj_downloads **downloads)
{
	struct symjet_debuginfod options;
	SJ_TRY(sj_copy_in(&options, sizeof options, given));
	if (!sj_debuginfod_has_servers())
		return SYMJET_OK;
	options.timeout_ms = options.timeout_ms ? options.timeout_ms : sj_debuginfod_timeout_ms();
	options.timeout_ms = options.timeout_ms ? options.timeout_ms : DEFAULT_TIMEOUT_MS;
	SJ_TRY_ALLOC(*downloads = calloc(1, sizeof **downloads));
	(*downloads)->options = options;
	(*downloads)->retry_ms = retry_ms;
	pthread_mutex_init(&(*downloads)->lock, NULL);
	return SYMJET_OK;
}

void sj_downloads_destroy(struct sj_downloads **downloads)
{
	free(SJ_TAKE(*downloads));
}

void sj_downloads_stop(struct sj_downloads *downloads)
{
	if (downloads)
		downloads->is_stopping = true;
}

static bool report(const struct download *download, enum symjet_download_state state,
		   const char *problem)
{
	const struct symjet_debuginfod *options = &download->all->options;
	const struct sj_transfer *transfer = &download->transfer;
	return !options->progress ||
	       options->progress(options->context,
				 &(struct symjet_download){state, transfer->debug, transfer->id,
							   download->name, transfer->bytes,
							   transfer->total, problem});
}

static bool are_resting(struct sj_downloads *all, uint64_t now_ms)
{
	SJ_LOCKED(&all->lock);
	return now_ms < all->rest_until_ms;
}

static bool is_still_wanted(struct download *download)
{
	const struct sj_transfer *transfer = &download->transfer;
	uint64_t now_ms = sj_coarse_ms();
	// libdebuginfod starts again after some failures.
	download->headway_bytes = SJ_MIN(download->headway_bytes, transfer->bytes);
	if (transfer->bytes - download->headway_bytes >= LEAST_HEADWAY) {
		download->headway_bytes = transfer->bytes;
		download->headway_ms = now_ms;
	}
	// A download that began just before a rest would otherwise wait out its whole time-out.
	download->has_stalled =
		now_ms - download->headway_ms >= download->all->options.timeout_ms ||
		(!transfer->bytes && are_resting(download->all, now_ms));
	return !download->has_stalled && !download->all->is_stopping &&
	       report(download, SYMJET_DOWNLOAD_RUNNING, "");
}

// The caller's callback must not run on the transfer's thread, which lacks the caller's
// descriptors. So this wakes the waiting thread to run it.
static bool on_progress(struct sj_transfer *transfer)
{
	struct download *download = SJ_CONTAINER(transfer, struct download, transfer);
	sem_post(&download->has_news);
	TEMP_FAILURE_RETRY(sem_wait(&download->may_go_on));
	return download->is_wanted;
}

static void *run_transfer(void *context)
{
	struct download *download = context;
	download->result = sj_debuginfod_fetch(&download->transfer);
	snprintf(download->message, sizeof download->message, "%.200s", symjet_last_error());
	download->is_over = true;
	sem_post(&download->has_news);
	return NULL;
}

static enum symjet_result await_transfer(struct download *download)
{
	pthread_t thread;
	sem_init(&download->has_news, 0, 0);
	sem_init(&download->may_go_on, 0, 0);
	SJ_TRY(sj_debuginfod_load());
	enum symjet_result result = sj_thread_start(&thread, run_transfer, download, false);
	download->lacks_thread = result != SYMJET_OK;
	SJ_TRY(result);
	for (;;) {
		TEMP_FAILURE_RETRY(sem_wait(&download->has_news));
		if (download->is_over)
			break;
		download->is_wanted = is_still_wanted(download);
		sem_post(&download->may_go_on);
	}
	pthread_join(thread, NULL);
	return download->result ? sj_fail(download->result, "%s", download->message) : SYMJET_OK;
}

// Fails if the servers are not to be asked now.
static enum symjet_result begin(struct download *download)
{
	struct sj_downloads *all = download->all;
	uint64_t now_ms = download->headway_ms = sj_coarse_ms();
	SJ_LOCKED(&all->lock);
	download->answers_before = all->answers;
	for (size_t i = 0; i < KNOWN_FAILURES; i++)
		if (all->failures[i].hash == download->hash && now_ms < all->failures[i].until_ms)
			return sj_fail(SYMJET_IO_ERROR, "%s", all->failures[i].problem);
	return now_ms < all->rest_until_ms
		       ? sj_fail(SYMJET_IO_ERROR, "not asked for, since the servers have stalled")
		       : SYMJET_OK;
}

// A refusal that takes half of the time-out costs nearly as much as a stall.
static void note_outcome(const struct download *download, enum symjet_result result)
{
	struct sj_downloads *all = download->all;
	uint64_t now_ms = sj_coarse_ms();
	bool is_slow = result && now_ms - download->headway_ms >= all->options.timeout_ms / 2;
	SJ_LOCKED(&all->lock);
	if (!is_slow && download->transfer.has_asked && result != SYMJET_IO_ERROR) {
		all->answers++;
		all->stalls = all->rests = 0;
	}
	if (is_slow && result == SYMJET_IO_ERROR) {
		struct failure *failure = &all->failures[all->failure_count++ % KNOWN_FAILURES];
		*failure = (struct failure){download->hash, now_ms + all->retry_ms, ""};
		snprintf(failure->problem, sizeof failure->problem, "%.200s", symjet_last_error());
	}
	if (is_slow && all->answers == download->answers_before && now_ms >= all->rest_until_ms &&
	    ++all->stalls >= STALLS_BEFORE_REST) {
		all->rest_until_ms = now_ms + ((uint64_t)all->retry_ms << all->rests);
		all->rests += all->rests < MOST_DOUBLINGS;
	}
}

// For when the servers cannot be asked. The last error says why.
static enum symjet_result open_cached(struct download *download, int *fd)
{
	char refusal[SJ_PROBLEM_MAX];
	snprintf(refusal, sizeof refusal, "%.200s", symjet_last_error());
	enum symjet_result result = sj_debuginfod_open_cached(&download->transfer, fd);
	return result == SYMJET_NOT_FOUND ? sj_fail(SYMJET_IO_ERROR, "%s", refusal) : result;
}

static enum symjet_result fetch(struct download *download, int *fd)
{
	if (begin(download) != SYMJET_OK)
		return open_cached(download, fd);
	sj_errands_step_aside();
	enum symjet_result result = await_transfer(download);
	sj_errands_step_back();
	if (download->lacks_thread)
		return open_cached(download, fd);
	if (result == SYMJET_IO_ERROR && download->has_stalled)
		sj_set_error("the server stalled for %g s",
			     (double)download->all->options.timeout_ms / 1000);
	if (!sj_is_passing(result) && (download->has_stalled || !download->transfer.is_cancelled))
		note_outcome(download, result);
	struct stat status;
	return result ? result : sj_open_regular(NULL, download->transfer.path, fd, &status);
}

enum symjet_result sj_download(struct sj_downloads *downloads, const struct symjet_build_id *id,
			       bool debug, const char *name, struct sj_elf **elf)
{
	struct download download = {.transfer = {.id = id, .debug = debug, .progress = on_progress},
				    .all = downloads,
				    .name = name,
				    .hash = sj_hash_bytes(0, id->bytes, id->length)};
	int fd = -1;
	enum symjet_result result = fetch(&download, &fd);
	if (result == SYMJET_OK || result == SYMJET_NOT_FOUND) {
		report(&download, result ? SYMJET_DOWNLOAD_MISSING : SYMJET_DOWNLOAD_DONE, "");
		return result ? result : sj_elf_from_fd(download.transfer.path, fd, elf);
	}
	char problem[SJ_PROBLEM_MAX];
	snprintf(problem, sizeof problem, "%.*s", SJ_PROBLEM_MAX - 1, symjet_last_error());
	report(&download, SYMJET_DOWNLOAD_FAILED, problem);
	return sj_fail(result, "debuginfod: %s", problem);
}
