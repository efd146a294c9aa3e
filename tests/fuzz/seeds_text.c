#include <string.h>

#include "fuzz/seeds.h"
#include "io/file.h"

// The target chooses what to do by the input's size, modulo 4.
static void seed_kallsyms(const char *name, const char *text)
{
	for (size_t extra = 0; extra < 4; extra++) {
		char numbered[SJ_PATH_MAX];
		struct blob blob = {0};
		blob_append(&blob, text, strlen(text));
		blob_append(&blob, "\n\n\n", extra);
		seed("kallsyms", sj_path(numbered, "%s-%zu", name, extra), blob);
	}
}

static void write_kallsyms(void)
{
	seed_kallsyms("slid", "0000000000000000 A fixed_percpu_data\n"
			      "ffffffff9a000000 T _text\n"
			      "ffffffff9a000000 T _stext\n"
			      "ffffffff9a000100 T schedule\n"
			      "ffffffff9a000200 t show\n"
			      "ffffffff9a000240 t show\n"
			      "ffffffff9a000300 W idle\n"
			      "ffffffff9a000400 T _etext\n"
			      "ffffffff9a000400 D jiffies\n"
			      "ffffffff9a000500 T start_kernel\n"
			      "ffffffffc0001000 t xfs_read\t[xfs]\n"
			      "ffffffffc0003000 d xfs_table\t[xfs]\n"
			      "ffffffffc0002000 t _RNvCs1_4core3fmt\t[rust]\n"
			      "ffffffffc0004000 t bpf_prog_6deef7357e7b4530\t[bpf]\n");
	seed_kallsyms("other-build", "ffffffff81000000 T _text\r\n"
				     "ffffffff81000110 T schedule\r\n"
				     "ffffffff81000300 T renamed\r\n"
				     "                 U undefined\r\n");
	seed_kallsyms("32-bit", "Address Type Name\nc1000000 T _stext\nc1000040 t $a\n");
	seed_kallsyms("hidden", "0000000000000000 T _text\n0000000000000000 T schedule\n");
}

static void write_maps(void)
{
	seed_text("maps", "process",
		  "55d000000000-55d000001000 r--p 00000000 fd:01 12 /bin/a b\\012c\n"
		  "55d000001000-55d000002000 r-xp 00001000 fd:01 12 /bin/a b\\012c\n"
		  "55d000003000-55d000004000 rw-p 00000000 00:00 0 [heap]\n"
		  "7f0000000000-7f0000001000 rwxp 00000000 00:00 0\n"
		  "7f0000001000-7f0000002000 r-xp 00000000 fd:01 13 /../lib.so (deleted)\n"
		  "7f0000002000-7f0000003000 r-xs 00000000 00:01 14 /memfd:code (deleted)\n"
		  "7f0000003000-7f0000004000 r-xp 00000000 fd:01 15 /tmp/jit-7.dump\n"
		  "7ffd00000000-7ffd00002000 r-xp 00000000 00:00 0 [vdso]\n"
		  "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0 [vsyscall]\n");
	seed_text("maps", "endings",
		  "1000-2000 r-xp 00000000 fd:01 12 /a\rb \r\n"
		  "2000-3000 r-xp 00000000 00:00 0 \r\n"
		  "3000-4000 rw-p 00000000 00:00 0 [heap] ");
	seed_text("maps", "smaps",
		  "08048000-08049000 r-xp 00000000 03:00 8312 /a.out\n"
		  "Size: 4 kB\nVmFlags: rd ex\n"
		  "f7f00000-f7f02000 r-xp 00000000 00:00 0 [vdso]\n");
}

// A form feed parts the two files.
static void write_modules(void)
{
	seed_text("modules", "both",
		  "xfs 8192 1 - Live 0xffffffffc0001000\n"
		  "snd-hda 4096 2 a,b, Loading 0xffffffffc0010000 (OE)\n\f"
		  "/sys/module/xfs/sections/.text:0xffffffffc0001000\n"
		  "/sys/module/xfs/sections/.text.unlikely:0xffffffffc0001100\n"
		  "/sys/module/xfs/sections/.init.text:0xffffffffc0020000\n"
		  "snd_hda/sections//.data: ffffffffc0011000\n");
	seed_text("modules", "list", "xfs 8192 1 - Live 0xffffffffc0001000\n");
	seed_text("modules", "hidden", "xfs 8192 1 - Live 0x0000000000000000\n");
}

static void write_perf_maps(void)
{
	seed_text("perf_map", "code",
		  "1000 100 LazyCompile:*main a.js:1\n0x1100 0x80 _ZN1a1bEv\n"
		  "1040 20 inner\nits second line\n1000 200 again\r\n2000 0 empty\n"
		  "ffffffffffffff00 200 top\n3000 10 unfinished");
}

static void write_addresses(void)
{
	seed_text("address_text", "rows",
		  "\xef\xbb\xbf\"addr\",\"pid\"\r\n0x401000\n12 7f0000001000 # note\n"
		  "-1|-2130706432\n7,\n- -\nabcdef0123456789;0x10\n");
	seed_text("address_text", "table",
		  "sep=;\nSamples\ncount;\"IP (hex)\";pid\n--;--\n7;[<ff_00>];42.0\n");
	seed_text("address_text", "frames",
		  "# addr pid\n#1 0x10 in f () at a.c:3\n #2 0x20 (/a+0x10) (BuildId: aa11)\n"
		  "./a(f+0x1) [0x21]\n/a[0x21]\n00000000`00000010: 55 push\n");
	seed_text("address_text", "name",
		  "a\tb\\c;<d>&'\"\x1b[0m\x7f\xc2\x9b\xc3\xa9\xe2\x80\xa8\xef\xbf\xbf"
		  "\xed\xa0\x80\xf0\x9f\x98\x80\xf4\x90\x80\x80\xc0\x80\xe2\x82");
}

void write_text_seeds(void)
{
	write_kallsyms();
	write_maps();
	write_modules();
	write_perf_maps();
	write_addresses();
}
