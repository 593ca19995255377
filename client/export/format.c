#include "export/format.h"

#include <string.h>

static const struct format formats[] = {
    {"pcprof", {".pcprof"}, true, NULL},
    {"html", {".html"}, false, html_write},
    {"folded", {".folded"}, false, folded_write},
    {"pprof", {".pb.gz", ".pprof", ".pgo"}, true, pprof_write},
    {"json", {".json"}, false, json_write},
    {"text", {".txt"}, false, text_write},
    {"markdown", {".md"}, false, markdown_write},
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

const struct format *format_by_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    /* These belong to other tools' formats, which our JSON must not pass for. */
    if (g_str_has_suffix(lower, ".speedscope.json") || g_str_has_suffix(lower, ".trace.json"))
        return NULL;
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
