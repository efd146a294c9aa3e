#include "cli/output.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/messages.h"

enum {
	LINGER_SECONDS = 3
};

static int fd = STDOUT_FILENO;
static const char *name = "standard output";
static char target[PATH_MAX], temporary[PATH_MAX + 16];
static bool replaces, wrote;
static atomic_bool has_temporary, lingers;

static void discard(void)
{
	if (atomic_exchange(&has_temporary, false))
		unlink(temporary);
}

static void on_signal(int number)
{
	if (number == SIGINT && atomic_exchange(&lingers, false)) {
		alarm(LINGER_SECONDS);
		return;
	}
	discard();
	number = number == SIGALRM ? SIGINT : number;
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_signals(void)
{
	static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM};
	for (size_t i = 0; i < SJ_COUNT(fatal); i++)
		if (signal(fatal[i], on_signal) == SIG_IGN)
			signal(fatal[i], SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void output_linger_on_interrupt(bool linger)
{
	lingers = linger;
	alarm(0);
}

enum symjet_result output_open(const char *path)
{
	catch_signals();
	if (!path)
		return SYMJET_OK;
	name = path;
	struct stat status;
	replaces = !stat(path, &status);
	if (replaces && !S_ISREG(status.st_mode)) {
		fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return fd < 0 ? sj_fail_errno(errno, path) : SYMJET_OK;
	}
	if (replaces && (access(path, W_OK) || !realpath(path, target)))
		return sj_fail_errno(errno, path);
	if (!replaces) {
		snprintf(target, sizeof target, "%s", path);
		mode_t mask = umask(0);
		umask(mask);
		status.st_mode = 0666 & ~mask;
	}
	snprintf(temporary, sizeof temporary, "%s.XXXXXX", target);
	if ((fd = mkostemp(temporary, O_CLOEXEC)) < 0)
		return sj_fail_errno(errno, path);
	has_temporary = true;
	fchmod(fd, status.st_mode & 0777);
	return SYMJET_OK;
}

bool output_would_replace(const char *path, const struct stat *file)
{
	struct stat status;
	return path && !stat(path, &status) && S_ISREG(status.st_mode) &&
	       status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

bool output_is_terminal(void)
{
	return isatty(fd);
}

void output_write(const void *data, size_t size)
{
	wrote |= size > 0;
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)data + done, size - done);
		if (count >= 0) {
			done += (size_t)count;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
		} else if (errno != EINTR) {
			// A reader that has seen enough, such as head, needs no message.
			if (errno != EPIPE)
				say("cannot write %s: %s", name, strerror(errno));
			discard();
			_exit(EXIT_FAULT);
		}
	}
}

void output_flush(sj_bytes *bytes, size_t least)
{
	if (bytes->count < least)
		return;
	output_write(bytes->at, bytes->count);
	bytes->count = 0;
}

enum symjet_result output_close(bool whole)
{
	if (!has_temporary)
		return SYMJET_OK;
	char partial[sizeof temporary];
	snprintf(partial, sizeof partial, "%s.partial", target);
	const char *final = whole || !replaces ? target : partial;
	enum symjet_result result = SYMJET_OK;
	if (close(fd) || ((whole || wrote) && rename(temporary, final)))
		result = sj_fail_errno(errno, name);
	else if (wrote && final == partial)
		say("%s is left as it was; the incomplete output is in %s", name, partial);
	discard();
	return result;
}
