#include "support/lines_harness.h"

const char *put_dwarf(const char *name, struct dwarf_program program)
{
	program.units = program.units ? program.units : dwarf_sample;
	dwarf_write(name, &program);
	return path_of(name);
}

const char *chain_of(struct symjet_batch batch, uint64_t addr)
{
	char text[CHAIN_TEXT_MAX];
	if (batch.space == SYMJET_SPACE_RUNTIME && !batch.pid)
		batch.pid = PID;
	OK(chain_text(engine, batch, addr, false, text));
	return format("%s", text);
}

const char *chain_in_dso(uint32_t dso, uint64_t objdump_addr)
{
	return CHAIN_AT(objdump_addr, .space = SYMJET_SPACE_OBJDUMP, .dso = dso);
}

struct symjet_line_info line_info_of(uint32_t dso)
{
	struct symjet_line_info info = {.size = sizeof info};
	OK(symjet_dso_line_info(engine, dso, &info));
	return info;
}

void collect_dso(uint32_t dso)
{
	struct symjet_collection to = {.size = sizeof to, .directory = "out"};
	struct symjet_names *names;
	OK(symjet_names_acquire(engine, dso, &names));
	OK(symjet_collect_names(names, &to));
	symjet_names_release(names);
}
