#include "support/supply_harness.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "support/require.h"

struct told told;

const char *put_stripped(const char *name, const char *id)
{
	return PUT_ELF(name, .build_id = id,
		       .dynamic_symbols = SYMBOLS(FUNC("outer", TEXT_ADDR, 0x40)));
}

const char *put_unstripped(const char *name, const char *id)
{
	return PUT_ELF(
		name, .build_id = id,
		.symbols = SYMBOLS(FUNC("outer", TEXT_ADDR, 0x40), FUNC("other", HIDDEN, 0x40)));
}

const char *put_debug_file(const char *name, const char *id)
{
	return PUT_DWARF(name, .elf = {.build_id = id, .is_debug = true});
}

int memfd_of(const char *path)
{
	struct blob bytes = file_read(path);
	int fd = memfd_create("file", MFD_CLOEXEC);
	REQUIRE(write(fd, bytes.bytes, bytes.size) == (ssize_t)bytes.size);
	free(bytes.bytes);
	return fd;
}

int supply_as_told(void *context, const char *path, const struct symjet_build_id *id, bool debug)
{
	(void)context, (void)path, (void)id;
	told.calls[debug]++;
	if (told.files[debug])
		return memfd_of(told.files[debug]);
	return told.answers[debug] ? told.answers[debug] : SYMJET_SUPPLY_NONE;
}

void start_supplied(size_t memory_budget)
{
	RESTART(.supply = supply_as_told, .retry_ms = UINT32_MAX, .memory_budget = memory_budget);
}

enum symjet_result hand_over(const char *id, const char *path)
{
	SJ_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return symjet_cache_add_file(symjet_engine_cache(engine), build_id(id), fd);
}

void ask_again(const char *id)
{
	symjet_cache_rescan(symjet_engine_cache(engine), build_id(id));
}

enum symjet_status status_of_row(struct symjet_batch batch, uint64_t addr)
{
	struct symjet_frame frame;
	batch.size = sizeof batch;
	batch.count = 1;
	batch.addrs = &addr;
	OK(symjet_resolve(engine, &batch, &frame));
	return symjet_frame_status(&frame);
}

const char *lines_in_dso(uint32_t dso, uint64_t objdump_addr)
{
	struct symjet_batch batch = {sizeof batch, 1, &objdump_addr, SYMJET_SPACE_OBJDUMP,
				     .dso = dso};
	struct symjet_answers *answers;
	char text[CHAIN_TEXT_MAX] = "(pending)";
	OK(symjet_symbolize(engine, &batch, SYMJET_MANGLED, &answers));
	if (!answers->at->pending)
		levels_text(answers->at->levels, answers->at->depth, text);
	symjet_answers_destroy(answers);
	return format("%s", text);
}
