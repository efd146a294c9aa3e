#include "io/linux/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <time.h>

#include "base/limits.h"
#include "io/elf/elf.h"
#include "io/file.h"
#include "io/linux/proc_maps.h"
#include "io/reader.h"

enum symjet_result sj_kernel_notes_id(const char *root, const char *path,
				      struct symjet_build_id *id)
{
	*id = (struct symjet_build_id){0};
	SJ_AUTO_CLOSE int fd = -1;
	struct stat status;
	enum symjet_result result = sj_open_regular(root, path, &fd, &status);
	char notes[4096];
	ssize_t size = result ? 0 : read(fd, notes, sizeof notes);
	if (size > 0)
		sj_notes_build_id(notes, (size_t)size, 4, false, id);
	return sj_is_passing(result) ? result : SYMJET_OK;
}

enum symjet_result sj_host_kernel_id(struct symjet_build_id *id)
{
	return sj_kernel_notes_id(NULL, SJ_KERNEL_NOTES, id);
}

enum symjet_result sj_host_vdso(sj_bytes *image)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes a pointer as a number.
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return sj_fail(SYMJET_NOT_FOUND, "this process has no vDSO");
	// Section headers come last.
	SJ_TRY_ALLOC(sj_bytes_append(
		image, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize));
	return SYMJET_OK;
}

enum symjet_result sj_process_vdso(uint32_t pid, uint64_t start, uint64_t length, sj_bytes *image)
{
	char path[SJ_PATH_MAX];
	SJ_AUTO_CLOSE int fd = -1;
	SJ_TRY(sj_open_in(NULL, sj_path(path, "/proc/%u/mem", pid), O_RDONLY, &fd));
	length = SJ_MIN(length, SJ_MIB);
	SJ_TRY_ALLOC(sj_vec_reserve(image, length));
	image->count = length;
	return sj_read_at(fd, path, start, image->at, length);
}

// Each of the two lines lists several numbers, and the last is the one wanted.
static enum symjet_result parse_status(void *context, struct sj_text line)
{
	struct sj_process_status *status = context;
	uint32_t *field = sj_text_take(&line, "Uid:")     ? &status->uid
			  : sj_text_take(&line, "NSpid:") ? &status->inner_pid
							  : NULL;
	for (uint64_t value; field && sj_text_blanks(&line) && sj_text_decimal(&line, &value);)
		*field = (uint32_t)value;
	return SYMJET_OK;
}

enum symjet_result sj_process_status(uint32_t pid, struct sj_process_status *status)
{
	char path[SJ_PATH_MAX];
	*status = (struct sj_process_status){.inner_pid = pid};
	return sj_read_untrimmed_rows(sj_path(path, "/proc/%u/status", pid), "text", parse_status,
				      status);
}

enum symjet_result sj_process_maps_addr(uint32_t pid, uint64_t addr)
{
	char path[SJ_PATH_MAX];
	SJ_AUTO(sj_proc_maps_deinit) struct sj_proc_maps maps = {0};
	SJ_TRY(sj_proc_maps_read(sj_path(path, "/proc/%u/maps", pid), &maps));
	SJ_EACH (mapping, &maps.mappings)
		if (mapping->start <= addr && addr < mapping->end)
			return SYMJET_OK;
	return sj_fail(SYMJET_NOT_FOUND, "process %u is gone", pid);
}

enum symjet_result sj_process_has_maps(uint32_t pid)
{
	char path[SJ_PATH_MAX], first;
	SJ_AUTO_CLOSE int fd = -1;
	SJ_TRY(sj_open_in(NULL, sj_path(path, "/proc/%u/maps", pid), O_RDONLY, &fd));
	return read(fd, &first, 1) == 1
		       ? SYMJET_OK
		       : sj_fail(SYMJET_NOT_FOUND, "process %u has exited, or is a kernel thread",
				 pid);
}

enum symjet_result sj_process_live_thread(uint32_t pid, uint32_t *tid)
{
	char path[SJ_PATH_MAX];
	enum symjet_result result = sj_process_has_maps(*tid = pid);
	if (result != SYMJET_NOT_FOUND)
		return result;
	DIR *threads = opendir(sj_path(path, "/proc/%u/task", pid));
	if (!threads)
		return sj_fail_errno(errno, path);
	for (const struct dirent *entry;
	     result == SYMJET_NOT_FOUND && (entry = readdir(threads));) {
		struct sj_text name = sj_text_of(entry->d_name);
		uint64_t number;
		if (sj_text_decimal(&name, &number))
			result = sj_process_has_maps(*tid = (uint32_t)number);
	}
	closedir(threads);
	return result;
}

enum symjet_result sj_process_start(uint32_t pid, struct sj_process_start *start)
{
	enum {
		// Fields, counted from the one after the command.
		PARENT = 1,
		FLAGS = 6,
		START = 19,
		FORKED_WITHOUT_EXEC = 0x40, // PF_FORKNOEXEC
	};
	char path[SJ_PATH_MAX], line[1024];
	SJ_AUTO_CLOSE int fd = -1;
	SJ_TRY(sj_open_in(NULL, sj_path(path, "/proc/%u/stat", pid), O_RDONLY, &fd));
	ssize_t size = read(fd, line, sizeof line);
	// The command may hold anything, and ends at the last parenthesis.
	const char *command_end = size > 0 ? memrchr(line, ')', (size_t)size) : NULL;
	if (!command_end)
		return sj_fail(SYMJET_NOT_FOUND, "process %u is gone", pid);
	struct sj_text fields = {command_end + 1, line + size};
	sj_text_blanks(&fields);
	uint64_t numbers[START + 1] = {0};
	bool is_number = false;
	for (size_t i = 0; i <= START; i++) {
		struct sj_text word = sj_text_word(&fields);
		is_number = sj_text_decimal(&word, &numbers[i]);
	}
	start->ticks = numbers[START];
	start->forked_from = numbers[FLAGS] & FORKED_WITHOUT_EXEC ? (uint32_t)numbers[PARENT] : 0;
	return is_number ? SYMJET_OK : sj_fail(SYMJET_BAD_DATA, "%s: no start time", path);
}

uint64_t sj_wall_time_of_ticks(uint64_t ticks)
{
	uint64_t boot = sj_clock_now(CLOCK_REALTIME);
	boot -= sj_clock_now(CLOCK_BOOTTIME);
	return boot + ticks * (SJ_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}
