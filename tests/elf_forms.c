// The forms in which a file may hold its symbols, and the digest of those.
#include "io/elf/build_symbols.h"
#include "support/harness.h"

SUITE(elf_forms);

#define T TEXT_ADDR

static const struct elf_file kinds[] = {
	{.machine = EM_X86_64},
	{.machine = EM_386, .is_32_bit = true},
	{.machine = EM_PPC, .is_32_bit = true, .is_big_endian = true},
	{.machine = EM_S390, .is_big_endian = true},
};

static uint32_t open_afresh(const struct elf_file *file)
{
	RESTART(0);
	return open_dso(put_elf("a.so", file));
}

// Frees `image`.
static const char *put_image(struct blob image)
{
	file_write("a.so", "w", image.bytes, image.size);
	free(image.bytes);
	return "a.so";
}

Test(elf_forms, compressed_tables_are_read)
{
	for (size_t i = 0; i < 2 * SJ_COUNT(kinds); i++) {
		struct elf_file file = kinds[i / 2];
		file.compression = i % 2 ? ELFCOMPRESS_ZSTD : ELFCOMPRESS_ZLIB;
		file.symbols = SYMBOLS(FUNC("packed", T + 0x101, 0x102));
		uint32_t dso = open_afresh(&file);
		EXPECT_TEXT(in_dso(dso, T + 0x202), "packed+0x101");
		EXPECT_TEXT(in_dso(dso, T + 0x203), "(no-symbol)");
	}
}

Test(elf_forms, compressed_table_of_another_size_than_stated_is_damaged)
{
	for (int i = 0; i < 4; i++) {
		struct blob image = elf_build(&(struct elf_file){
			.compression = i % 2 ? ELFCOMPRESS_ZSTD : ELFCOMPRESS_ZLIB,
			.symbols = SYMBOLS(FUNC("packed", T, 8))});
		image.bytes[TEXT_OFFSET + TEXT_SIZE + offsetof(Elf64_Chdr, ch_size)] =
			(i / 2 ? 1 : 3) * sizeof(Elf64_Sym);
		RESTART(0);
		MAP(.path = path_of(put_image(image)));
		EXPECT_TEXT(in_process(BASE), "(bad-file)");
		EXPECT_MENTION(info_of(FRAME(BASE, 0).dso).problem, i % 2 ? "zstd" : "zlib");
	}
}

Test(elf_forms, file_without_section_headers_has_its_exports_and_its_build_id)
{
	for (size_t i = 0; i < 2 * SJ_COUNT(kinds); i++) {
		struct elf_file file = kinds[i / 2];
		file.only_dynamic = i % 2 ? DT_GNU_HASH : DT_HASH;
		file.build_id = "abcdef01";
		file.dynamic_symbols =
			SYMBOLS(FUNC("first", T, 8), FUNC("imported", T + 8, 8, .section = "*UND*"),
				FUNC("absolute", T + 8, 8, .section = "*ABS*"),
				FUNC("sizeless", T + 8, 0), FUNC("last", T + 0x101, 0x102));
		uint32_t dso = open_afresh(&file);
		EXPECT_TEXT(in_dso(dso, T), "first");
		EXPECT_TEXT(in_dso(dso, T + 8), "(no-symbol)");
		EXPECT_TEXT(in_dso(dso, T + 0x202), "last+0x101");
		char hex[2 * SYMJET_BUILD_ID_MAX + 1];
		struct symjet_dso_info info = info_of(dso);
		EXPECT_TEXT(symjet_build_id_format(&info.build_id, hex), "abcdef01");
	}
}

Test(elf_forms, ppc64_descriptors_are_followed_without_section_headers)
{
	static const uint8_t data[32] = {[13] = 0x01, [14] = 0x11};
	uint32_t dso = open_afresh(&(struct elf_file){
		.machine = EM_PPC64,
		.is_big_endian = true,
		.only_dynamic = DT_HASH,
		.sections = SECTIONS(CODE(".text", T, TEXT_SIZE),
				     DATA(".opd", 0x20000, sizeof data, .data = data)),
		.dynamic_symbols = SYMBOLS(FUNC("f", 0x20008, 0x40))});
	EXPECT_TEXT(in_dso(dso, T + 0x13f), "f+0x3f");
}

Test(elf_forms, real_library_without_section_headers_has_every_export)
{
	need_tools("cc llvm-objcopy readelf");
	const char *source = "";
	for (int i = 0; i < 20; i++)
		source = format("%sint f%d(void) { return %d; }\n", source, i, i);
	put_text("a.c", source);
	for (int gnu = 0; gnu < 2; gnu++) {
		shell("cc -shared -fPIC -Wl,--hash-style=%s a.c -o whole.so && "
		      "llvm-objcopy --strip-sections whole.so a.so",
		      gnu ? "gnu" : "sysv");
		RESTART(0);
		for (int i = 0; i < 20; i++) {
			const char *name = format("f%d", i);
			EXPECT_TEXT(in_dso(open_dso("a.so"), readelf_value("whole.so", name)),
				    name);
		}
	}
}

// ---- The digest ----

static uint64_t digest_of(struct elf_file file)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	uint64_t digest;
	OK(sj_elf_open(NULL, put_elf("a.so", &file), &elf));
	OK(sj_elf_digest(elf, &digest));
	return digest;
}
#define DIGEST(...) digest_of((struct elf_file){__VA_ARGS__})

Test(elf_forms, digest_tells_a_renamed_function_from_a_copy)
{
	const struct elf_symbol *old = SYMBOLS(FUNC("old", T, 8)),
				*new = SYMBOLS(FUNC("new", T, 8));
	cr_expect_eq(DIGEST(.build_id = "aa", .symbols = old),
		     DIGEST(.build_id = "aa", .symbols = old));
	cr_expect_neq(DIGEST(.build_id = "aa", .symbols = old),
		      DIGEST(.build_id = "aa", .symbols = new));
	cr_expect_neq(DIGEST(.build_id = "aa", .dynamic_symbols = old),
		      DIGEST(.build_id = "aa", .dynamic_symbols = new));
	cr_expect_neq(DIGEST(.build_id = "aa", .only_dynamic = DT_HASH, .dynamic_symbols = old),
		      DIGEST(.build_id = "aa", .only_dynamic = DT_HASH, .dynamic_symbols = new));
}

Test(elf_forms, digest_covers_what_no_build_id_vouches_for)
{
	static const char *const names[] = {".plt", ".got", ".opd", ".eh_frame_hdr"};
	for (size_t i = 0; i < SJ_COUNT(names); i++) {
		const struct elf_section *one = SECTIONS(CODE(names[i], T, 1, .data = "1")),
					 *two = SECTIONS(CODE(names[i], T, 1, .data = "2"));
		cr_expect_neq(DIGEST(.sections = one), DIGEST(.sections = two), "%s", names[i]);
	}
}

Test(elf_forms, digest_outlasts_damage_and_leaves_nothing_to_read_again)
{
	SJ_AUTO(sj_elf_close) struct sj_elf *elf = NULL;
	SJ_AUTO_LARGE struct sj_build_symbols read = {0};
	OK(sj_elf_open(NULL,
		       PUT_ELF("a.so", .symbols = SYMBOLS(FUNC("f", T, 8)),
			       .compression = ELFCOMPRESS_ZSTD,
			       .sections = SECTIONS(
				       CODE(".text", T, 8),
				       {".gnu_debugdata", .size = 1 << 20, .is_hollow = true})),
		       &elf));
	OK(sj_elf_digest(elf, &(uint64_t){0}));
	size_t bytes_read = elf->bytes_read;
	cr_assert(!truncate("a.so", 0));
	OK(sj_elf_build_symbols(elf, NULL, ".text", &read));
	cr_expect(read.symbols.count == 1 && elf->bytes_read == bytes_read);
	EXPECT_MENTION(read.problem, "cut short");
}
