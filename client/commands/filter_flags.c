#include "commands/filter_flags.h"

static bool add(void *filter, const struct flag *flag, const char *value, struct error *err)
{
    return filter_add(filter, flag->detail, value, err);
}

const struct flag filter_flags[] = {
    {"container", 'c', "NAME", "only this container, by name or ID", add, FILTER_CONTAINER},
    {"pid", 'p', "N", "only this process, by its PID on the host", add, FILTER_PID},
    {"container-pid", 0, "N", "or by its PID in its container", add, FILTER_CONTAINER_PID},
    {"tid", 't', "N", "only this thread", add, FILTER_TID},
    {"comm", 0, "NAME", "only the processes and threads of this name", add, FILTER_COMM},
    {"focus", 0, "REGEX", "only stacks with a function that matches", add, FILTER_FOCUS},
    {"ignore", 0, "REGEX", "no stacks with a function that matches", add, FILTER_IGNORE},
    {"from", 0, "T", "only samples from T after the recording's start", add, FILTER_FROM},
    {"to", 0, "T", "only samples before T", add, FILTER_TO},
    {0},
};
