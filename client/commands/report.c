/* report.c: `pcctl report`, which shows, merges and converts saved profiles. */
#include <stdio.h>

#include "analysis/native_frames.h"
#include "commands/command.h"
#include "commands/destination_flags.h"
#include "commands/filter_flags.h"
#include "commands/naming_flags.h"
#include "commands/source_flags.h"
#include "export/summary.h"
#include "profile/profile_file.h"

#define VIEW_NAMES "top, tree, callers, threads, processes or containers"

static const char *const view_names[] = {
    [VIEW_TOP] = "top",         [VIEW_TREE] = "tree",           [VIEW_CALLERS] = "callers",
    [VIEW_THREADS] = "threads", [VIEW_PROCESSES] = "processes", [VIEW_CONTAINERS] = "containers",
};

struct settings {
    enum report_view view;
    const char *event;
    bool hides_native;
    struct filter *filter;
    struct naming naming;
    struct source_finder *sources;
    struct destinations *destinations;
};

static bool set_view(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                     struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(view_names); i++) {
        if (g_ascii_strcasecmp(value, view_names[i]) == 0) {
            ((struct settings *)settings)->view = i;
            return true;
        }
    }
    return error_set(err, ERROR_USAGE, 0, "use " VIEW_NAMES, "unknown view \"%s\"", value);
}

static const struct flag view_flags[] = {
    {"view", 0, "V", VIEW_NAMES, set_view, 0},
    {"series", 0, "EVENT", "the event or pprof sample type to show, of several",
     FLAG_TEXT(struct settings, event)},
    {"hide-native", 0, NULL, "only a runtime's own functions, with their native calls' time",
     FLAG_SWITCH(struct settings, hides_native)},
    {0},
};

/* The first format asked for that has this trait, or NULL. */
static const struct format *output_that(const struct settings *settings, enum format_trait trait)
{
    const GPtrArray *outputs = settings->destinations->outputs;
    for (guint i = 0; i < outputs->len; i++)
        if (output_format(outputs->pdata[i])->traits & trait)
            return output_format(outputs->pdata[i]);
    return NULL;
}

static bool check_outputs(const struct settings *settings, struct error *err)
{
    if ((!filter_is_empty(settings->filter) || settings->hides_native) &&
        output_that(settings, FORMAT_IS_THE_RECORDING))
        return error_set(err, ERROR_USAGE, 0,
                         "write the filtered part in another format, such as .pb.gz or .html",
                         "a .pcprof is a whole recording, and cannot be filtered");
    return settings->view == VIEW_TOP || output_that(settings, FORMAT_HAS_VIEWS) ||
           error_set(err, ERROR_USAGE, 0, "leave out --view, or add -o - for the text",
                     "--view %s needs an output in text, markdown or json",
                     view_names[settings->view]);
}

static bool knows_what_to_list(const struct profile *profile, enum report_view view)
{
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct profile_thread *thread = profile_thread(profile, i);
        const struct profile_process *process = profile_process(profile, thread->process);
        if ((view == VIEW_THREADS && (thread->tid || *thread->name)) ||
            (view == VIEW_PROCESSES && (process->pid || *process->name)) ||
            (view == VIEW_CONTAINERS && process->stint->target->container.id))
            return true;
    }
    return view < VIEW_THREADS;
}

/* Another tool's file lacks much of what a recording has. */
static bool check_import(const struct settings *settings, const struct profile *profile,
                         struct error *err)
{
    const GPtrArray *outputs = settings->destinations->outputs;
    for (guint i = 0; i < outputs->len; i++)
        if (!format_check_profile(output_format(outputs->pdata[i]), profile, err))
            return false;
    return knows_what_to_list(profile, settings->view) ||
           error_set(err, ERROR_FAILED, 0,
                     "use --view tree, which begins with them if they are its outermost frames",
                     "%s does not say which %s its samples are of", profile->imported_from,
                     view_names[settings->view]);
}

/* The other formats carry their warnings in full view. */
static void print_unseen_warnings(const struct settings *settings, const struct analysis *analysis)
{
    if (!output_that(settings, FORMAT_HIDES_WARNINGS))
        return;
    g_autofree char *filtered = summary_describe_filter(analysis);
    if (filtered)
        fprintf(stderr, "%s\n", filtered);
    g_autoptr(GPtrArray) lines = summary_warning_lines(analysis->profile, G_MAXUINT);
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

static bool show(const struct settings *settings, struct profile *profile, const GByteArray *frames,
                 struct error *err)
{
    OWNED(profile) part = NULL;
    if (!filter_is_empty(settings->filter)) {
        part = filter_apply_or_explain(settings->filter, profile, err);
        if (!part)
            return false;
    }
    OWNED(analysis) analysis = analysis_new(part ? part : profile);
    analysis->view = settings->view;
    analysis->filter = settings->filter;
    print_unseen_warnings(settings, analysis);
    return destinations_finish(settings->destinations, frames, analysis, err);
}

static bool report(const struct settings *settings, char **paths, struct error *err)
{
    if (!*paths)
        return error_set(err, ERROR_USAGE, 0, "name a .pcprof, pprof or folded file",
                         "no profile was named");
    if (!naming_check(&settings->naming, err) || !destinations_open(settings->destinations, err) ||
        !check_outputs(settings, err))
        return false;

    g_autoptr(GByteArray) frames =
        output_that(settings, FORMAT_IS_THE_RECORDING) ? g_byte_array_new() : NULL;
    OWNED(profile) profile =
        profile_file_read((const char *const *)paths, settings->event, frames, err);
    if (!profile || (profile->imported_from && !check_import(settings, profile, err)))
        return false;
    profile->sources = settings->sources;
    naming_run(&settings->naming, profile, frames);
    note_where_saved(profile, paths, settings->destinations);
    return (!settings->hides_native || native_frames_hide(profile, err)) &&
           show(settings, profile, frames, err);
}

int command_report(struct command_line *line, struct error *err)
{
    OWNED(destinations) destinations = destinations_new();
    OWNED(source_finder) sources = source_finder_new();
    OWNED(filter) filter = filter_new();
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    struct settings settings = {.filter = filter,
                                .naming = {.folders = folders},
                                .sources = sources,
                                .destinations = destinations};
    const struct flag_group groups[] = {
        {"What to show", view_flags, &settings},
        {"Filters (all but --from and --to are repeatable)", filter_flags, filter},
        {"More names", naming_flags, &settings.naming},
        {"Sources, for html", source_flags, sources},
        {"Output (default: text on standard output)", destination_flags, destinations},
        {0},
    };
    if (options_parse(line, groups, err) &&
        (line->wants_help || report(&settings, line->operands, err)))
        return EXIT_DONE;
    return exit_status_of(err);
}
