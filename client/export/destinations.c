#include "export/destinations.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_NUMBERED = 1000
};

struct destinations *destinations_new(void)
{
    struct destinations *destinations = g_new0(struct destinations, 1);
    destinations->paths = g_ptr_array_new();
    destinations->outputs = g_ptr_array_new_with_free_func((GDestroyNotify)output_free);
    return destinations;
}

void destinations_free(struct destinations *destinations)
{
    if (!destinations)
        return;
    g_ptr_array_unref(destinations->outputs);
    g_ptr_array_unref(destinations->paths);
    g_free(destinations);
}

static const struct format *format_for(const struct destinations *destinations, const char *path,
                                       struct error *err)
{
    const struct format *format = format_by_path(path);
    format = format ? format : destinations->format;
    if (!format && strcmp(path, "-") == 0)
        return format_by_name("text", err);
    if (!format) {
        g_autofree char *names = format_names();
        error_set(err, ERROR_USAGE, 0, NULL,
                  "the extension of \"%s\" names no format that pcctl writes", path);
        error_hint(err, "add --format with one of %s", names);
    }
    return format;
}

bool destinations_open(struct destinations *destinations, struct error *err)
{
    if (!destinations->paths->len)
        g_ptr_array_add(destinations->paths, "-");
    for (guint i = 0; i < destinations->paths->len; i++) {
        const char *path = destinations->paths->pdata[i];
        const struct format *format = format_for(destinations, path, err);
        struct output *output = format ? output_new(path, format, false, err) : NULL;
        if (!output)
            return false;
        g_ptr_array_add(destinations->outputs, output);
    }
    return true;
}

static bool add_all_new(GPtrArray *outputs, const char *base, const char *const *extensions,
                        struct error *err)
{
    guint n_before = outputs->len;
    for (; *extensions; extensions++) {
        g_autofree char *path = g_strconcat(base, *extensions, NULL);
        struct output *output = output_new(path, format_by_path(path), true, err);
        if (!output) {
            g_ptr_array_set_size(outputs, (gint)n_before);
            return false;
        }
        g_ptr_array_add(outputs, output);
    }
    return true;
}

bool destinations_add_new(struct destinations *destinations, const char *folder, const char *stem,
                          const char *const *extensions, struct error *err)
{
    g_autofree char *first = folder ? g_build_filename(folder, stem, NULL) : g_strdup(stem);
    for (int number = 1; number <= MAX_NUMBERED; number++) {
        g_autofree char *base =
            number > 1 ? g_strdup_printf("%s-%d", first, number) : g_strdup(first);
        if (add_all_new(destinations->outputs, base, extensions, err))
            return true;
        if (err->os_errno != EEXIST)
            break;
    }
    return false;
}

bool destinations_keep_up(struct destinations *destinations, const GByteArray *frames,
                          struct error *err)
{
    bool ok = true;
    for (guint i = destinations->outputs->len; i-- > 0;)
        ok &= output_keep_up(destinations->outputs->pdata[i], frames, err);
    return ok;
}

bool destinations_finish(struct destinations *destinations, const GByteArray *frames,
                         const struct analysis *analysis, struct error *err)
{
    bool ok = true;
    for (guint i = destinations->outputs->len; i-- > 0;) {
        struct error failure;
        if (output_finish(destinations->outputs->pdata[i], frames, analysis, &failure))
            continue;
        g_ptr_array_remove_index(destinations->outputs, i);
        if (failure.os_errno != EPIPE || destinations->needs_its_reader) {
            *err = failure;
            ok = false;
        }
    }
    return ok;
}

const struct output *destinations_find(const struct destinations *destinations, const char *format)
{
    for (guint i = 0; i < destinations->outputs->len; i++) {
        const struct output *output = destinations->outputs->pdata[i];
        if (output_is_file(output) && strcmp(output_format(output)->name, format) == 0)
            return output;
    }
    return NULL;
}

bool destinations_note_saved(const struct destinations *destinations, struct profile *profile)
{
    const struct output *saved = destinations_find(destinations, "pcprof");
    if (saved)
        g_ptr_array_add(profile->saved_as,
                        g_string_chunk_insert(profile->strings, output_path(saved)));
    return saved;
}
