#include "bench/peers/gsym.h"

#include <cstdio>
#include <err.h>
#include <llvm/DebugInfo/GSYM/GsymReader.h>

struct gsym {
	llvm::gsym::GsymReader reader;
};

gsym *gsym_open(const char *path)
{
	auto reader = llvm::gsym::GsymReader::openFile(path);
	if (!reader)
		errx(1, "%s: %s", path, llvm::toString(reader.takeError()).c_str());
	return new gsym{std::move(*reader)};
}

void gsym_close(gsym *gsym)
{
	delete gsym;
}

size_t gsym_resolve(gsym *gsym, const uint64_t *addrs, size_t count)
{
	size_t levels = 0;
	for (size_t i = 0; i < count; i++) {
		auto result = gsym->reader.lookup(addrs[i]);
		if (result)
			levels += result->Locations.size();
		else
			llvm::consumeError(result.takeError());
	}
	return levels;
}

size_t gsym_chain(gsym *gsym, uint64_t addr, gsym_level *levels, size_t capacity)
{
	auto result = gsym->reader.lookup(addr);
	if (!result) {
		llvm::consumeError(result.takeError());
		return 0;
	}
	size_t depth = std::min(result->Locations.size(), capacity);
	for (uint32_t i = 0; i < depth; i++) {
		const auto &location = result->Locations[i];
		snprintf(levels[i].function, sizeof levels[i].function, "%s",
			 location.Name.str().c_str());
		snprintf(levels[i].file, sizeof levels[i].file, "%s",
			 result->getSourceFile(i).c_str());
		levels[i].line = location.Line;
	}
	return depth;
}
