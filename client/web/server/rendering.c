#include "web/server/rendering.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>

#include "base/io.h"
#include "diff/figures.h"
#include "export/output.h"
#include "profile/profile_file.h"
#include "web/page/comparison_page.h"
#include "web/page/page.h"

/* A recording that is still running reads like one that was cut. */
static void forget_the_cut(struct profile *profile)
{
    for (guint i = profile->warnings->len; i-- > 0;)
        if (g_str_equal(profile_warning(profile, i)->code, "cut_short"))
            g_array_remove_index(profile->warnings, i);
}

/* Anew, since the offset of the entry's descriptor is shared with every other task. */
static int open_entry(const struct entry *entry)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", entry->fd);
    return open(link, O_RDONLY | O_CLOEXEC);
}

static struct profile *read_entry(const struct rendering *rendering, const struct entry *entry,
                                  GByteArray *frames, struct error *err)
{
    OWNED_FD fd = open_entry(entry);
    if (fd < 0) {
        error_set(err, ERROR_FAILED, errno, NULL, "cannot open %s", entry->name);
        return NULL;
    }
    struct profile *profile = profile_file_read_fd(fd, entry->name, NULL, frames, err);
    if (!profile)
        return NULL;
    profile->sources = rendering->sources;
    if (entry->path && profile->origin == PROFILE_RECORDED)
        g_ptr_array_add(profile->saved_as, entry->path);
    if (entry->recorder && !rendering->format)
        forget_the_cut(profile);
    return profile;
}

static bool print(const GString *text, struct error *err)
{
    return io_write_all(STDOUT_FILENO, text->str, text->len) ||
           error_set(err, ERROR_FAILED, errno, NULL, "cannot store the reply");
}

bool rendering_try(const struct rendering *rendering, struct error *err)
{
    OWNED(profile) profile = read_entry(rendering, rendering->entries->pdata[0], NULL, err);
    return profile;
}

bool rendering_write_profile(const struct rendering *rendering, struct error *err)
{
    const struct format *format = rendering->format;
    g_autoptr(GByteArray) frames =
        format && format_is_the_recording(format) ? g_byte_array_new() : NULL;
    OWNED(profile) profile = read_entry(rendering, rendering->entries->pdata[0], frames, err);
    if (!profile || (format && !format_check_profile(format, profile, err)))
        return false;
    OWNED(analysis) analysis = analysis_new(profile);
    if (format) {
        OWNED(output) output = output_new("-", format, false, err);
        return output && output_finish(output, frames, analysis, err);
    }
    g_autoptr(GString) data = g_string_new(NULL);
    page_write_data(analysis, data);
    return print(data, err);
}

static bool read_work(const struct rendering *rendering, GArray *work, struct error *err)
{
    return !rendering->work ||
           (figures_parse_work(rendering->work, work) &&
            (work->len == N_SIDES || work->len == rendering->entries->len)) ||
           error_set(err, ERROR_USAGE, 0,
                     "give two numbers above 0, like 12000,11500; or one for each run, the base's "
                     "first",
                     "\"%s\" is no amount of work", rendering->work);
}

/* The arrays own what is read, in the order of reading. */
struct readings {
    GPtrArray *profiles;
    GPtrArray *analyses;
};

static const struct analysis *keep(struct readings readings, struct profile *profile)
{
    if (!profile)
        return NULL;
    g_ptr_array_add(readings.profiles, profile);
    g_ptr_array_add(readings.analyses, analysis_new(profile));
    return readings.analyses->pdata[readings.analyses->len - 1];
}

/* All of a side's runs, unless they cannot be merged; then its first. */
static const struct analysis *side_to_draw(const struct rendering *rendering,
                                           struct readings readings, guint first, guint end)
{
    guint count = end - first;
    g_autofree int *fds = g_new(int, count);
    g_autofree const char **names = g_new0(const char *, count + 1);
    for (guint i = 0; i < count; i++) {
        const struct entry *entry = rendering->entries->pdata[first + i];
        fds[i] = open_entry(entry);
        names[i] = entry->name;
    }
    struct error ignored;
    struct profile *merged = count > 1 ? profile_file_read_fds(fds, names, &ignored) : NULL;
    for (guint i = 0; i < count; i++)
        fd_close(&fds[i]);
    return merged ? keep(readings, merged) : readings.analyses->pdata[first];
}

bool rendering_write_comparison(const struct rendering *rendering, struct error *err)
{
    if (rendering->format && rendering->format->write != html_write)
        return error_set(err, ERROR_USAGE, 0, "ask for html, or use `pcctl diff`",
                         "a comparison cannot be written as %s", rendering->format->name);
    g_autoptr(GArray) work = g_array_new(false, false, sizeof(double));
    if (!read_work(rendering, work, err))
        return false;

    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    g_autoptr(GPtrArray) analyses = g_ptr_array_new_with_free_func((GDestroyNotify)analysis_free);
    struct readings readings = {profiles, analyses};
    guint n_base = rendering->n_base;
    guint n_runs = rendering->entries->len;
    g_autofree struct run *runs = g_new(struct run, n_runs);
    for (guint i = 0; i < n_runs; i++) {
        const struct entry *entry = rendering->entries->pdata[i];
        guint place = work->len == n_runs ? i : i >= n_base;
        runs[i] = (struct run){keep(readings, read_entry(rendering, entry, NULL, err)), entry->name,
                               work->len ? g_array_index(work, double, place) : 0};
        if (!runs[i].analysis)
            return false;
    }
    struct comparison_request request = {{runs, runs + n_base}, {n_base, n_runs - n_base}, NAN};
    OWNED(comparison) comparison = comparison_new(&request, err);
    if (!comparison)
        return false;
    const struct analysis *drawn[] = {side_to_draw(rendering, readings, 0, n_base),
                                      side_to_draw(rendering, readings, n_base, n_runs)};
    g_autoptr(GString) text = g_string_new(NULL);
    comparison_page_write(comparison, drawn,
                          rendering->format ? page_write_comparison : page_write_comparison_data,
                          text);
    return print(text, err);
}
