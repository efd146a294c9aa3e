#include "fuzz/elf_files.h"

struct blob vmlinux_build(void)
{
	return elf_build(&(struct elf_file){
		.type = ET_EXEC,
		.sections = SECTIONS(CODE(".text", KERNEL_TEXT, 0x400),
				     DATA(".data", KERNEL_TEXT + 0x400, 0x100),
				     CODE(".init.text", KERNEL_TEXT + 0x500, 0x100)),
		.symbols = SYMBOLS(LABEL("_text", KERNEL_TEXT, 0), LABEL("_stext", KERNEL_TEXT, 0),
				   FUNC("schedule", KERNEL_TEXT + 0x100, 0x80),
				   FUNC("show", KERNEL_TEXT + 0x200, 0x20, .is_local = true),
				   FUNC("show", KERNEL_TEXT + 0x240, 0x20, .is_local = true),
				   FUNC("idle", KERNEL_TEXT + 0x300, 0x40, .is_weak = true),
				   OBJECT("jiffies", KERNEL_TEXT + 0x400, 8),
				   FUNC("start_kernel", KERNEL_TEXT + 0x500, 0x100)),
	});
}

struct blob module_build(void)
{
	return elf_build(&(struct elf_file){
		.type = ET_REL,
		.sections = SECTIONS(CODE(".text", 0, 0x100, .offset = 0x1000),
				     CODE(".text.unlikely", 0, 0x40, .offset = 0x1100),
				     DATA(".gnu.linkonce.this_module", 0, 8, .offset = 0x1140)),
		.symbols = SYMBOLS(FUNC("xfs_read", 0, 0x80, .section = ".text"),
				   LABEL("xfs_write", 0x80, 0, .section = ".text"),
				   FUNC("xfs_read.cold", 0, 0x40, .section = ".text.unlikely")),
	});
}

struct blob debug_file_build(void)
{
	return elf_build(&(struct elf_file){
		.is_debug = true,
		.symbols = SYMBOLS(FUNC("hidden", TEXT_ADDR, 0x20, .is_local = true)),
	});
}
