// libdebuginfod 0.188 reports a cancelled transfer, one that breaks off and an HTTP 500 all as
// ENOENT, and remembers each as a miss for ten minutes: an empty file in its cache, which other
// tools heed too. So they are told apart here, and that file is removed.
#include "io/debuginfod.h"

#include <dlfcn.h>
#include <linux/close_range.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/build_id.h"

#define LIBRARY "libdebuginfod.so.1"

// Until a server has begun to send, libdebuginfod passes the progress callback a count of its
// rounds of waiting in place of a count of bytes.
enum {
	MOST_ROUNDS = 4096
};

struct client;
typedef int find_fn(struct client *, const unsigned char *id, int length, char **path);

// Written once, in load().
static struct {
	struct client *(*begin)(void);
	void (*end)(struct client *);
	find_fn *find_debuginfo, *find_executable;
	void (*set_progressfn)(struct client *, int (*)(struct client *, long, long));
	void (*set_user_data)(struct client *, void *);
	void *(*get_user_data)(struct client *);
	void (*set_verbose_fd)(struct client *, int); // NULL before 0.183
	char problem[SJ_PROBLEM_MAX];
} library;

static bool look_up(void *handle, const char *name, void *function)
{
	void *address = dlsym(handle, name);
	memcpy(function, (void *)&address, sizeof address);
	return address;
}

static void load(void)
{
#define LOOK_UP(name) look_up(handle, "debuginfod_" #name, (void *)&library.name)
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	if (handle && LOOK_UP(begin) && LOOK_UP(end) && LOOK_UP(find_debuginfo) &&
	    LOOK_UP(find_executable) && LOOK_UP(set_progressfn) && LOOK_UP(set_user_data) &&
	    LOOK_UP(get_user_data))
		LOOK_UP(set_verbose_fd);
	else
		snprintf(library.problem, sizeof library.problem,
			 "install libdebuginfod, which cannot be loaded (%.180s)", dlerror());
#undef LOOK_UP
}

bool sj_debuginfod_has_servers(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	return urls && urls[strspn(urls, " ")];
}

uint64_t sj_debuginfod_timeout_ms(void)
{
	const char *text = getenv("DEBUGINFOD_TIMEOUT");
	long seconds = text ? strtol(text, NULL, 10) : 0;
	return !text || !*text                      ? 0
	       : seconds > 0 && seconds < INT32_MAX ? (uint64_t)seconds * 1000
						    : UINT64_MAX;
}

// As debuginfod-client-config(7) has it.
static void find_cached_path(struct sj_transfer *transfer)
{
	const char *given = getenv("DEBUGINFOD_CACHE_PATH"), *xdg = getenv("XDG_CACHE_HOME"),
		   *home = getenv("HOME");
	char cache[SJ_PATH_MAX], hex[SJ_BUILD_ID_HEX];
	home = home ? home : "/";
	if (given)
		sj_path(cache, "%s", given);
	else if (access(sj_path(cache, "%s/.debuginfod_client_cache", home), F_OK))
		sj_path(cache, "%s%s/debuginfod_client", xdg && *xdg ? xdg : home,
			xdg && *xdg ? "" : "/.cache");
	sj_path(transfer->path, "%s/%s/%s", cache, symjet_build_id_format(transfer->id, hex),
		transfer->debug ? "debuginfo" : "executable");
}

enum symjet_result sj_debuginfod_open_cached(struct sj_transfer *transfer, int *fd)
{
	struct stat status;
	find_cached_path(transfer);
	enum symjet_result result = sj_open_regular(NULL, transfer->path, fd, &status);
	if (sj_is_passing(result) || (!result && status.st_size))
		return result;
	if (!result)
		sj_close_at(fd);
	return SYMJET_NOT_FOUND;
}

static void remove_cached_miss(struct sj_transfer *transfer)
{
	struct stat status;
	find_cached_path(transfer);
	if (!lstat(transfer->path, &status) && S_ISREG(status.st_mode) && !status.st_size)
		unlink(transfer->path);
}

static int on_progress(struct client *client, long bytes, long total)
{
	struct sj_transfer *transfer = library.get_user_data(client);
	transfer->has_asked = true;
	transfer->total = total > 0 ? (uint64_t)total : 0;
	transfer->bytes = bytes > (total > 0 ? 0 : MOST_ROUNDS) ? (uint64_t)bytes : 0;
	transfer->is_cancelled = transfer->is_cancelled || !transfer->progress(transfer);
	return transfer->is_cancelled;
}

// The first HTTP error status other than 404, or 0 if there is none. Only curl's messages in the
// verbose log reveal it.
static long http_failure(int log)
{
	static const char phrase[] = "returned error: ";
	char text[8192] = "";
	if (log < 0 || pread(log, text, sizeof text - 1, 0) <= 0)
		return 0;
	for (char *at = text; (at = strstr(at, phrase));) {
		long status = strtol(at + strlen(phrase), &at, 10);
		if (status != 404)
			return status;
	}
	return 0;
}

static enum symjet_result explain(struct sj_transfer *transfer, int error, int log)
{
	char text[128];
	long status = http_failure(log);
	if (error == ENOENT && !transfer->is_cancelled && !transfer->bytes && !status)
		return SYMJET_NOT_FOUND;
	if (error == ENOMEM || error == EMFILE || error == ENFILE)
		return sj_fail_errno(error, "debuginfod");
	remove_cached_miss(transfer);
	if (transfer->is_cancelled)
		return sj_fail(SYMJET_IO_ERROR, "cancelled");
	if (error != ENOENT)
		return sj_fail(SYMJET_IO_ERROR, "%s",
			       error == ETIME ? "it took too long"
					      : strerror_r(error, text, sizeof text));
	return transfer->bytes
		       ? sj_fail(SYMJET_IO_ERROR, "the transfer broke off")
		       : sj_fail(SYMJET_IO_ERROR, "a server answered with HTTP status %ld", status);
}

enum symjet_result sj_debuginfod_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load);
	return *library.problem ? sj_fail(SYMJET_IO_ERROR, "%s", library.problem) : SYMJET_OK;
}

// libdebuginfod 0.188 closes a descriptor twice in nearly every query, and in between another
// thread may have been given that number. So this thread gets a descriptor table of its own. It
// keeps only the standard three, since a copy of a socket's descriptor would hold the socket open.
static enum symjet_result leave_descriptors(void)
{
	if (!syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE))
		return SYMJET_OK;
	// Before Linux 5.9.
	if (unshare(CLONE_FILES))
		return sj_fail_errno(errno, "neither close_range() nor unshare() works here");
	for (long fd = sysconf(_SC_OPEN_MAX); --fd > STDERR_FILENO;)
		syscall(SYS_close, fd);
	return SYMJET_OK;
}

// A client serves one thread at a time, so each transfer has its own.
enum symjet_result sj_debuginfod_fetch(struct sj_transfer *transfer)
{
	SJ_TRY(leave_descriptors());
	struct client *client = library.begin();
	SJ_TRY_ALLOC(client);
	library.set_user_data(client, transfer);
	library.set_progressfn(client, on_progress);
	bool can_log = library.set_verbose_fd && !getenv("DEBUGINFOD_VERBOSE");
	SJ_AUTO_CLOSE int log = can_log ? memfd_create("debuginfod", MFD_CLOEXEC) : -1;
	if (log >= 0)
		library.set_verbose_fd(client, log);
	SJ_AUTO_FREE char *path = NULL;
	int found = (transfer->debug ? library.find_debuginfo : library.find_executable)(
		client, transfer->id->bytes, (int)transfer->id->length, &path);
	library.end(client);
	if (found < 0)
		return explain(transfer, -found, log);
	close(found);
	SJ_TRY_ALLOC(path);
	sj_path(transfer->path, "%s", path);
	return SYMJET_OK;
}
