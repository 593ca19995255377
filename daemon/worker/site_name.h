/* site_name.h: what the namer said of one place. Places share their strings. */
#pragma once

#include "ipc/channel.h"

struct site_line {
    char *function;
    char *file; /* empty if unknown */
    uint32_t line;
    uint32_t start_line;
};

struct site_name {
    uint64_t function_offset; /* where a nameless function starts, or 0 */
    uint64_t piece_offset;    /* of the code around the place */
    uint32_t piece_size;      /* 0 if that is unknown */
    size_t n_lines;
    struct site_line lines[]; /* innermost first */
};

/* NULL if it said nothing. */
struct site_name *site_name_new(const Ipc__Naming *naming);
/* The strings are GRefStrings, to which it takes references. */
struct site_name *site_name_of_line(struct site_line line);
void site_name_free(struct site_name *name);
