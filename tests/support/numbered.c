#include "support/numbered.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "support/files.h"
#include "support/require.h"

const char *numbered_name(unsigned library, unsigned function, bool demangled,
			  char name[NUMBERED_NAME_MAX])
{
	char plain[64];
	int length = snprintf(plain, sizeof plain, "generated_library_%u_function_%u", library,
			      function);
	if (demangled || function % 8)
		return strcpy(name, plain);
	snprintf(name, NUMBERED_NAME_MAX, "_Z%d%sv", length, plain);
	return name;
}

struct symjet_build_id numbered_build_id(unsigned library)
{
	struct symjet_build_id id = {.length = 8, .bytes = {[7] = 1}};
	for (size_t i = 0; i < 4; i++)
		id.bytes[i] = (uint8_t)(library >> 8 * i);
	return id;
}

const char *numbered_path(unsigned library, char path[NUMBERED_NAME_MAX])
{
	snprintf(path, NUMBERED_NAME_MAX, "/lib/%u.so", library);
	return path;
}

void numbered_write(const char *root, unsigned library, unsigned functions, bool stripped)
{
	char(*names)[NUMBERED_NAME_MAX] = calloc(functions, sizeof *names);
	struct elf_symbol *symbols = calloc(functions + 1, sizeof *symbols);
	REQUIRE(names && symbols);
	uint64_t size = numbered_size(library);
	for (unsigned i = 0; i < functions; i++)
		symbols[i] = (struct elf_symbol)FUNC(numbered_name(library, i, false, names[i]),
						     TEXT_ADDR + i * size, size);
	char hex[2 * SYMJET_BUILD_ID_MAX + 1], path[NUMBERED_NAME_MAX], whole[PATH_MAX];
	struct symjet_build_id id = numbered_build_id(library);
	snprintf(whole, sizeof whole, "%s%s", root, numbered_path(library, path));
	elf_write(whole, &(struct elf_file){
				 .sections = SECTIONS(CODE(".text", TEXT_ADDR, functions * size)),
				 .symbols = stripped ? NULL : symbols,
				 .dynamic_symbols = stripped ? symbols : NULL,
				 .build_id = symjet_build_id_format(&id, hex),
			 });
	free(symbols);
	free(names);
}

const char *numbered_jit_name(uint32_t pid, unsigned function, char name[NUMBERED_NAME_MAX])
{
	snprintf(name, NUMBERED_NAME_MAX, "compiled %u of %u", function, pid);
	return name;
}

static const char *jit_path(const char *root, uint32_t pid, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/tmp/perf-%u.map", root, pid);
	return path;
}

uint32_t numbered_jit_pid(const char *name)
{
	const char *at = strrchr(name, ' ');
	return at ? (uint32_t)strtoul(at, NULL, 10) : 0;
}

void numbered_jit_append(const char *root, uint32_t pid, unsigned first, unsigned count)
{
	struct blob text = {0};
	char path[PATH_MAX], name[NUMBERED_NAME_MAX], line[2 * NUMBERED_NAME_MAX];
	for (unsigned i = first; i < first + count; i++)
		blob_append(&text, line,
			    (size_t)snprintf(line, sizeof line, "%" PRIx64 " %x %s\n",
					     NUMBERED_JIT + (uint64_t)i * NUMBERED_JIT_SIZE,
					     NUMBERED_JIT_SIZE, numbered_jit_name(pid, i, name)));
	file_write(jit_path(root, pid, path), "a", text.bytes, text.size);
	free(text.bytes);
}

void numbered_jit_remove(const char *root, uint32_t pid)
{
	char path[PATH_MAX];
	REQUIRE(!unlink(jit_path(root, pid, path)));
}
