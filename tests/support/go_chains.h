// What the tests of Go's tables share.
#pragma once

#include "io/go/lines.h"
#include "support/go_writer.h"
#include "support/harness.h"

// Writes the image to a file, and frees it.
const char *put_go_image(const char *name, struct go_image image);
#define PUT_GO(name, ...) put_go_image(name, go_build(&(struct go_program){__VA_ARGS__}))

// As sj_go_open_lines(). The file is closed before it returns.
enum symjet_result open_go_lines(const char *path, struct sj_line_source **source);

// "inner a.go:1 < outer b.go:2"; "" if there are no lines; or why the unit cannot be read.
const char *go_chain(struct sj_line_source *source, uint64_t addr);
