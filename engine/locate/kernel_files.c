#include "engine/locate/kernel_files.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "io/elf/marks.h"
#include "io/file.h"
#include "io/stored/head.h"

enum symjet_result sj_vmlinux_read(struct sj_elf **elf, struct sj_vmlinux *vmlinux)
{
	struct sj_elf *file = vmlinux->elf = SJ_TAKE(*elf);
	SJ_TRY(sj_elf_symbols(file, file, ".text", &vmlinux->symbols));
	SJ_TRY(sj_file_unchanged(file->fd, file->name, file->stamp));
	return vmlinux->symbols.count
		       ? SYMJET_OK
		       : sj_fail(SYMJET_BAD_DATA, "%s: holds no symbols", file->name);
}

void sj_vmlinux_deinit(struct sj_vmlinux *vmlinux)
{
	sj_elf_close(&vmlinux->elf);
	sj_large_free(vmlinux->symbols.at);
	*vmlinux = (struct sj_vmlinux){0};
}

enum symjet_result sj_kernel_files_read(const struct symjet_kernel *given,
					struct sj_kernel_files *files)
{
	files->are_given = given->kallsyms || given->vmlinux;
	files->are_running_modules = given->modules && !strcmp(given->modules, "/proc/modules");
	files->has_slide = given->has_slide;
	files->slide = given->slide;
	if (given->kallsyms)
		SJ_TRY(sj_kallsyms_read(NULL, given->kallsyms, &files->kallsyms));
	if (given->vmlinux) {
		struct sj_elf *elf;
		SJ_TRY(sj_elf_open(NULL, given->vmlinux, &elf));
		SJ_TRY(sj_vmlinux_read(&elf, &files->vmlinux));
	}
	if (given->modules)
		SJ_TRY(sj_modules_read(given->modules, &files->modules));
	return given->module_sections
		       ? sj_module_sections_read(given->module_sections, &files->modules)
		       : SYMJET_OK;
}

void sj_kernel_files_deinit(struct sj_kernel_files *files)
{
	sj_kallsyms_deinit(&files->kallsyms);
	sj_vmlinux_deinit(&files->vmlinux);
	sj_modules_deinit(&files->modules);
	*files = (struct sj_kernel_files){0};
}

// Reads at most `size` of the bytes at an address: none if the file does not hold them.
static enum symjet_result read_bytes(struct sj_elf *elf, uint64_t addr, char *bytes, size_t size)
{
	SJ_AUTO_FREE sj_segments segments = {0};
	bool has_offsets;
	SJ_TRY(sj_elf_segments(elf, ".text", &segments, &has_offsets));
	SJ_EACH (segment, &segments) {
		uint64_t into = addr - segment->objdump_addr, offset = segment->file_offset + into;
		if (!has_offsets || into >= segment->file_size)
			continue;
		size = SJ_MIN(size, segment->file_size - into);
		if (!elf->image.count)
			return sj_read_at(elf->fd, elf->name, offset, bytes, size);
		if (offset < elf->image.count)
			memcpy(bytes, elf->image.at + offset,
			       SJ_MIN(size, elf->image.count - offset));
	}
	return SYMJET_OK;
}

bool sj_kernel_files_are_running(const struct sj_kernel_files *files)
{
	return files->kallsyms.path && !strcmp(files->kallsyms.path, SJ_RUNNING_KALLSYMS);
}

enum symjet_result sj_kernel_files_release(const struct sj_kernel_files *files,
					   char release[SJ_RELEASE_MAX])
{
	struct sj_elf *elf = files->vmlinux.elf;
	if (elf && elf->stored) {
		snprintf(release, SJ_RELEASE_MAX, "%s", elf->stored->head.release);
		return SYMJET_OK;
	}
	char banner[SJ_RELEASE_MAX] = "";
	uint64_t addr = elf ? sj_kernel_symbol(&files->vmlinux.symbols, "linux_banner") : 0;
	enum symjet_result result =
		addr ? read_bytes(elf, addr, banner, sizeof banner - 1) : SYMJET_OK;
	struct sj_text text = sj_text_of(banner), word = sj_text_of("");
	struct utsname host;
	if (sj_text_take(&text, "Linux version "))
		word = sj_text_word(&text);
	else if ((files->are_running_modules || sj_kernel_files_are_running(files)) &&
		 !uname(&host))
		word = sj_text_of(host.release);
	snprintf(release, SJ_RELEASE_MAX, "%.*s", (int)sj_text_length(word), word.at);
	return sj_is_passing(result) ? result : SYMJET_OK;
}

const char *const sj_kernel_marks[SJ_KERNEL_MARKS] = {
	[SJ_END_OF_TEXT] = "_etext",
	[SJ_END_OF_DATA] = "_edata",
	[SJ_END_OF_INIT_TEXT] = "_einittext",
	[SJ_END_OF_ALL] = "_end",
	"_text",
	"_stext",
};

void sj_kallsyms_ends(const struct sj_kallsyms *kallsyms, uint64_t ends[SJ_KERNEL_ENDS])
{
	for (size_t i = 0; i < SJ_KERNEL_ENDS; i++)
		ends[i] = sj_kernel_symbol(&kallsyms->symbols, sj_kernel_marks[i]);
}

enum symjet_result sj_vmlinux_ends(const struct sj_vmlinux *vmlinux, uint64_t ends[SJ_KERNEL_ENDS])
{
	return sj_elf_marks(vmlinux->elf, sj_kernel_marks, SJ_KERNEL_ENDS, ends);
}
