#include "cli/input.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "cli/output.h"

enum symjet_result input_read(const struct input *input, char *data, size_t size, size_t *count)
{
	ssize_t got;
	while ((got = read(input->fd, data, size)) < 0)
		if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
		else if (errno != EINTR)
			return sj_fail_errno(errno, input->name);
	*count = (size_t)got;
	return SYMJET_OK;
}

size_t input_waiting(const struct input *input)
{
	int waiting;
	return !ioctl(input->fd, FIONREAD, &waiting) && waiting > 0 ? (size_t)waiting : 0;
}

bool input_arrives_within(const struct input *input, uint64_t nanoseconds)
{
	struct timespec wait = {(time_t)(nanoseconds / 1000000000),
				(long)(nanoseconds % 1000000000)};
	return ppoll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, &wait, NULL) > 0 &&
	       input_waiting(input);
}

static enum symjet_result add_file(struct input *input, const struct stat *status,
				   const char *output)
{
	if (output_would_replace(output, status))
		return sj_fail(SYMJET_INVALID, "-o %s would replace the input", output);
	input->size += (uint64_t)status->st_size;
	return SYMJET_OK;
}

// perf record --threads writes the files data, data.0, data.1 and so on.
static enum symjet_result add_directory(struct input *input, const char *output)
{
	if (input->format != INPUT_ANY && input->format != INPUT_PERF)
		return sj_fail_errno(EISDIR, input->name);
	input->format = INPUT_PERF;
	char name[32] = "data";
	struct stat status;
	for (unsigned next = 0; !fstatat(input->fd, name, &status, 0); next++) {
		SJ_TRY(add_file(input, &status, output));
		snprintf(name, sizeof name, "data.%u", next);
	}
	return SYMJET_OK;
}

enum symjet_result input_read_at(const struct input *input, uint64_t offset, char *data,
				 size_t size)
{
	ssize_t got = TEMP_FAILURE_RETRY(pread(input->fd, data, size, (off_t)offset));
	if (got < 0)
		return sj_fail_errno(errno, input->name);
	return (size_t)got == size
		       ? SYMJET_OK
		       : sj_fail(SYMJET_BAD_DATA, "%s: cut short at offset %ju while it was read",
				 input->name, (uintmax_t)offset + (size_t)got);
}

enum symjet_result input_open(struct input *input, const struct options *options)
{
	*input = (struct input){.fd = STDIN_FILENO,
				.name = options->input ? options->input : "standard input",
				.format = options->input_format};
	struct stat status;
	if ((options->input &&
	     (input->fd = open(options->input, O_RDONLY | O_CLOEXEC | O_NOCTTY)) < 0) ||
	    fstat(input->fd, &status))
		return sj_fail_errno(errno, input->name);
	if (S_ISDIR(status.st_mode))
		return add_directory(input, options->output);
	// A profile is read whole first, so its output may replace it.
	if (S_ISREG(status.st_mode))
		SJ_TRY(add_file(input, &status,
				input->format == INPUT_PPROF ? NULL : options->output));
	else if (S_ISFIFO(status.st_mode))
		fcntl(input->fd, F_SETPIPE_SZ,
		      (int)SJ_MIB); // fewer switches between writer and reader
	if (input->format != INPUT_ANY)
		return SYMJET_OK;

	// Read on only while the bytes could start a recording: a co-process may send one short
	// line and wait for the answer.
	for (size_t count = 1; count && input->prefix_size < SYMJET_MAGIC_SIZE &&
			       symjet_may_be_recording(input->prefix, input->prefix_size);
	     input->prefix_size += count)
		SJ_TRY(input_read(input, input->prefix + input->prefix_size,
				  SYMJET_MAGIC_SIZE - input->prefix_size, &count));
	input->format = input->prefix_size == SYMJET_MAGIC_SIZE &&
					symjet_may_be_recording(input->prefix, SYMJET_MAGIC_SIZE)
				? INPUT_PERF
				: INPUT_TEXT;
	return SYMJET_OK;
}
