#include <stdlib.h>
#include <string.h>

#include "fuzz/seeds.h"

#define MAPS "1000-2000 r-xp 00001000 00:00 0 /app\n3000-4000 r-xp 00000000 00:00 7 /a.so\n"
#define KERNEL 0xffffffff81000000

static void put_varint(struct blob *blob, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		blob_number(blob, (value & 0x7f) | 0x80, 1);
	blob_number(blob, value, 1);
}

static void put_bytes(struct blob *blob, unsigned field, const void *bytes, size_t size)
{
	put_varint(blob, field << 3 | 2);
	put_varint(blob, size);
	blob_append(blob, bytes, size);
}

// A message whose fields 1, 2 and so on are these numbers, and then `rest`.
static void put_message(struct blob *blob, unsigned field, const char *rest,
			const uint64_t *numbers, size_t count)
{
	struct blob message = {0};
	for (size_t i = 0; i < count; i++) {
		put_varint(&message, (i + 1) << 3);
		put_varint(&message, numbers[i]);
	}
	blob_append(&message, rest, strlen(rest));
	put_bytes(blob, field, message.bytes, message.size);
	free(message.bytes);
}

#define MESSAGE(blob, field, rest, ...) \
	put_message(blob, field, rest, (const uint64_t[]){__VA_ARGS__}, \
		    sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void write_protobuf(void)
{
	static const char *const strings[] = {"",    "/app", "aa11", "[kernel.kallsyms]_text",
					      "[m]", "main"};
	struct blob blob = {0};
	for (size_t i = 0; i < sizeof strings / sizeof *strings; i++)
		put_bytes(&blob, 6, strings[i], strlen(strings[i]));
	MESSAGE(&blob, 3, "", 1, 0x1000, 0x2000, 0x1000, 1, 2);
	MESSAGE(&blob, 3, "", 2, 0, 0, 0, 1, 0, 1);
	MESSAGE(&blob, 3, "", 3, KERNEL, KERNEL + 0x1000, 0, 3);
	MESSAGE(&blob, 3, "", 4, KERNEL + 0x9000, KERNEL + 0xa000, 0, 4);
	MESSAGE(&blob, 4, "\x28\x01", 1, 1, 0x1100);
	MESSAGE(&blob, 4, "\x22\x02\x08\x01", 2, 2, 0x11000);
	MESSAGE(&blob, 4, "", 3, 3, KERNEL + 0x100);
	MESSAGE(&blob, 4, "", 4, 4, KERNEL + 0x9000);
	MESSAGE(&blob, 5, "", 1, 5, 5);
	seed("pprof", "protobuf", blob);
}

void write_pprof_seeds(void)
{
	static const uint32_t words[] = {0, 3, 0, 100, 0, 2, 3, 0x1001, 0x1101, 0x3001, 0, 1, 0};
	struct blob cpu = {0};
	for (size_t i = 0; i < sizeof words / sizeof *words; i++)
		blob_number(&cpu, words[i], sizeof *words);
	blob_append(&cpu, MAPS, strlen(MAPS));
	seed("pprof", "cpu", cpu);
	seed_text("pprof", "heap",
		  "heap profile: 1: 8 [2: 16] @ heap_v2/512\n1: 8 [2: 16] @ 0x1001 0x1101\n"
		  "MAPPED_LIBRARIES:\n" MAPS);
	write_protobuf();
}
