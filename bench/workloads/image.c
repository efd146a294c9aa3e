#include "bench/workloads/image.h"

#include <elf.h>
#include <string.h>

#include "bench/workloads/symbol_file.h"

static enum symjet_result find_code(struct image *image, struct sj_elf *elf)
{
	SJ_AUTO_FREE sj_segments segments = {0};
	bool has_offsets;
	SJ_TRY(sj_elf_segments(elf, ".text", &segments, &has_offsets));
	SJ_EACH (segment, &segments)
		if (segment->flags & PF_X && segment->file_size > image->code.file_size)
			image->code = *segment;
	image->is_relocatable = elf->header.type == ET_DYN;
	return SYMJET_OK;
}

static enum symjet_result find_functions(struct image *image, uint64_t low, uint64_t high)
{
	const struct sj_symbol *symbols = image->symbols.at;
	uint64_t covered = low;
	for (size_t first = 0, end = 0; first < image->symbols.count; first = end) {
		uint64_t start = symbols[first].start, size = UINT64_MAX;
		bool is_nested = start < covered, is_function = false;
		for (; end < image->symbols.count && symbols[end].start == start; end++) {
			const struct sj_symbol *alias = &symbols[end];
			if (alias->flags & SJ_SYMBOL_SIZED)
				covered = SJ_MAX(covered, start + alias->size);
			else if (image->kind != IMAGE_KALLSYMS)
				continue;
			is_function |= (alias->flags & SJ_SYMBOL_CODE) != 0;
			size = SJ_MIN(size, alias->size);
		}
		if (is_nested || !is_function || !size || start >= high)
			continue;
		uint64_t next =
			end < image->symbols.count ? SJ_MIN(symbols[end].start, high) : high;
		struct function function = {start, SJ_MIN(size, next - start), &symbols[first],
					    end - first};
		SJ_TRY_ALLOC(sj_vec_push(&image->functions, function));
	}
	return image->functions.count ? SYMJET_OK
				      : sj_fail(SYMJET_BAD_DATA, "%s: no functions", image->path);
}

static const char *copy_string(struct image *image, const char *string)
{
	return sj_arena_copy(&image->strings, string, strlen(string));
}

enum symjet_result image_read(struct image *image, enum image_kind kind, const char *path)
{
	SJ_AUTO(symbol_file_deinit) struct symbol_file file = {0};
	SJ_TRY(symbol_file_read(&file, path, kind == IMAGE_KALLSYMS));
	image->kind = kind;
	image->path = copy_string(image, path);
	image->symbol_path = copy_string(image, file.debug ? file.debug->name : path);
	SJ_TRY_ALLOC(image->path && image->symbol_path);
	if (file.elf)
		image->build_id = file.elf->header.build_id;

	image->symbols = file.symbols;
	file.symbols = (sj_symbols){0};
	SJ_EACH (symbol, &image->symbols)
		SJ_TRY_ALLOC(symbol->name =
				     sj_arena_copy(&image->strings, symbol->name, symbol->length));
	SJ_TRY_ALLOC(sj_symbols_sort(&image->symbols));

	if (kind != IMAGE_USER)
		return find_functions(image, sj_kernel_start(&image->symbols), UINT64_MAX);
	SJ_TRY(find_code(image, file.elf));
	return find_functions(image, image->code.objdump_addr,
			      image->code.objdump_addr + image->code.file_size);
}

void image_deinit(struct image *image)
{
	free(image->functions.at);
	sj_large_free(image->symbols.at);
	sj_arena_deinit(&image->strings);
}

bool function_has_name(const struct function *function, const char *name)
{
	size_t length = strcspn(name, "@");
	for (size_t i = 0; i < function->alias_count; i++) {
		const char *alias = function->aliases[i].name;
		if (strcspn(alias, "@") == length && !memcmp(alias, name, length))
			return true;
	}
	return false;
}
