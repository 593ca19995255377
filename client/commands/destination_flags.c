#include "commands/destination_flags.h"

static bool add_path(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                     G_GNUC_UNUSED struct error *err)
{
    GPtrArray *paths = ((struct destinations *)settings)->paths;
    if (!g_ptr_array_find_with_equal_func(paths, value, g_str_equal, NULL))
        g_ptr_array_add(paths, (char *)value);
    return true;
}

static bool set_format(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                       struct error *err)
{
    struct destinations *destinations = settings;
    destinations->format = format_by_name(value, err);
    return destinations->format;
}

const struct flag destination_flags[] = {
    {"output", 'o', "FILE", "repeatable; the extension picks the format; - is stdout", add_path, 0},
    {"format", 0, "F",
     "pcprof, html, svg, folded, pprof, json, text, markdown, speedscope, trace or perf-script",
     set_format, 0},
    {0},
};
