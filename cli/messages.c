#include "cli/messages.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/escape.h"

enum {
	FIRST_UPDATE_MS = 500,
	UPDATE_MS = 200
};

// Guarded by the lock of stderr.
static struct {
	bool enabled, shown;
	uint64_t total_bytes, next_ms, next_download_ms;
} progress;

static uint64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void erase_progress(void)
{
	if (progress.shown)
		fputs("\r\033[K", stderr);
	progress.shown = false;
}

void say(const char *format, ...)
{
	char text[2 * SJ_MESSAGE_MAX], escaped[SJ_ESCAPED_MAX(sizeof text)];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	*sj_escape(escaped, text, strlen(text), SJ_ESCAPE_TEXT) = '\0';
	flockfile(stderr);
	erase_progress();
	fprintf(stderr, "symjet: %s\n", escaped);
	funlockfile(stderr);
}

bool succeeds(enum symjet_result result)
{
	if (result != SYMJET_OK)
		say("%s", symjet_last_error());
	return result == SYMJET_OK;
}

static const char *helpful_command = "symjet";

void refer_to_help(const char *command)
{
	helpful_command = command;
}

void require_memory(bool allocated)
{
	if (!allocated) {
		say("out of memory");
		_exit(EXIT_FAULT);
	}
}

void usage_error(const char *format, ...)
{
	char text[SJ_MESSAGE_MAX];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	say("%s; see %s --help", text, helpful_command);
	_exit(EXIT_USAGE);
}

void progress_start(uint64_t total_bytes)
{
	flockfile(stderr);
	progress.enabled = isatty(STDERR_FILENO);
	progress.total_bytes = total_bytes;
	progress.next_ms = now_ms() + FIRST_UPDATE_MS;
	funlockfile(stderr);
}

// With the lock of stderr held. The caller then shows the line.
static bool progress_is_due(void)
{
	if (now_ms() < progress.next_ms)
		return false;
	progress.next_ms = now_ms() + UPDATE_MS;
	progress.shown = true;
	return true;
}

void progress_update(uint64_t addresses, uint64_t bytes)
{
	if (!progress.enabled)
		return;
	flockfile(stderr);
	if (progress_is_due()) {
		fprintf(stderr, "\r\033[Ksymjet: %.1f million addresses, %" PRIu64 " MiB",
			(double)addresses / 1e6, bytes >> 20);
		if (progress.total_bytes)
			fprintf(stderr, " (%.0f%%)",
				100 * (double)bytes / (double)progress.total_bytes);
	}
	funlockfile(stderr);
}

void progress_update_builds(size_t builds, uint64_t bytes)
{
	flockfile(stderr);
	if (progress.enabled && progress_is_due())
		fprintf(stderr, "\r\033[Ksymjet: %zu builds indexed, %" PRIu64 " MiB written",
			builds, bytes >> 20);
	funlockfile(stderr);
}

void progress_stop(void)
{
	flockfile(stderr);
	erase_progress();
	progress.enabled = false;
	funlockfile(stderr);
}

// The line is kept short, since one that wraps cannot be erased.
void progress_update_download(const char *name, uint64_t bytes, uint64_t total)
{
	enum {
		MOST_SHOWN = 32
	};
	char escaped[SJ_ESCAPED_MAX(MOST_SHOWN) + 1];
	const char *slash = strrchr(name, '/');
	name = slash ? slash + 1 : name;
	*sj_escape(escaped, name, strnlen(name, MOST_SHOWN), SJ_ESCAPE_TEXT) = '\0';
	flockfile(stderr);
	if (now_ms() >= progress.next_download_ms && isatty(STDERR_FILENO)) {
		progress.next_download_ms = now_ms() + UPDATE_MS;
		progress.shown = true;
		fprintf(stderr, "\r\033[Ksymjet: %s %s",
			bytes ? "downloading" : "asking debuginfod for", escaped);
		if (bytes)
			fprintf(stderr, ", %.1f MiB", (double)bytes / (1 << 20));
		if (bytes && total)
			fprintf(stderr, " (%.0f%%)", 100 * (double)bytes / (double)total);
	}
	funlockfile(stderr);
}

void progress_end_download(void)
{
	flockfile(stderr);
	erase_progress();
	funlockfile(stderr);
}
