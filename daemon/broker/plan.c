#include "broker/plan.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "broker/bpf/trace_settings.h"
#include "broker/events/event_list.h"
#include "broker/procfs.h"
#include "ipc/request.h"
#include "ipc/sample_format.h"

enum {
    ASSUMED_HZ = 4000 /* for an event sampled by period */
};

static const char *const probe_order[] = {"cycles", "cycles:u", "cpu-clock", "cpu-clock:u"};

static struct perf_event_attr sample_attr(const struct event_spec *spec, uint32_t stack_bytes)
{
    struct perf_event_attr attr = event_spec_attr(spec);
    sample_format_ask(&attr, MIN(stack_bytes, WIRE_MAX_COPY_BYTES));
    return attr;
}

static struct perf_event_attr side_band_attr(void)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.sample_type = SAMPLE_ID_FIELDS;
    attr.sample_id_all = 1;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    return attr;
}

/* PERF_SAMPLE_PERIOD only where the period varies: with it, software events ignore a fixed one. */
static void set_rate(struct perf_event_attr *attr, bool is_clock, uint32_t hz, uint64_t period)
{
    if (period || is_clock) {
        attr->sample_period = period ? period : NS_PER_S / hz;
    } else {
        attr->freq = 1;
        attr->sample_freq = hz;
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    }
}

/* On every CPU, since the cores of a hybrid processor differ. Gives 0, or the errno. */
static int try_everywhere(const struct plan *plan, const struct perf_event_attr *attr)
{
    for (guint i = 0; i < plan->cpus->len; i++) {
        OWNED_FD fd = perf_open(attr, 0, g_array_index(plan->cpus, int, i), 0);
        if (fd < 0)
            return errno;
    }
    return 0;
}

static bool explain(const char *event, int os_errno, struct error *err)
{
    if (os_errno == ENOENT || os_errno == EOPNOTSUPP || os_errno == EINVAL || os_errno == ENODEV)
        return error_set(err, ERROR_UNSUPPORTED, 0,
                         "leave out -e, or use cpu-clock: most virtual machines have no counters",
                         "this machine cannot sample on \"%s\"", event);
    g_autofree char *what = g_strdup_printf("on \"%s\"", event);
    return perf_failed(os_errno, what, err);
}

static bool check_allowed(const struct plan *plan, const char *event, const struct event_spec *spec,
                          const Pcd__RecordRequest *request, struct error *err)
{
    uint64_t most_hz = plan->grant->limits->frequency_hz;
    if (request->frequency_hz > most_hz) {
        error_set(err, ERROR_LIMIT, 0, NULL, "%u Hz is over pcd's limit of %" PRIu64 " Hz",
                  request->frequency_hz, most_hz);
        return error_hint(err, "use -F %" PRIu64 " or less", most_hz);
    }
    if (event_spec_is_clock(spec) && request->period && request->period < NS_PER_S / most_hz) {
        error_set(err, ERROR_LIMIT, 0, NULL,
                  "%s counts nanoseconds, so a period of %" PRIu64
                  " is over pcd's limit of %" PRIu64 " Hz",
                  event, request->period, most_hz);
        return error_hint(err, "use --period %" PRIu64 " or more", NS_PER_S / most_hz);
    }
    return true;
}

static bool add_series(struct plan *plan, const struct listed_event *event, const char *choice,
                       const Pcd__RecordRequest *request, struct error *err)
{
    const struct event_spec *spec = &event->spec;
    bool is_clock = event_spec_is_clock(spec);
    if (!check_allowed(plan, event->name, spec, request, err))
        return false;
    if (spec->is_absent && spec->is_hardware)
        return explain(event->name, ENOENT, err);
    if (spec->is_absent)
        return error_set(
            err, ERROR_DENIED, 0,
            "run pcctl with sudo, or mount tracefs on /sys/kernel/tracing where pcd can read it",
            "pcd cannot look up the tracepoint \"%s\"", event->name);
    for (size_t i = 0; i < plan->n_series; i++)
        if (g_str_equal(plan->series[i]->event, event->name))
            return error_set(err, ERROR_USAGE, 0, "name each once", "\"%s\" is named twice",
                             event->name);

    /* The kernel lowers this limit by itself when sampling is slow. */
    long most_hz = procfs_sysctl("perf_event_max_sample_rate", INT32_MAX);
    uint32_t hz = (uint32_t)MIN(plan->wanted_hz, MAX(most_hz, 1));
    struct perf_event_attr attr = sample_attr(spec, request->stack_bytes);
    set_rate(&attr, is_clock, hz, request->period);
    int failure;
    while ((failure = try_everywhere(plan, &attr)) && spec->most_precise && attr.precise_ip)
        attr.precise_ip--;
    if (failure)
        return explain(event->name, failure, err);
    attr.read_format = PERF_FORMAT_LOST;
    if (try_everywhere(plan, &attr)) /* before Linux 6.0 */
        attr.read_format = 0;

    Pcd__Series series = PCD__SERIES__INIT;
    series.event = event->name;
    series.unit = "samples";
    series.mode = "cpu";
    series.period = attr.freq ? 0 : attr.sample_period;
    series.frequency_hz = hz;
    series.period_is_time = is_clock;
    series.follows_cpu = event_spec_follows_cpu(spec);
    series.excludes_kernel = spec->exclude_kernel;
    series.excludes_user = spec->exclude_user;
    series.choice = (char *)choice;
    plan->sample[plan->n_series] = attr;
    plan->series[plan->n_series++] = message_copy(&series.base);
    return true;
}

/* All samples share the rings, and so one layout: if any carries its period, all do. */
static void agree_on_periods(struct plan *plan)
{
    bool any_varies = false;
    for (size_t i = 0; i < plan->n_series; i++)
        any_varies |= plan->sample[i].freq;
    for (size_t i = 0; any_varies && i < plan->n_series; i++) {
        plan->sample[i].sample_type |= PERF_SAMPLE_PERIOD;
        plan->series[i]->period = 0;
    }
}

static bool try_events(struct plan *plan, const char *list, const char *choice,
                       const Pcd__RecordRequest *request, struct error *err)
{
    g_autoptr(GArray) events =
        event_list_parse(list, plan->grant->level >= IPC__LEVEL__LEVEL_TRACE, PLAN_MAX_SERIES, err);
    if (!events)
        return false;
    uint64_t most_hz = plan->grant->limits->frequency_hz;
    if (events->len > 1 && (uint64_t)plan->wanted_hz * events->len > most_hz) {
        error_set(err, ERROR_LIMIT, 0, NULL,
                  "%u events at %u Hz each are over pcd's limit of %" PRIu64 " Hz", events->len,
                  plan->wanted_hz, most_hz);
        return error_hint(err, "use -F %" PRIu64 " or less", most_hz / events->len);
    }
    for (guint i = 0; i < events->len; i++)
        if (!add_series(plan, &g_array_index(events, struct listed_event, i), choice, request, err))
            return false;
    agree_on_periods(plan);
    return true;
}

static bool probe(struct plan *plan, const Pcd__RecordRequest *request, struct error *err)
{
    const char *choice = "";
    for (size_t i = 0; i < COUNT_OF(probe_order); i++) {
        if (try_events(plan, probe_order[i], choice, request, err))
            return true;
        if (err->kind == ERROR_LIMIT)
            return false;
        choice = err->kind == ERROR_DENIED ? "no permission to sample the kernel"
                                           : "no hardware counters here";
    }
    return false;
}

static void plan_no_samples(struct plan *plan)
{
    Pcd__Series series = PCD__SERIES__INIT;
    series.mode = "count";
    plan->series[plan->n_series++] = message_copy(&series.base);
}

static bool check_level(const struct plan *plan, struct error *err)
{
    bool uses_probes = plan->mode->uses_probes;
    if (plan->grant->level >= (uses_probes ? IPC__LEVEL__LEVEL_PROBE : IPC__LEVEL__LEVEL_TRACE))
        return true;
    error_set(err, ERROR_DENIED, 0, NULL, "this connection may not use the mode %s",
              plan->mode->name);
    return error_hint(err, "it needs level=%s in pcd.conf, for the listener and any token",
                      uses_probes ? "probe" : "trace");
}

/* Every target has one event besides its side-band, if only to tell how long it ran. */
static bool plan_for_mode(struct plan *plan, const Pcd__RecordRequest *request, struct error *err)
{
    if (!check_level(plan, err))
        return false;
    if (plan->mode->samples_cpu)
        return try_events(plan, "cpu-clock", "", request, err);
    Pcd__RecordRequest each_fault = *request;
    each_fault.frequency_hz = plan->wanted_hz = 0;
    each_fault.period = 1;
    if (!try_events(plan, "page-faults", "", &each_fault, err))
        return false;
    if (plan->mode->kind != MODE_MEMORY)
        plan->sample[0].config = PERF_COUNT_SW_DUMMY;
    return true;
}

struct plan *plan_new(const Pcd__RecordRequest *request, const Ipc__Grant *grant, struct error *err)
{
    OWNED(plan) plan = g_new0(struct plan, 1);
    plan->grant = grant;
    plan->mode = mode_by_name(request->mode);
    plan->cpus = perf_online_cpus(err);
    plan->side_band = side_band_attr();
    if (plan->cpus && !request_takes_samples(request)) {
        plan_no_samples(plan);
        return MOVE(plan);
    }
    if (!request->period)
        plan->wanted_hz = request->frequency_hz ? request->frequency_hz
                                                : (uint32_t)MIN(WIRE_DEFAULT_FREQUENCY_HZ,
                                                                grant->limits->frequency_hz);
    if (plan->cpus && plan->mode->kind != MODE_CPU)
        return plan_for_mode(plan, request, err) ? MOVE(plan) : NULL;
    bool ok = plan->cpus && (*request->event ? try_events(plan, request->event, "", request, err)
                                             : probe(plan, request, err));
    return ok ? MOVE(plan) : NULL;
}

uint32_t plan_samples_per_s(const struct plan *plan)
{
    const Pcd__Series *first = plan->series[0];
    uint64_t hz = first->frequency_hz                      ? first->frequency_hz
                  : first->period_is_time && first->period ? NS_PER_S / first->period + 1
                                                           : ASSUMED_HZ;
    return (uint32_t)(hz * plan->n_series);
}

static bool load_sampler(struct plan *plan, uint32_t stack_bytes, struct error *err)
{
    /* A tracepoint takes another kind of program, and a precise event keeps its own registers. */
    for (size_t i = 0; i < plan->n_series; i++)
        if (plan->sample[i].type == PERF_TYPE_TRACEPOINT || plan->sample[i].precise_ip)
            return error_set(err, ERROR_UNSUPPORTED, 0, "use --capture copy for this event",
                             "the back end bpf cannot sample on \"%s\"", plan->series[i]->event);
    uint32_t hz = plan_samples_per_s(plan) + (plan->mode->follows_waits ? LIVE_STACKS_PER_S : 0);
    struct live_settings settings = live_sampler_settings(plan->cpus->len, hz, stack_bytes);
    settings.trace = trace_settings_of(plan->mode);
    plan->live = live_sampler_new(settings, plan->mode, err);
    return plan->live;
}

bool plan_choose_capture(struct plan *plan, const Pcd__RecordRequest *request, struct error *err)
{
    if (g_str_equal(request->capture, "copy"))
        return true;
    if (!load_sampler(plan, request->stack_bytes, err)) {
        if (plan->mode->kind != MODE_CPU)
            return error_prefix(err, "the mode %s needs BPF", plan->mode->name);
        plan->why_not_bpf = g_memdup2(err, sizeof *err);
        return !*request->capture;
    }
    for (size_t i = 0; i < plan->n_series; i++)
        sample_format_leave_to_bpf(&plan->sample[i]);
    return true;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    if (plan->cpus)
        g_array_unref(plan->cpus);
    for (size_t i = 0; i < plan->n_series; i++)
        message_free(plan->series[i]);
    live_sampler_free(plan->live);
    g_free(plan->why_not_bpf);
    g_free(plan);
}
