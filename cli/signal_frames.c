#include "cli/signal_frames.h"

#include "cli/text/frames.h"

struct sj_text last_line_of(struct sj_text text)
{
	while (text.at < text.end) {
		const char *newline = memrchr(text.at, '\n', sj_text_length(text));
		struct sj_text line = {newline ? newline + 1 : text.at, text.end};
		text.end = newline ? newline : text.at;
		sj_text_trim(&line);
		struct sj_text rest = line;
		if (line.at < line.end && !sj_text_take(&rest, "No locals.") &&
		    !sj_text_take(&rest, "No symbol table info"))
			return line;
	}
	return text;
}

// On x86-64, glibc prints the signal trampoline like any other place in libc, so only the code at
// the address identifies it.
static enum symjet_result is_trampoline(struct named_files *files, struct sj_text text, bool *is)
{
	struct address_line frame;
	enum symjet_caller_kind kind = SYMJET_CALLER_RETURN;
	uint32_t dso = 0;
	if (text.at < text.end && read_glibc_frame(text, &frame))
		SJ_TRY(named_files_place(files, &frame, &dso));
	if (dso && !frame.fault)
		SJ_TRY(symjet_dso_caller_kind(files->engine, dso, frame.addr, &kind));
	*is = kind == SYMJET_CALLER_TRAMPOLINE;
	return SYMJET_OK;
}

// The code is not examined for gdb's frames, which have no `dso`: gdb adds frames for tail calls,
// and those follow a jump, not a call.
enum symjet_result check_for_signal(struct named_files *files, struct sj_text above, uint32_t dso,
				    struct address_line *frame)
{
	bool is_interrupted = is_signal_frame(above);
	enum symjet_caller_kind kind = SYMJET_CALLER_RETURN;
	if (dso && !is_interrupted) {
		SJ_TRY(is_trampoline(files, above, &is_interrupted));
		SJ_TRY(symjet_dso_caller_kind(files->engine, dso, frame->addr, &kind));
	}
	frame->is_return = !is_interrupted && kind == SYMJET_CALLER_RETURN;
	return SYMJET_OK;
}
