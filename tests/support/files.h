// Scratch directories and whole files. Every call aborts if it fails.
#pragma once

#include "support/blob.h"

// An absolute path without links, under $TMPDIR or /tmp.
char *temp_dir_create(void);

// Removes the directory with all that it holds, and frees `path`.
void temp_dir_destroy(char *path);

// Creates the directories that lead to `path`.
void file_make_parents(const char *path);

// `mode` is fopen's. Creates missing directories.
void file_write(const char *path, const char *mode, const void *data, size_t size);

struct blob file_read(const char *path);
