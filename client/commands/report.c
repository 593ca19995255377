/* report.c: `pcctl report`, which shows, merges and converts saved profiles. */
#include <stdio.h>

#include "annotate/source_flags.h"
#include "commands/command.h"
#include "commands/destinations.h"
#include "commands/naming_flags.h"
#include "export/summary.h"
#include "profile/profile_file.h"

static bool any_output_is(const struct destinations *destinations, format_write_fn *write)
{
    for (guint i = 0; i < destinations->outputs->len; i++)
        if (output_format(destinations->outputs->pdata[i])->write == write)
            return true;
    return false;
}

/* The other formats carry their warnings in full view. */
static void print_unseen_warnings(const struct destinations *destinations,
                                  const struct profile *profile)
{
    if (!any_output_is(destinations, folded_write) && !any_output_is(destinations, pprof_write))
        return;
    g_autoptr(GPtrArray) lines = summary_warning_lines(profile, G_MAXUINT);
    for (guint i = 0; i < lines->len; i++)
        fprintf(stderr, "%s\n", (const char *)lines->pdata[i]);
}

/* A new .pcprof comes first, since it has the names that were just found. A pipe is gone. */
static void note_where_saved(struct profile *profile, char **paths,
                             const struct destinations *destinations)
{
    if (destinations_note_saved(destinations, profile))
        return;
    for (; *paths; paths++) {
        if (g_str_equal(*paths, "-") || !g_file_test(*paths, G_FILE_TEST_IS_REGULAR)) {
            g_ptr_array_set_size(profile->saved_as, 0);
            return;
        }
        g_ptr_array_add(profile->saved_as, *paths);
    }
}

static bool set_series(void *event, G_GNUC_UNUSED const struct flag *flag, const char *value,
                       G_GNUC_UNUSED struct error *err)
{
    *(const char **)event = value;
    return true;
}

static const struct flag view_flags[] = {
    {"series", 0, "EVENT", "the event to show, of several (default: the first)", set_series, 0},
    {0},
};

static bool report(char **paths, const char *event, const struct naming *naming,
                   struct source_finder *sources, struct destinations *destinations,
                   struct error *err)
{
    if (!*paths)
        return error_set(err, ERROR_USAGE, 0, "name a .pcprof file that `pcctl profile` wrote",
                         "no profile was named");
    if (!naming_check(naming, err) || !destinations_open(destinations, err))
        return false;

    g_autoptr(GByteArray) frames = any_output_is(destinations, NULL) ? g_byte_array_new() : NULL;
    OWNED(profile) profile = profile_file_read((const char *const *)paths, event, frames, err);
    if (!profile)
        return false;
    profile->sources = sources;
    naming_run(naming, profile, frames);
    note_where_saved(profile, paths, destinations);
    OWNED(analysis) analysis = analysis_new(profile);
    print_unseen_warnings(destinations, profile);
    return destinations_finish(destinations, frames, analysis, err);
}

int command_report(struct command_line *line, struct error *err)
{
    OWNED(destinations) destinations = destinations_new();
    OWNED(source_finder) sources = source_finder_new();
    const char *event = NULL;
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    struct naming naming = {.folders = folders};
    const struct flag_group groups[] = {
        {"What to show", view_flags, &event},
        {"More names", naming_flags, &naming},
        {"Sources, for html", source_flags, sources},
        {"Output (default: text on standard output)", destination_flags, destinations},
        {0},
    };
    if (options_parse(line, groups, err) &&
        (line->wants_help || report(line->operands, event, &naming, sources, destinations, err)))
        return EXIT_DONE;
    return exit_status_of(err);
}
