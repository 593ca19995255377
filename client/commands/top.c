/* top.c: `pcctl top`, a live view of the hottest functions. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"
#include "commands/command.h"
#include "commands/destination_flags.h"
#include "commands/sampling_flags.h"
#include "commands/target_flags.h"
#include "top/scene.h"
#include "top/watch.h"

enum {
    DEFAULT_FREQUENCY_HZ = 99,
    DEFAULT_ROWS = 20,
    DEFAULT_WINDOW_S = 5,
    SEGMENTS_IN_WINDOW = 5,
    MAX_HISTORY_BYTES = 32 << 20,
};

static bool set_time(void *watch, const struct flag *flag, const char *value, struct error *err)
{
    bool is_window = flag->detail == 'w';
    uint64_t *time_ns =
        is_window ? &((struct watch *)watch)->window_ns : &((struct watch *)watch)->interval_ns;
    if (quantity_duration(value, time_ns) && *time_ns >= (is_window ? NS_PER_S : 100 * NS_PER_MS) &&
        *time_ns <= 3600 * NS_PER_S)
        return true;
    error_set(err, ERROR_USAGE, 0, NULL, "\"%s\" is no value for --%s", value, flag->name);
    return error_hint(err, "give a time from %s to 1h, like 2s", is_window ? "1s" : "100ms");
}

static bool set_rows(void *watch, const struct flag *flag, const char *value, struct error *err)
{
    uint64_t n = 0;
    bool ok = options_number(flag, value, 1, INT32_MAX, &n, err);
    ((struct watch *)watch)->most_rows = n;
    return ok;
}

static const struct flag view_flags[] = {
    {"interval", 'I', "T", "between refreshes (default: 1s)", set_time, 'I'},
    {"window", 0, "T", "how much recent time is shown (default: 5s, or the interval)", set_time,
     'w'},
    {"rows", 'n', "N", "how many functions to list (default: 20)", set_rows, 0},
    {0},
};

static const struct flag time_flags[] = {
    {"duration", 'd', "T", "30s, 2m (default: 0, until q or Ctrl-C)", sampling_flags_set_duration,
     0},
    {0},
};

/* Flags of `profile`, of which one means something else here. For g_free. */
static struct flag *reworded(const struct flag *shared, char letter, const char *help)
{
    size_t n = 0;
    while (shared[n].name)
        n++;
    struct flag *flags = g_memdup2(shared, (n + 1) * sizeof *flags);
    for (size_t i = 0; i < n; i++)
        if (flags[i].letter == letter)
            flags[i].help = help;
    return flags;
}

static bool open_destinations(struct destinations *destinations, struct error *err)
{
    if (!destinations_were_given(destinations))
        return true;
    if (!destinations->paths->len ||
        g_ptr_array_find_with_equal_func(destinations->paths, "-", g_str_equal, NULL))
        return error_set(err, ERROR_USAGE, 0, "name a file with -o",
                         "standard output is taken by top's view");
    return destinations_open(destinations, err);
}

static bool save(const struct history *history, struct destinations *destinations,
                 struct error *err)
{
    OWNED(scene) scene = scene_new(history, HISTORY_ALL, err);
    if (!scene)
        return false;
    bool ok = destinations_finish(destinations, scene->frames, scene->analysis, err);
    for (guint i = 0; i < destinations->outputs->len; i++) {
        g_autofree char *path = text_printable(output_path(destinations->outputs->pdata[i]));
        fprintf(stderr, "Wrote: %s\n", path);
    }
    return ok;
}

static int show(struct watch *watch, struct destinations *destinations, struct error *err)
{
    Pcd__RecordRequest *request = watch->request;
    if (!request->frequency_hz && !request->period)
        request->frequency_hz = DEFAULT_FREQUENCY_HZ;
    if (!watch->window_ns)
        watch->window_ns = MAX(DEFAULT_WINDOW_S * NS_PER_S, watch->interval_ns);
    request->segment_ns = CLAMP(watch->window_ns / SEGMENTS_IN_WINDOW, NS_PER_S, 60 * NS_PER_S);

    bool saves = destinations->outputs->len;
    OWNED(history) history =
        history_new(watch->n_endpoints, saves ? HISTORY_ALL : watch->window_ns, MAX_HISTORY_BYTES);
    watch->history = history;
    sampling_flags_announce(request);
    bool is_whole = watch_run(watch, err);
    if (!watch->is_armed)
        return exit_status_of(err);
    if (saves && !save(history, destinations, err))
        return EXIT_FAILED;
    return is_whole ? EXIT_DONE : EXIT_CUT_SHORT;
}

int command_top(struct command_line *line, struct error *err)
{
    __attribute__((cleanup(target_flags_clear))) Pcd__RecordRequest request =
        PCD__RECORD_REQUEST__INIT;
    struct watch watch = {.request = &request, .interval_ns = NS_PER_S, .most_rows = DEFAULT_ROWS};
    OWNED(destinations) destinations = destinations_new();
    g_autofree struct flag *sampling =
        reworded(sampling_flags, 'F', "samples per second of CPU time (default: 99)");
    g_autofree struct flag *saving =
        reworded(destination_flags, 'o', "repeatable; the extension picks the format");
    const struct flag_group groups[] = {
        {"Targets, which add up", target_flags, &request},
        {"View", view_flags, &watch},
        {"Time", time_flags, &request},
        {"Sampling", sampling, &request},
        {"Saving the recording at the end", saving, destinations},
        {0},
    };
    if (!options_parse(line, groups, err))
        return EXIT_USAGE;
    if (line->wants_help)
        return EXIT_DONE;
    if (!target_flags_check(line, &request, "watch", err) || !mode_check_request(&request, err) ||
        !open_destinations(destinations, err))
        return exit_status_of(err);
    watch.endpoints = line->endpoints;
    watch.n_endpoints = line->n_endpoints;
    return show(&watch, destinations, err);
}
