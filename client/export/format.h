/* format.h: the forms in which a profile can be written. */
#pragma once

#include "analysis/analysis.h"

typedef void format_write_fn(const struct analysis *analysis, GString *out);

struct format {
    const char *name;
    const char *extensions[3];
    bool is_binary;
    format_write_fn *write; /* NULL for pcprof, which is the frames as they came */
};

const struct format *format_by_name(const char *name, struct error *err);
/* The longest matching extension wins. NULL if none matches. */
const struct format *format_by_path(const char *path);
/* "pcprof, html, ...", for g_free. */
char *format_names(void);

format_write_fn folded_write, html_write, json_write, markdown_write, pprof_write, text_write;

/* A part of the text: what each function caused of a profile's several events. */
void text_write_events(const struct analysis *analysis, size_t most_rows, size_t name_width,
                       GString *out);

/* The closing screen of `profile`: text_write without the long table, and with few warnings. */
format_write_fn text_write_screen;
