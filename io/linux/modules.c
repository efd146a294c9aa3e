#include "io/linux/modules.h"

#include "base/limits.h"
#include "io/file.h"
#include "io/reader.h"

void sj_modules_deinit(struct sj_modules *modules)
{
	free(modules->list.at);
	sj_arena_deinit(&modules->strings);
	*modules = (struct sj_modules){0};
}

static bool drop_extension(struct sj_text *name)
{
	return sj_text_drop(name, ".ko") || sj_text_drop(name, ".ko.gz") ||
	       sj_text_drop(name, ".ko.xz") || sj_text_drop(name, ".ko.zst");
}

bool sj_is_module_file(const char *path)
{
	struct sj_text name = sj_text_of(path);
	return drop_extension(&name);
}

const char *sj_module_name(struct sj_text name, char out[SJ_MODULE_NAME_MAX])
{
	sj_text_take(&name, "[");
	sj_text_drop(&name, "]");
	drop_extension(&name);
	char *at = out;
	*at++ = '[';
	for (; name.at < name.end && at < out + SJ_MODULE_NAME_MAX - 2; name.at++)
		*at++ = *name.at == '-' ? (char)'_' : *name.at;
	memcpy(at, "]", 2);
	return out;
}

static const char *keep(struct sj_modules *modules, const char *string)
{
	return sj_arena_copy(&modules->strings, string, strlen(string));
}

static enum symjet_result add(struct sj_modules *modules, struct sj_text name,
			      struct sj_module module)
{
	char buffer[SJ_MODULE_NAME_MAX];
	if (modules->list.count == SJ_MAX_MAPS)
		return sj_fail(SYMJET_TOO_LARGE, "more than %zu module sections", SJ_MAX_MAPS);
	SJ_TRY_ALLOC(module.section &&
		     (module.name = keep(modules, sj_module_name(name, buffer))) &&
		     sj_vec_push(&modules->list, module));
	return SYMJET_OK;
}

enum symjet_result sj_modules_add(struct sj_modules *modules, const char *name, uint64_t start,
				  uint64_t size, const struct symjet_build_id *id)
{
	struct sj_module module = {.source = SJ_MODULE_RECORDED,
				   .start = start,
				   .size = size,
				   .section = ".text",
				   .build_id = *id};
	SJ_TRY_ALLOC(*name != '/' || (module.path = keep(modules, name)));
	return add(modules, sj_text_of(sj_base_name(name)), module);
}

static enum symjet_result hidden(void)
{
	return sj_fail(SYMJET_INVALID,
		       "the address is zero: kptr_restrict hides it; read it as root");
}

// NAME SIZE REFERENCES USERS STATE ADDRESS [TAINTS]
static enum symjet_result parse_module(void *modules, struct sj_text line)
{
	struct sj_module module = {.source = SJ_MODULE_LISTED, .section = ".text"};
	struct sj_text name = sj_text_word(&line);
	if (!sj_text_decimal(&line, &module.size) || !sj_text_blanks(&line))
		return SYMJET_BAD_DATA;
	for (int i = 0; i < 3; i++)
		sj_text_word(&line);
	if (!sj_text_hex(&line, &module.start) || (line.at < line.end && !sj_text_blanks(&line)))
		return SYMJET_BAD_DATA;
	return module.start ? add(modules, name, module) : hidden();
}

// .../NAME/sections/SECTION:ADDRESS
static enum symjet_result parse_section(void *context, struct sj_text line)
{
	struct sj_modules *modules = context;
	struct sj_module module = {.source = SJ_MODULE_SECTION};
	const char *middle =
		memmem(line.at, sj_text_length(line), "/sections/", strlen("/sections/"));
	const char *colon = memrchr(line.at, ':', sj_text_length(line));
	if (!middle || !colon || colon < middle)
		return SYMJET_BAD_DATA;
	const char *slash = memrchr(line.at, '/', (size_t)(middle - line.at));
	struct sj_text name = {slash ? slash + 1 : line.at, middle},
		       section = {middle + strlen("/sections/"), colon},
		       addr = {colon + 1, line.end};
	sj_text_blanks(&addr);
	if (!sj_text_hex(&addr, &module.start) || addr.at < addr.end)
		return SYMJET_BAD_DATA;
	if (!module.start)
		return hidden();
	while (sj_text_take(&section, "/"))
		continue;
	// The kernel still lists these after it has freed them for other modules to use.
	struct sj_text freed = section;
	if (sj_text_take(&freed, ".init") || sj_text_take(&freed, ".symtab") ||
	    sj_text_take(&freed, ".strtab"))
		return SYMJET_OK;
	module.section = sj_arena_copy(&modules->strings, section.at, sj_text_length(section));
	return add(modules, name, module);
}

enum symjet_result sj_modules_read(const char *path, struct sj_modules *modules)
{
	return sj_read_rows(NULL, path,
			    "NAME SIZE REFERENCES USERS STATE ADDRESS, as in /proc/modules",
			    parse_module, modules);
}

enum symjet_result sj_module_sections_read(const char *path, struct sj_modules *modules)
{
	return sj_read_rows(NULL, path, "/sys/module/NAME/sections/SECTION:ADDRESS", parse_section,
			    modules);
}
