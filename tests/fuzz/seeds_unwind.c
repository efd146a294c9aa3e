#include "fuzz/seeds.h"
#include "support/cfi_writer.h"

#define SEED(name, ...) \
	seed("unwind", name, cfi_build(&(struct cfi_file){.functions = __VA_ARGS__}))

void write_unwind_seeds(void)
{
	// Two functions with a record, one whose CFA is in rbx, a PLT's expression, and the
	// outermost.
	const struct cfi_function *x86 =
		CFI_FUNCTIONS({TEXT_ADDR + 0x60, 0x60,
			       CFI("\x41\x0e\x10\x86\x02\x43\x0d\x06\x70\x0a\x0c\x07\x08\x41\x0b")},
			      {TEXT_ADDR + 0xc0, 0x40,
			       CFI("\x41\x0e\x20\x83\x02\x86\x03\x09\x0c\x01\x14\x0d\x01")},
			      {TEXT_ADDR + 0x100, 0x40, CFI("\x0c\x03\x10\x10\x06\x02\x76\x00")},
			      {TEXT_ADDR + 0x140, 0x80,
			       CFI("\x0f\x0b\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22")},
			      {TEXT_ADDR + 0x1c0, 0x20, CFI("\x07\x10")});
	// A framed function, and a signal trampoline.
	struct cfi_bytes
		text = CFI("\xf3\x0f\x1e\xfa\x55\x66\x0f\xef\xc0\xbf\1\0\0\0\x48\x8d\x44\x24\x08"
			   "\x48\x89\xe5\x90\x90\x5d\xc3\x90\x90\x90\x90\x90\x90\x90\x90\x90"
			   "\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90"
			   "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"),
		plt = CFI("\xff\x35\0\0\0\0\xff\x25\0\0\0\0\x0f\x1f\x40\0"
			  "\xff\x25\0\0\0\0\x68\0\0\0\0\xe9\0\0\0\0");
	const struct elf_symbol *symbols =
		SYMBOLS(FUNC("f", TEXT_ADDR, 0x20), FUNC("Builtins_a", TEXT_ADDR + 0x40, 0x20));
	SEED("x86-64", x86, .elf.symbols = symbols, .text = text, .plt = plt);
	SEED("signal", x86, .is_signal = true, .encoding = 0x04);
	SEED("debug-frame", x86, .is_debug_frame = true, .has_long_lengths = true, .version = 4);
	SEED("i386",
	     CFI_FUNCTIONS({TEXT_ADDR + 0x40, 0x100, CFI("\x41\x0e\x08\x85\x02\x42\x0d\x05")}),
	     {.is_32_bit = true, .machine = EM_386, .symbols = symbols},
	     CFI("\x55\x89\xe5\xc9\xc3"), plt);
	SEED("aarch64",
	     CFI_FUNCTIONS({TEXT_ADDR + 0x60, 0x100, CFI("\x44\x2d\x0e\x20\x9d\x04\x9e\x03")},
			   {TEXT_ADDR + 0x160, 0x80, CFI("\x0c\x1d\x10\x9d\x02\x9e\x01")}),
	     {.machine = EM_AARCH64, .symbols = symbols},
	     CFI("\xfd\x7b\xbf\xa9\xfd\x03\0\x91\x68\x11\x80\xd2\x01\0\0\xd4"),
	     CFI("\xf0\x7b\xbf\xa9\x20\x02\x1f\xd6"));
}
