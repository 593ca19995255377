#include "export/format.h"

#include <string.h>

#define BY_SAMPLE (FORMAT_HAS_TIMES | FORMAT_HIDES_WARNINGS)

static const struct format formats[] = {
    {"pcprof", {".pcprof"}, true, FORMAT_IS_THE_RECORDING, NULL, NULL},
    {"html", {".html"}, false, 0, html_write, NULL},
    {"svg", {".svg"}, false, 0, svg_write, NULL},
    {"folded", {".folded"}, false, FORMAT_HIDES_WARNINGS, NULL, folded_pour},
    {"pprof", {".pb.gz", ".pprof", ".pgo"}, true, FORMAT_HIDES_WARNINGS, pprof_write, NULL},
    {"json", {".json"}, false, FORMAT_HAS_VIEWS, json_write, NULL},
    {"text", {".txt"}, false, FORMAT_HAS_VIEWS, text_write, NULL},
    {"markdown", {".md"}, false, FORMAT_HAS_VIEWS, markdown_write, NULL},
    {"speedscope", {".speedscope.json"}, false, FORMAT_HIDES_WARNINGS, NULL, speedscope_pour},
    {"trace", {".trace.json"}, false, BY_SAMPLE, NULL, trace_pour},
    {"perf-script", {".perf"}, false, BY_SAMPLE, NULL, perf_script_pour},
};

char *format_names(void)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
    return g_string_free(names, false);
}

const struct format *format_by_name(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (g_ascii_strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
    g_autofree char *names = format_names();
    error_set(err, ERROR_USAGE, 0, NULL, "unknown format \"%s\"", name);
    error_hint(err, "the formats are %s", names);
    return NULL;
}

bool format_check_profile(const struct format *format, const struct profile *profile,
                          struct error *err)
{
    return profile_has_times(profile) || !format_needs_times(format) ||
           error_set(err, ERROR_FAILED, 0, "write html, svg, speedscope, pprof or folded",
                     "%s needs the time of each sample, which %s does not have", format->name,
                     profile->imported_from);
}

const struct format *format_by_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    const struct format *best = NULL;
    size_t longest = 0;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        for (size_t j = 0; j < COUNT_OF(formats[i].extensions); j++) {
            const char *extension = formats[i].extensions[j];
            if (extension && g_str_has_suffix(lower, extension) && strlen(extension) > longest) {
                best = &formats[i];
                longest = strlen(extension);
            }
        }
    }
    return best;
}
