#include "broker/arrivals.h"

#include "base/clock.h"
#include "broker/bpf/vigil.h"

struct arrivals {
    struct rig *rig;
    struct selection *selection;
    const GPtrArray *attachments;
    struct arrival_callbacks callbacks;
    struct vigil *vigil; /* NULL unless containers are caught as they are born */
    ev_io engine_events;
};

static void on_birth(void *context, struct target *target)
{
    const struct arrivals *a = context;
    a->callbacks.join(a->callbacks.context, target);
}

static struct attachment *find_newborn(const struct arrivals *a, const char *id)
{
    for (guint i = a->attachments->len; i-- > 0;) {
        const struct target *target = attachment_target(a->attachments->pdata[i]);
        if (target->is_newborn && g_str_equal(target->container->id, id))
            return a->attachments->pdata[i];
    }
    return NULL;
}

static void admit(const struct arrivals *a, const char *id)
{
    struct error err;
    OWNED(target) target = NULL;
    bool is_found = selection_admit(a->selection, id, &target, &err);
    struct attachment *attachment = find_newborn(a, id);
    if (attachment && is_found && !target) /* it is gone, or no longer selected */
        attachment_end(attachment);
    if (attachment && attachment_confirm(attachment, target)) {
        a->callbacks.started(a->callbacks.context);
    } else if (is_found) {
        attachment = target ? a->callbacks.join(a->callbacks.context, MOVE(target)) : NULL;
    } else {
        a->callbacks.miss(a->callbacks.context, &err);
    }
    if (attachment && attachment_missed_the_start(attachment))
        crew_warn(
            a->rig->crew, "late_start", "",
            "%s started during the recording, and had used %.0f ms of CPU time before %s began",
            attachment_target(attachment)->name,
            clock_seconds(attachment_unsampled_ns(attachment)) * 1000,
            a->rig->rings ? "sampling" : "counting");
}

/* `id` is NULL for all that are not running. */
static void await(const struct arrivals *a, const char *id)
{
    g_autoptr(GPtrArray) wanted = selection_list_wanted(a->selection, id);
    for (guint i = 0; i < wanted->len; i++) {
        const Pcd__Container *container = wanted->pdata[i];
        if (id || !g_str_equal(container->state, "running"))
            vigil_await(a->vigil, container);
    }
}

static void on_engine_event(void *context, const struct engine_event *event)
{
    const struct arrivals *a = context;
    for (guint i = 0; i < a->attachments->len; i++)
        attachment_hear(a->attachments->pdata[i], event);
    /* Under its new name it may be outside the selection, or the scope. */
    bool is_renamed = event->action == ENGINE_RENAMED;
    if (a->vigil && (event->action == ENGINE_REMOVED || is_renamed))
        vigil_forget(a->vigil, event->id);
    if (a->vigil && (event->action == ENGINE_CREATED || event->action == ENGINE_DIED || is_renamed))
        await(a, event->id);
    if (event->action == ENGINE_STARTED)
        admit(a, event->id);
}

static void read_engine(struct arrivals *a, bool readable)
{
    if (!engine_read_events(selection_engine(a->selection), readable, on_engine_event, a)) {
        ev_io_stop(a->rig->loop, &a->engine_events);
        a->rig->hears_engine = false;
        crew_warn(a->rig->crew, "engine_lost", "",
                  "the engine stopped reporting, so later starts and exit codes are missing");
    }
    a->callbacks.caught_up(a->callbacks.context);
}

static void on_engine_readable(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher,
                               G_GNUC_UNUSED int events)
{
    read_engine(watcher->data, true);
}

struct arrivals *arrivals_new(struct rig *rig, struct selection *selection,
                              const GPtrArray *attachments, struct arrival_callbacks callbacks)
{
    struct arrivals *a = g_new0(struct arrivals, 1);
    a->rig = rig;
    a->selection = selection;
    a->attachments = attachments;
    a->callbacks = callbacks;
    if (rig->plan->live && selection_may_admit(selection) && !rig->request->no_inherit &&
        !rig->request->counting)
        a->vigil = vigil_new(rig->loop, on_birth, a);
    ev_io_init(&a->engine_events, on_engine_readable, engine_events_fd(selection_engine(selection)),
               EV_READ);
    a->engine_events.data = a;
    return a;
}

void arrivals_free(struct arrivals *a)
{
    if (!a)
        return;
    vigil_free(a->vigil);
    ev_io_stop(a->rig->loop, &a->engine_events);
    g_free(a);
}

void arrivals_start(struct arrivals *a)
{
    if (a->vigil && (a->rig->request->wait || selection_is_open(a->selection)))
        await(a, NULL);
    ev_io_start(a->rig->loop, &a->engine_events);
    read_engine(a, false);
}
