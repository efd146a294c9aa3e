#include <lzma.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "fuzz/elf_files.h"
#include "fuzz/seeds.h"
#include "io/file.h"
#include "support/require.h"

// Small, and close to the headers, so that most bytes of a seed matter.
#define TEXT CODE(".text", TEXT_ADDR, 0x40)
#define GOT_ADDR 0x110c0
#define PLT_ADDR 0x11040

enum packing {
	GZIP,
	XZ,
	ZSTD
};

// Frees `plain`.
static struct blob packed(struct blob plain, enum packing packing)
{
	struct blob out = {0};
	blob_append(&out, NULL, 2 * plain.size);
	size_t room = out.size;
	if (packing == GZIP) {
		z_stream stream = {.next_in = plain.bytes,
				   .avail_in = (uInt)plain.size,
				   .next_out = out.bytes,
				   .avail_out = (uInt)room};
		REQUIRE(!deflateInit2(&stream, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, 0));
		REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
		out.size = stream.total_out;
		deflateEnd(&stream);
	} else if (packing == XZ) {
		out.size = 0;
		REQUIRE(!lzma_easy_buffer_encode(0, LZMA_CHECK_NONE, NULL, plain.bytes, plain.size,
						 out.bytes, &out.size, room));
	} else {
		out.size = ZSTD_compress(out.bytes, room, plain.bytes, plain.size, 1);
	}
	free(plain.bytes);
	return out;
}

// A compressed file is read from memory, by other code than a plain one.
static void seed_both_ways(const char *name, struct blob image)
{
	char other[SJ_PATH_MAX];
	struct blob copy = {0};
	blob_append(&copy, image.bytes, image.size);
	copy.bytes[COMPRESS_AT] = 1;
	seed("elf", name, image);
	seed("elf", sj_path(other, "%s-in-memory", name), copy);
}

static struct blob library(struct elf_file file)
{
	file.sections = SECTIONS(TEXT, DATA(".data", TEXT_ADDR + 0x40, 0x10));
	file.symbols = SYMBOLS(SOURCE_FILE("a.c"), FUNC("outer", TEXT_ADDR, 0x30),
			       FUNC("_ZN1a1bEv", TEXT_ADDR + 8, 8),
			       FUNC("alias@@V1", TEXT_ADDR, 0x30, .is_weak = true),
			       LABEL("$x", TEXT_ADDR + 0x20, 0), LABEL("tail", TEXT_ADDR + 0x31, 0),
			       OBJECT("data", TEXT_ADDR + 0x40, 8, .is_local = true));
	file.dynamic_symbols = SYMBOLS(FUNC("_RNvCs1_1a1b", TEXT_ADDR + 0x10, 8));
	file.build_id = "0123456789abcdef";
	return elf_build(&file);
}

#define LIBRARY(...) library((struct elf_file){__VA_ARGS__})

// The first GOT entry is an import's, and the second an IFUNC's.
static struct blob with_plt(uint16_t machine, const void *stubs, size_t size)
{
	bool narrow = machine == EM_386;
	size_t word = narrow ? 4 : 8;
	struct blob table = {0};
	for (uint64_t entry = 0; entry < 2; entry++) {
		uint64_t irelative = narrow                 ? R_386_IRELATIVE
				     : machine == EM_X86_64 ? R_X86_64_IRELATIVE
							    : R_AARCH64_IRELATIVE;
		blob_number(&table, GOT_ADDR + 8 * entry, word);
		uint64_t import = (uint64_t)1 << (narrow ? 8 : 32) |
				  (machine == EM_AARCH64 ? R_AARCH64_JUMP_SLOT : R_386_JMP_SLOT);
		blob_number(&table, entry ? irelative : import, word);
		if (!narrow)
			blob_number(&table, TEXT_ADDR, word);
	}
	struct blob image = elf_build(&(struct elf_file){
		.is_32_bit = narrow,
		.machine = machine,
		.sections =
			SECTIONS(TEXT, CODE(".plt", PLT_ADDR, size, .data = stubs),
				 DATA(".got.plt", GOT_ADDR, 16),
				 DATA(narrow ? ".rel.plt" : ".rela.plt", GOT_ADDR + 16, table.size,
				      .type = narrow ? SHT_REL : SHT_RELA, .data = table.bytes)),
		.dynamic_symbols = SYMBOLS(FUNC("_Z6importv", 0, 0, .section = "*UND*"),
					   SYMBOL(STT_GNU_IFUNC, "chosen", TEXT_ADDR, 8)),
	});
	free(table.bytes);
	return image;
}

static void write_plts(void)
{
	static const char x86_64[] = "\xff\x25\x7a\0\0\0\x66\x90"
				     "\xf2\xff\x25\x79\0\0\0\x90"
				     "\xf3\x0f\x1e\xfa\x68\0\0\0\0\xf2\xe9\0\0\0\0\x90"
				     "\x41\xbb\0\0\0\0\xff\x25\x54\0\0\0\xcc\xcc\xcc\xcc",
			  x86_32[] = "\x51\x8d\x8b\4\0\0\0\xcc"
				     "\xff\xa3\0\0\0\0\x66\x90"
				     "\xff\x25\xc8\x10\x01\0\x66\x90"
				     "\xf3\x0f\x1e\xfb\x68\x08\0\0\0\xe9\0\0\0\0\x66\x90";
	static const uint32_t instructions[] = {0xd503245f, 0x90000010, 0xf9406211, 0x91030210,
						0xd61f0220, 0xd503201f, 0x90000010, 0xf9406611,
						0x91032210, 0xd503219f, 0xd61f0220};
	struct blob aarch64 = {0};
	for (size_t i = 0; i < SJ_COUNT(instructions); i++)
		blob_number(&aarch64, instructions[i], 4);
	seed_both_ways("plt-x86-64", with_plt(EM_X86_64, x86_64, sizeof x86_64));
	seed_both_ways("plt-i386", with_plt(EM_386, x86_32, sizeof x86_32));
	seed_both_ways("plt-aarch64", with_plt(EM_AARCH64, aarch64.bytes, aarch64.size));
	free(aarch64.bytes);
}

static struct blob with_descriptors(void)
{
	return elf_build(&(struct elf_file){
		.is_big_endian = true,
		.machine = EM_PPC64,
		.sections =
			SECTIONS(TEXT, DATA(".opd", 0x11040, 8, .data = "\0\0\0\0\0\x01\x10\0")),
		.symbols = SYMBOLS(FUNC("described", 0x11040, 0x20)),
	});
}

static struct blob with_debuglink(void)
{
	struct blob debug = debug_file_build();
	uint32_t crc = (uint32_t)crc32_z(0, debug.bytes, debug.size);
	free(debug.bytes);
	return elf_build(&(struct elf_file){
		.sections = SECTIONS(TEXT), .debuglink = DEBUG_FILE, .debuglink_crc = crc});
}

static struct blob with_debugdata(void)
{
	struct blob inner = packed(debug_file_build(), XZ);
	struct blob image =
		elf_build(&(struct elf_file){.sections = SECTIONS(TEXT, {.name = ".gnu_debugdata",
									 .size = inner.size,
									 .data = inner.bytes})});
	free(inner.bytes);
	return image;
}

// A table without source files is checked against the starts in .eh_frame_hdr.
static struct blob with_unwind_table(void)
{
	static const char header[] = "\1\x1b\3\x3b\0\0\0\0\2\0\0\0"
				     "\xc0\xff\xff\xff\0\0\0\0\xe0\xff\xff\xff\0\0\0";
	return elf_build(&(struct elf_file){
		.sections = SECTIONS(TEXT, DATA(".eh_frame_hdr", TEXT_ADDR + 0x40, sizeof header,
						.data = header)),
		.symbols = SYMBOLS(FUNC("sized", TEXT_ADDR, 8), LABEL("bare", TEXT_ADDR + 0x20, 0)),
	});
}

static void write_names(void)
{
	static const char *const names[] = {
		"_ZNSt6vectorIN1a1bIiLm3EEESaIS2_EE9push_backERKS2_@plt",
		"_ZZN1a1fIJicEEEvDpT_ENKUlRT_E_clIiEEDaS4_.cold",
		"_ZN1aIXadL_Z1fvEEPFviEA3_M1bKiDTplfp_Li1EEEcvT_B5cxx11Ev",
		"_ZThn8_N12_GLOBAL__N_11aD1Ev",
		"_ZN4core3ptr13drop$LT$a$GT$17h0123456789abcdefE",
		"_RINvNtCs1_4core3mem4swapRL_eTjAhj3_EFG_UKCaEuDNtB2_1TEL_EB4_",
		"_RNCNvXs_NtCs1_1a1bINtB6_1SKb1_Kc61_ENtB6_1T1f0",
		"_RNvCs1_1au8gdel_5qa",
	};
	for (size_t i = 0; i < SJ_COUNT(names); i++) {
		char name[SJ_PATH_MAX];
		seed_text("elf", sj_path(name, "name-%zu", i), names[i]);
	}
}

void write_elf_seeds(void)
{
	seed_both_ways("library", LIBRARY(0));
	seed_both_ways("arm", LIBRARY(.is_32_bit = true, .machine = EM_ARM));
	seed_both_ways("big-endian", LIBRARY(.is_32_bit = true, .is_big_endian = true));
	seed_both_ways("debug", LIBRARY(.is_debug = true, .machine = EM_RISCV));
	seed_both_ways("descriptors", with_descriptors());
	seed_both_ways("zlib-symbols", LIBRARY(.compression = ELFCOMPRESS_ZLIB));
	seed_both_ways("zstd-symbols", LIBRARY(.compression = ELFCOMPRESS_ZSTD, .is_32_bit = true));
	seed_both_ways("versions", LIBRARY(.defined_versions = VERSIONS("lib.so", "V1"),
					   .needed_versions = VERSIONS("A_1", "A_2")));
	seed_both_ways("only-hash", LIBRARY(.only_dynamic = DT_HASH, .is_32_bit = true));
	seed_both_ways("only-gnu-hash", LIBRARY(.only_dynamic = DT_GNU_HASH, .machine = EM_PPC64,
						.is_big_endian = true));
	seed("elf", "unwind-table", with_unwind_table());
	seed("elf", "debuglink", with_debuglink());
	seed("elf", "debugdata", with_debugdata());
	seed("elf", "vmlinux", vmlinux_build());
	seed("elf", "module", module_build());
	seed("elf", "module.gz", packed(module_build(), GZIP));
	seed("elf", "module.xz", packed(module_build(), XZ));
	seed("elf", "module.zst", packed(module_build(), ZSTD));
	write_plts();
	write_names();
}
