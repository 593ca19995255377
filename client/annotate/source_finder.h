/* source_finder.h: finds the text of the source files that a profile names.
 *
 * A profile's paths are untrusted, and the text goes into pages that people share. So a path only
 * ever leads to a regular text file beneath one of the folders given, and never to a hidden one. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct source_text {
    char *path; /* where it was found: the folder as given, then the part that matched */
    /* lines[0] is line 1. Valid UTF-8 with no line ends; tabs and other control codes remain. */
    char **lines;
    size_t n_lines;
};

struct source_finder;
struct source_finder *source_finder_new(void);
void source_finder_free(struct source_finder *finder);
DEFINE_OWNED(source_finder);

/* Fails, as wrong usage, unless it is a folder. */
bool source_finder_add_folder(struct source_finder *finder, const char *folder, struct error *err);
bool source_finder_has_folders(const struct source_finder *finder);

/* The file that matches the longest tail of `path`, in the earliest folder that has it, or NULL.
 * The text lives as long as the finder, which may be NULL. Use from one thread. */
const struct source_text *source_finder_find(struct source_finder *finder, const char *path);
