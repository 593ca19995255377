#include "commands/counting_flags.h"

enum {
    TOPDOWN,
    FLOPS,
    JSON,
};

static bool add_events(void *choices, G_GNUC_UNUSED const struct flag *flag, const char *value,
                       struct error *err)
{
    return options_add_events(&((struct counting_choices *)choices)->counting.events, value, err);
}

static bool set_interval(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                         struct error *err)
{
    struct counting_choices *choices = settings;
    return options_duration(value, &choices->counting.interval_ns, err) &&
           (choices->counting.interval_ns ||
            error_set(err, ERROR_USAGE, 0, "use 10ms or more", "the interval is out of range"));
}

static bool set_breakdown(void *settings, const struct flag *flag, G_GNUC_UNUSED const char *value,
                          G_GNUC_UNUSED struct error *err)
{
    struct counting_choices *choices = settings;
    choices->breakdown = MAX(choices->breakdown, (enum breakdown)flag->detail);
    choices->counting.by_thread = choices->breakdown >= BREAKDOWN_PROCESS;
    return true;
}

static bool set_switch(void *settings, const struct flag *flag, G_GNUC_UNUSED const char *value,
                       G_GNUC_UNUSED struct error *err)
{
    struct counting_choices *choices = settings;
    choices->counting.topdown |= flag->detail == TOPDOWN;
    choices->counting.flops |= flag->detail == FLOPS;
    choices->as_json |= flag->detail == JSON;
    return true;
}

static bool set_path(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                     struct error *err)
{
    struct counting_choices *choices = settings;
    if (choices->path)
        return error_set(err, ERROR_USAGE, 0, "the text is shown beside a file in any case",
                         "stat writes one file, and -o was given twice");
    choices->path = value;
    return true;
}

const struct flag counting_flags[] = {
    {"event", 'e', "LIST", "in perf's spelling; repeatable (default: the usual ones)", add_events,
     0},
    {"topdown", 0, NULL, "front end, back end, bad speculation and retiring", set_switch, TOPDOWN},
    {"flops", 0, NULL, "floating-point and vector rates", set_switch, FLOPS},
    {"interval", 'I', "T", "also give the counts of each such time, as in 500ms", set_interval, 0},
    {"per-container", 0, NULL, "a row for each target", set_breakdown, BREAKDOWN_CONTAINER},
    {"per-process", 0, NULL, "a row for each process, exited ones too", set_breakdown,
     BREAKDOWN_PROCESS},
    {"per-thread", 0, NULL, "a row for each thread, exited ones too", set_breakdown,
     BREAKDOWN_THREAD},
    {"output", 'o', "FILE", "write there; as JSON if it ends in .json", set_path, 0},
    {"json", 0, NULL, "for programs", set_switch, JSON},
    {0},
};
