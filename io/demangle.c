#include "io/demangle.h"

#if SJ_HAVE_LIBIBERTY

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/limits.h"
#include "base/text.h"
#include "io/demangle_cost.h"

// libiberty refuses a longer C++ name. Most of such a name is usually its parameters. So when those
// are not wanted, the name is cut to this length and tried.
enum {
	LONGEST_CXX = 1023
};

// Between two pieces of output, Rust's demangler may read the whole name again.
enum {
	MOST_STEPS = 1 << 27
};

enum {
	TOO_LONG = 1,
	OUT_OF_MEMORY = 2
};

struct output {
	sj_bytes *bytes;
	int cxx_options;
	bool is_rust;
	size_t pieces_left;
	int fault;
	jmp_buf stop;
};

// Back-references let a short name print without end, and the callback has no
// way to refuse. Jumping out is safe because the demanglers keep their state on
// the stack, except while Rust's prints a decoded Unicode identifier.
static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;
	if (output->bytes->count + length > SJ_MAX_DEMANGLED || !output->pieces_left--)
		output->fault = TOO_LONG;
	else if (!output->fault && !sj_bytes_append(output->bytes, text, length))
		output->fault = OUT_OF_MEMORY;
	if (output->fault && (!output->is_rust || (length <= 2 && !(*text & 0x80))))
		longjmp(output->stop, 1);
}

// Rust first: its older scheme is also valid C++, with a hash as the last name.
static bool run(const char *name, char *mangled, size_t length, struct output *output)
{
	if (setjmp(output->stop))
		return false;
	output->is_rust = true;
	if (sj_disarm_rust_binders(mangled)) {
		if (!rust_demangle_callback(mangled, 0, append, output) || output->fault)
			return false;
		memcpy(mangled, name, length);
		output->bytes->count = 0;
	}
	if (rust_demangle_callback(mangled, 0, append, output) || output->fault)
		return !output->fault;
	output->is_rust = false;
	output->bytes->count = 0;
	if (!output->cxx_options)
		mangled[SJ_MIN(length, LONGEST_CXX)] = '\0';
	else if (length > LONGEST_CXX)
		return false;
	bool is_cheap;
	if (sj_cxx_is_cheap(mangled, output->cxx_options, &is_cheap))
		output->fault = OUT_OF_MEMORY;
	return is_cheap && cplus_demangle_v3_callback(mangled, output->cxx_options, append, output);
}

static enum symjet_result demangle(const char *name, int cxx_options, sj_bytes *out)
{
	struct sj_text text = sj_text_of(name);
	bool stub = sj_text_drop(&text, "@plt");
	if (!sj_may_be_mangled(name) || sj_text_length(text) > SJ_MAX_DEMANGLED)
		return SYMJET_OK;
	SJ_AUTO_FREE char *mangled = strndup(name, sj_text_length(text));
	SJ_TRY_ALLOC(mangled);
	struct output output = {out, cxx_options, .pieces_left = MOST_STEPS / sj_text_length(text)};
	errno = 0;
	if (!run(name, mangled, sj_text_length(text), &output))
		out->count = 0;
	// Decoding a Rust Unicode identifier allocates, and only errno tells that from a bad name.
	SJ_TRY_ALLOC(output.fault != OUT_OF_MEMORY && (out->count || errno != ENOMEM));
	SJ_TRY_ALLOC(!stub || !out->count || sj_bytes_append(out, "@plt", 4));
	return SYMJET_OK;
}

enum symjet_result sj_demangle(const char *name, sj_bytes *out)
{
	return demangle(name, 0, out);
}

enum symjet_result sj_demangle_signature(const char *name, sj_bytes *out)
{
	return demangle(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, out);
}

enum symjet_result sj_demangle_whole(const char *name, sj_bytes *out)
{
	return demangle(name, DMGL_PARAMS | DMGL_ANSI, out);
}

#else

enum symjet_result sj_demangle(const char *name, sj_bytes *out)
{
	(void)name;
	(void)out;
	return SYMJET_OK;
}

enum symjet_result sj_demangle_signature(const char *name, sj_bytes *out)
{
	return sj_demangle(name, out);
}

enum symjet_result sj_demangle_whole(const char *name, sj_bytes *out)
{
	return sj_demangle(name, out);
}

#endif
