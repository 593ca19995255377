#include "stream/mode.h"

static const struct mode modes[] = {
    {MODE_CPU, "cpu", "samples", {NULL}, .samples_cpu = true},
    {MODE_WALL, "wall", "microseconds", {"wall"}, .samples_cpu = true, .follows_waits = true},
    {MODE_OFFCPU, "offcpu", "microseconds", {"offcpu"}, .follows_waits = true},
    {MODE_LOCKS, "locks", "microseconds", {"locks", "conditions"}, .follows_waits = true},
    {MODE_MEMORY, "memory", "bytes", {"memory"}, .uses_probes = false},
    {MODE_ALLOC, "alloc", "bytes", {"allocated", "live"}, .uses_probes = true},
    {MODE_LATENCY, "latency", "microseconds", {"latency", "calls"}, true, true, true},
    {MODE_STACKS, "stacks", "threads", {"threads"}, .samples_cpu = true, .follows_waits = true},
};

const struct mode *mode_by_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (!*name || g_str_equal(name, modes[i].name))
            return &modes[i];
    return NULL;
}

bool mode_check_request(const Pcd__RecordRequest *request, struct error *err)
{
    const struct mode *mode = mode_by_name(request->mode);
    if (mode->kind == MODE_LATENCY && !*request->function)
        return error_set(err, ERROR_USAGE, 0, "add --function NAME",
                         "--mode latency needs a function to time");
    if (mode->kind != MODE_LATENCY && *request->function)
        return error_set(err, ERROR_USAGE, 0, "add --mode latency",
                         "--function has no meaning in the mode %s", mode->name);
    if (mode->kind == MODE_CPU)
        return true;
    if (*request->event || request->period || request->counting)
        return error_set(err, ERROR_USAGE, 0, "leave out -e and --period",
                         "the mode %s chooses its own events", mode->name);
    return !g_str_equal(request->capture, "copy") ||
           error_set(err, ERROR_USAGE, 0, "leave out --capture copy", "the mode %s needs BPF",
                     mode->name);
}
