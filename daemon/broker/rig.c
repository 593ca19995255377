#include "broker/rig.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "broker/procfs.h"
#include "broker/rounds.h"
#include "ipc/bounds.h"
#include "ipc/request.h"

bool rig_prepare_to_sample(struct rig *rig, const GPtrArray *targets, struct error *err)
{
    if (!plan_choose_capture(rig->plan, rig->request, err) ||
        !(rig->rings = rings_new(rig->plan, err)))
        return false;
    if (rig->plan->live && timers_suit(rig->plan, rig->request->standing ? NULL : targets))
        rig->timers = timers_new(rig->plan, rig->rings);
    const struct mode *mode = rig->plan->mode;
    if (!mode->follows_waits && !mode->uses_probes)
        return true;
    rig->tracer = tracer_new(rig->plan->live, mode, err);
    if (rig->tracer && mode->uses_probes)
        rig->probes = probes_new(rig->tracer, mode, err);
    return (mode->uses_probes ? rig->probes != NULL : rig->tracer != NULL) ||
           error_prefix(err, "the mode %s needs BPF", mode->name);
}

void rig_clear(struct rig *rig)
{
    crew_free(rig->crew);
    neighbours_free(rig->neighbours);
    probes_free(rig->probes);
    tracer_free(rig->tracer);
    timers_free(rig->timers);
    rings_free(rig->rings);
    counter_plan_free(rig->counter_plan);
    plan_free(rig->plan);
}

static void send_ring(const struct rig *rig, Ipc__Ring__Kind kind, int cpu, size_t bytes, int fd)
{
    Ipc__Ring facts = IPC__RING__INIT;
    facts.kind = kind;
    facts.cpu = (uint32_t)cpu;
    facts.data_bytes = (uint32_t)bytes;
    Ipc__ToWorker message = WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_RING, ring, &facts);
    crew_send(rig->crew, &message, fd);
}

static void send_rings(const struct rig *rig)
{
    const struct live_sampler *live = rig->plan->live;
    for (size_t i = 0; rig->rings && i < rig->plan->cpus->len; i++) {
        const struct ring *ring = rings_get(rig->rings, i, true);
        send_ring(rig, IPC__RING__KIND__SIDE_BAND, ring->cpu, ring->data_bytes, ring->fd);
        ring = rings_get(rig->rings, i, false);
        if (!live)
            send_ring(rig, IPC__RING__KIND__SAMPLES, ring->cpu, ring->data_bytes, ring->fd);
    }
    if (!live)
        return;
    struct live_settings settings = live_sampler_settings_of(live);
    for (uint32_t i = 0; i < settings.n_rings; i++)
        send_ring(rig, IPC__RING__KIND__LIVE_SAMPLES, 0, settings.ring_bytes,
                  live_sampler_ring_fd(live, i));
    send_ring(rig, IPC__RING__KIND__LIVE_CONTROL, 0, 0, live_sampler_control_fd(live));
}

static void send_counters(const struct rig *rig)
{
    const struct counter_plan *plan = rig->counter_plan;
    Pcd__Counters counters = PCD__COUNTERS__INIT;
    counters.counters = (Pcd__Counter **)plan->counters->pdata;
    counters.n_counters = plan->counters->len;
    crew_forward(rig->crew, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_COUNTERS, counters,
                                                   &counters));
    for (guint i = 0; i < plan->warnings->len; i++)
        crew_forward_warning(rig->crew, message_copy(plan->warnings->pdata[i]));
}

/* A mode's series take the place of the event that serves it. */
static void describe_mode(const struct plan *plan, Pcd__Series *series, Pcd__Segment *segment)
{
    const struct mode *mode = plan->mode;
    for (size_t i = 0; i < MODE_MAX_SERIES && mode->series[i]; i++) {
        series[i] = (Pcd__Series)PCD__SERIES__INIT;
        series[i].event = (char *)mode->series[i];
        series[i].unit = (char *)mode->unit;
        series[i].mode = (char *)mode->name;
        series[i].period = mode_measures_time(mode) ? NS_PER_US : 1;
        series[i].frequency_hz = mode->samples_cpu ? plan->series[0]->frequency_hz : 0;
        segment->series[i] = &series[i];
        segment->n_series = i + 1;
    }
}

void rig_start(struct rig *rig, const struct brief *brief)
{
    send_rings(rig);
    rig->origin_ns = clock_now_ns();

    const struct plan *plan = rig->plan;
    struct utsname system;
    uname(&system);
    g_autofree char *name = g_utf8_make_valid(system.nodename, -1);
    Pcd__Host host = PCD__HOST__INIT;
    host.name = name;
    host.kernel = system.release;
    host.architecture = system.machine;
    host.cpus = plan->cpus->len;
    host.in_pid_namespace = procfs_has_left("ns/pid", INITIAL_PID_NAMESPACE);
    Pcd__Segment segment = PCD__SEGMENT__INIT;
    segment.host = &host;
    segment.may_trace = plan->live && plan->grant->level >= IPC__LEVEL__LEVEL_TRACE;
    segment.keeps_code = brief->request->code;
    Pcd__Series *series[PLAN_MAX_SERIES];
    Pcd__Series of_mode[MODE_MAX_SERIES];
    segment.series = memcpy(series, plan->series, sizeof series);
    segment.n_series = plan->n_series;
    describe_mode(plan, of_mode, &segment);
    segment.capture = plan->live ? "bpf" : "copy";
    segment.stack_bytes = plan->live ? live_sampler_settings_of(plan->live).stack_bytes
                                     : plan->sample[0].sample_stack_user;

    Ipc__Start start = IPC__START__INIT;
    start.origin_ns = rig->origin_ns;
    start.segment_ns =
        brief->request->segment_ns ? brief->request->segment_ns : LIMIT_SEGMENT_S * NS_PER_S;
    start.segment = &segment;
    start.last_cpu = (uint32_t)g_array_index(plan->cpus, int, plan->cpus->len - 1);
    start.adopts_children = !brief->request->no_inherit;
    start.hides_pids = rig->hides_pids;
    start.awaits_adoption = request_count(brief->request, PCD__SELECTOR__KIND__COMMAND) &&
                            request_count(brief->request, PCD__SELECTOR__KIND__CONTAINER);
    start.cpu_period_ns = plan->series[0]->period;
    start.function = brief->request->function;
    start.is_watched = brief->request->segment_ns != 0;
    start.round_s = brief->request->standing ? rounds_standing_s(brief->request) : 0;
    start.is_newborn =
        brief->request->wait || request_count(brief->request, PCD__SELECTOR__KIND__COMMAND);
    Ipc__ToWorker message = WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_START, start, &start);
    crew_send(rig->crew, &message, brief->stream);
    if (rig->counter_plan)
        send_counters(rig);
    if (plan->series[0]->frequency_hz < plan->wanted_hz)
        crew_warn(rig->crew, "frequency_capped", "raise kernel.perf_event_max_sample_rate",
                  "the kernel allows %u Hz, not the %u Hz asked for", plan->series[0]->frequency_hz,
                  plan->wanted_hz);
    if (plan->why_not_bpf && !rig->counter_plan)
        crew_warn(rig->crew, "no_bpf", plan->why_not_bpf->hint,
                  "stacks were taken by `copy`, which costs more and cuts deep ones, because %s",
                  plan->why_not_bpf->cause);
}
