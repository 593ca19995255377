#include "broker/rig.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "ipc/bounds.h"
#include "ipc/request.h"

#define HOST_PID_NAMESPACE_INODE 0xeffffffc

static void send_rings(const struct rig *rig)
{
    for (size_t i = 0; rig->rings && i < 2 * (size_t)rig->plan->cpus->len; i++) {
        const struct ring *ring = rings_get(rig->rings, i / 2, i % 2);
        Ipc__Ring facts = IPC__RING__INIT;
        facts.cpu = (uint32_t)(i / 2);
        facts.data_bytes = (uint32_t)ring->data_bytes;
        facts.side_band = ring->side_band;
        Ipc__ToWorker message = WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_RING, ring, &facts);
        crew_send(rig->crew, &message, ring->fd);
    }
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
    struct stat namespace;
    host.in_pid_namespace =
        stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != HOST_PID_NAMESPACE_INODE;

    Pcd__Segment segment = PCD__SEGMENT__INIT;
    segment.host = &host;
    segment.keeps_code = brief->request->code;
    segment.series = (Pcd__Series **)plan->series;
    segment.n_series = plan->n_series;
    segment.capture = "copy";
    segment.stack_bytes = plan->sample[0].sample_stack_user;

    Ipc__Start start = IPC__START__INIT;
    start.origin_ns = rig->origin_ns;
    start.segment_ns =
        brief->request->segment_ns ? brief->request->segment_ns : LIMIT_SEGMENT_S * NS_PER_S;
    start.segment = &segment;
    start.adopts_children = !brief->request->no_inherit;
    start.hides_pids = rig->hides_pids;
    start.awaits_adoption = request_count(brief->request, PCD__SELECTOR__KIND__COMMAND) &&
                            request_count(brief->request, PCD__SELECTOR__KIND__CONTAINER);
    Ipc__ToWorker message = WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_START, start, &start);
    crew_send(rig->crew, &message, brief->stream);
    if (rig->counter_plan)
        send_counters(rig);
}
