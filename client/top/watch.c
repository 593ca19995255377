#include "top/watch.h"

#include <stdio.h>

#include "base/clock.h"
#include "terminal/interrupts.h"
#include "top/display.h"
#include "transport/fleet.h"

/* For the rest of the recording to come, once it has been stopped. */
#define PATIENCE_NS (10 * NS_PER_S)
/* A batch that is this near to the next refresh brings it on. They come four times a second. */
#define EARLY_NS (125 * NS_PER_MS)

struct session {
    struct watch *watch;
    struct fleet *fleet;
    struct display *display; /* NULL until sampling has begun, and once it is to end */
    uint64_t due_ns;         /* in the recording's time */
    uint64_t shown_ns;
    uint64_t stopped_ns; /* on the clock, or 0 */
    bool gives_up;
    bool has_failed;
    struct error *err; /* the first failure */
};

static void fail(struct session *s, const struct error *err)
{
    if (!s->has_failed)
        *s->err = *err;
    s->has_failed = true;
}

static void on_failure(void *context, size_t host, const struct error *err)
{
    struct session *s = context;
    OWNED_MESSAGE(Pcd__Error) fault = wire_error_pack(err);
    struct error cannot_fail;
    history_add(s->watch->history, host,
                &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_ERROR, error, fault),
                &cannot_fail);
    fail(s, err);
}

static bool on_frame(void *context, size_t host, Pcd__Frame *frame, G_GNUC_UNUSED struct frame raw,
                     struct error *err)
{
    struct session *s = context;
    s->watch->is_armed |= frame->body_case == PCD__FRAME__BODY_ARMED;
    return history_add(s->watch->history, host, frame, err);
}

/* The terminal is given back at once. */
static void stop(struct session *s)
{
    display_free(MOVE(s->display));
    s->gives_up = !s->watch->is_armed;
    s->stopped_ns = clock_now_ns();
    fleet_stop(s->fleet);
}

static void take_signal(struct session *s, int signals)
{
    struct signalfd_siginfo taken;
    if (read(signals, &taken, sizeof taken) < 0)
        return;
    if (taken.ssi_signo == SIGWINCH && s->display)
        display_resize(s->display);
    else if (taken.ssi_signo != SIGWINCH && !s->stopped_ns)
        stop(s);
    else if (taken.ssi_signo == SIGINT)
        s->gives_up |= clock_now_ns() - s->stopped_ns > INTERRUPTS_SAME_NS;
}

/* By the recording's clock, so that each refresh has fresh samples. */
static void refresh_if_due(struct session *s)
{
    const struct watch *watch = s->watch;
    uint64_t through_ns = history_through_ns(watch->history);
    bool is_due = through_ns + EARLY_NS >= s->due_ns || fleet_is_done(s->fleet);
    bool is_fresh = through_ns > s->shown_ns + (s->shown_ns ? EARLY_NS : 0);
    if (!is_due || !is_fresh || !display_wants_scenes(s->display))
        return;
    s->shown_ns = through_ns;
    s->due_ns = ((through_ns + EARLY_NS) / watch->interval_ns + 1) * watch->interval_ns;
    struct error err;
    struct scene *scene = scene_new(watch->history, watch->window_ns, &err);
    if (!scene)
        fail(s, &err);
    if (!scene || !display_show(s->display, scene))
        stop(s);
}

static void take_turn(struct session *s, int signals)
{
    struct pollfd others[] = {{signals, POLLIN, 0},
                              {s->display ? display_keys_fd(s->display) : -1, POLLIN, 0}};
    fleet_wait(s->fleet, others, COUNT_OF(others));
    if (others[1].revents && (others[1].revents != POLLIN || !display_take_keys(s->display)))
        stop(s);
    if (others[0].revents)
        take_signal(s, signals);
    if (s->watch->is_armed && !s->display && !s->stopped_ns) {
        s->display = display_new(s->watch->most_rows);
        if (display_keys_fd(s->display) >= 0) /* a person is waiting */
            s->due_ns = MIN(s->due_ns, NS_PER_S);
    }
    if (s->display)
        refresh_if_due(s);
    s->gives_up |= s->stopped_ns && clock_now_ns() - s->stopped_ns > PATIENCE_NS;
}

bool watch_run(struct watch *watch, struct error *err)
{
    struct session s = {.watch = watch, .due_ns = watch->interval_ns, .err = err};
    OWNED(fleet) fleet = fleet_connect(watch->endpoints, watch->n_endpoints,
                                       (struct fleet_callbacks){on_frame, on_failure, &s});
    s.fleet = fleet;
    if (watch->request->wait && !fleet_is_done(fleet))
        fputs("Waiting for a container to start\n", stderr);
    OWNED_FD signals = interrupts_catch((const int[]){SIGWINCH, 0});
    fleet_request(fleet,
                  &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_RECORD,
                                               record, watch->request));
    while (!fleet_is_done(fleet) && !s.gives_up)
        take_turn(&s, signals);
    display_free(s.display);
    if (s.has_failed)
        return false;
    if (!fleet_is_done(fleet))
        return error_set(err, ERROR_FAILED, 0, NULL, "interrupted before pcd had %s",
                         watch->is_armed ? "finished" : "begun");
    return watch->is_armed ||
           error_set(err, ERROR_MALFORMED, 0, NULL, "pcd ended the recording before it began");
}
