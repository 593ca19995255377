/* format.h: the forms in which a profile can be written. */
#pragma once

#include "analysis/analysis.h"
#include "export/sink.h"

typedef void format_write_fn(const struct analysis *analysis, GString *out);
typedef void format_pour_fn(const struct analysis *analysis, struct sink *sink);

enum format_trait {
    FORMAT_IS_THE_RECORDING = 1 << 0,
    FORMAT_HAS_VIEWS = 1 << 1,
    FORMAT_HAS_TIMES = 1 << 2,
    FORMAT_HIDES_WARNINGS = 1 << 3, /* or has no place for them */
};

struct format {
    const char *name;
    const char *extensions[3];
    bool is_binary;
    unsigned traits;
    /* One of the two, or neither for the recording, which is the frames as they came. */
    format_write_fn *write;
    format_pour_fn *pour; /* in pieces, for a format that can be very long */
};

const struct format *format_by_name(const char *name, struct error *err);
/* The longest matching extension wins. NULL if none matches. */
const struct format *format_by_path(const char *path);
/* "pcprof, html, ...", for g_free. */
char *format_names(void);

static inline bool format_is_the_recording(const struct format *format)
{
    return format->traits & FORMAT_IS_THE_RECORDING;
}
static inline bool format_needs_times(const struct format *format)
{
    return format->traits & (FORMAT_IS_THE_RECORDING | FORMAT_HAS_TIMES);
}
/* Fails if the profile is another tool's, and lacks what the format needs. */
bool format_check_profile(const struct format *format, const struct profile *profile,
                          struct error *err);

format_write_fn html_write, json_write, markdown_write, pprof_write, svg_write, text_write;
format_pour_fn folded_pour, perf_script_pour, speedscope_pour, trace_pour;

/* A part of the text: what each function caused of a profile's several events. */
void text_write_events(const struct analysis *analysis, size_t most_rows, size_t name_width,
                       GString *out);

/* The closing screen of `profile`: text_write without the long table, and with few warnings. */
format_write_fn text_write_screen;
