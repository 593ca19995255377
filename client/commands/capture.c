#include "commands/capture.h"

#include "agent/agent.h"
#include "base/clock.h"
#include "commands/progress.h"
#include "commands/remote_command.h"
#include "terminal/interrupts.h"
#include "transport/fleet.h"

enum {
    SAVE_INTERVAL_MS = 700, /* batches come up to four times a second, and at least once */
    LAUNCH_GRACE_MS = 2000,
    MAX_SAMPLES = 10000000, /* about 500 MB */
};

/* At the first, pcd is asked to stop. One that goes on to the second is left. */
#define STOP_AT_BYTES (UINT64_C(1) << 30)
#define LEAVE_AT_BYTES (STOP_AT_BYTES + STOP_AT_BYTES / 4)

struct session {
    struct capture *capture;
    struct fleet *fleet;
    struct loader *loader;
    bool command_is_remote;
    struct remote_command command;
    uint32_t source; /* that the last frame belonged to */
    uint64_t saved_ns;
    uint64_t interrupted_ns;
    uint64_t put_off_ns; /* when a signal came too early to be passed on, or 0 */
    bool is_stopping;
    bool has_failed;
    struct error *err; /* the first failure */
};

static void add_own_frame(struct session *s, const Pcd__Frame *frame)
{
    struct error cannot_fail;
    loader_add(s->loader, frame, &cannot_fail);
    if (s->capture->frames)
        frame_append(s->capture->frames, &frame->base);
}

/* With several hosts, the file says whose each run of frames is. */
static void turn_to(struct session *s, size_t host)
{
    if (s->capture->n_endpoints == 1 || s->source == host + 1)
        return;
    if (!s->source) {
        Pcd__Hello hello = PCD__HELLO__INIT;
        hello.version = WIRE_VERSION;
        hello.required_frames = (uint32_t[]){PCD__FRAME__BODY_SOURCE};
        hello.n_required_frames = 1;
        add_own_frame(s, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_HELLO, hello, &hello));
    }
    s->source = (uint32_t)host + 1;
    add_own_frame(s,
                  &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_SOURCE, source, s->source));
}

/* Stored, so that whoever opens the file later learns why it is short. */
static void on_failure(void *context, size_t host, const struct error *err)
{
    struct session *s = context;
    OWNED_MESSAGE(Pcd__Error) fault = wire_error_pack(err);
    turn_to(s, host);
    add_own_frame(s, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_ERROR, error, fault));
    if (!s->has_failed)
        *s->err = *err;
    s->has_failed = true;
}

static void stop(struct session *s)
{
    if (!s->is_stopping)
        fleet_stop(s->fleet);
    s->is_stopping = true;
}

static void add_notes(struct session *s)
{
    for (guint i = 0; s->capture->notes && i < s->capture->notes->len; i++) {
        g_autofree char *note = g_utf8_make_valid(s->capture->notes->pdata[i], -1);
        add_own_frame(s, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_NOTE, note, note));
    }
}

static uint64_t held_bytes(const struct session *s)
{
    return loader_weight(s->loader) + (s->capture->frames ? s->capture->frames->len : 0);
}

static void stop_at_the_limit(struct session *s)
{
    size_t n_samples = 0;
    for (size_t i = 0; i < profile_n_series(s->capture->profile); i++)
        n_samples += profile_series(s->capture->profile, i).samples->len;
    if (s->is_stopping || (n_samples < MAX_SAMPLES && held_bytes(s) < STOP_AT_BYTES))
        return;
    OWNED_MESSAGE(Pcd__Warning) warning = wire_warning_new(
        "sample_limit", "lower -F", "the recording was ended at %s, to bound pcctl's memory",
        n_samples < MAX_SAMPLES ? "1 GiB" : "ten million samples");
    add_own_frame(s,
                  &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_WARNING, warning, warning));
    stop(s);
}

static void signal_command(const struct session *s, uint32_t number)
{
    Pcd__CommandSignal signal = PCD__COMMAND_SIGNAL__INIT;
    signal.number = number;
    if (fleet_link(s->fleet, 0))
        link_send(fleet_link(s->fleet, 0),
                  &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame,
                                               PCD__CLIENT_FRAME__BODY_COMMAND_SIGNAL,
                                               command_signal, &signal));
}

/* A command, or a line for each interval, has the terminal. */
static bool shows_progress(const struct capture *capture)
{
    const Pcd__Counting *counting = capture->request->counting;
    return !capture->recall && !capture->request->command && !(counting && counting->interval_ns);
}

static bool on_frame(void *context, size_t host, Pcd__Frame *frame, struct frame raw,
                     struct error *err)
{
    struct session *s = context;
    struct capture *capture = s->capture;
    if (s->command_is_remote && remote_command_handle(&s->command, fleet_link(s->fleet, 0), frame))
        return true;
    if (frame->body_case == PCD__FRAME__BODY_SOURCE)
        return error_set(err, ERROR_MALFORMED, 0, NULL,
                         "pcd sent a frame that belongs in files only");
    if (held_bytes(s) > LEAVE_AT_BYTES)
        return error_set(err, ERROR_LIMIT, 0, "lower -F, or record less at once",
                         "pcd sent more than the 1 GiB that pcctl holds of one recording");
    if (frame->body_case == PCD__FRAME__BODY_COMMAND_EXIT)
        capture->command_status = frame->command_exit->exit_code & 0xff;

    turn_to(s, host);
    if (!loader_add(s->loader, frame, err) ||
        (capture->hear && !capture->hear(capture->context, host, frame, s->loader, err)))
        return error_prefix(err, "pcd's stream cannot be used");
    if (capture->frames)
        frame_append_copy(capture->frames, raw);
    if (frame->body_case == PCD__FRAME__BODY_ARMED && capture->profile->series &&
        !capture->is_armed) {
        capture->is_armed = true;
        add_notes(s);
    }
    if (frame->body_case == PCD__FRAME__BODY_BATCH && capture->is_armed && shows_progress(capture))
        progress_show(capture->profile, capture->request->duration_ns, s->is_stopping);
    return true;
}

/* Gives false when the user has given up waiting. */
static bool handle_signal(struct session *s, int signals)
{
    struct capture *capture = s->capture;
    struct signalfd_siginfo taken;
    if (read(signals, &taken, sizeof taken) < 0 || !capture->is_armed)
        return false;
    if (capture->request->command && capture->command_status < 0) {
        /* The terminal has already sent it to a command that runs here, but for a hang-up to us as
         * its session's leader. */
        if (s->command_is_remote || taken.ssi_code != SI_KERNEL ||
            (taken.ssi_signo == SIGHUP && getsid(0) == getpid()))
            signal_command(s, taken.ssi_signo);
        return true;
    }
    if (s->interrupted_ns && clock_now_ns() - s->interrupted_ns > INTERRUPTS_SAME_NS)
        return false;
    s->interrupted_ns = clock_now_ns();
    capture->was_interrupted = true;
    stop(s);
    return true;
}

static void keep_up(struct session *s)
{
    stop_at_the_limit(s);
    if (s->capture->is_armed && clock_now_ns() - s->saved_ns > SAVE_INTERVAL_MS * NS_PER_MS) {
        s->saved_ns = clock_now_ns();
        if (s->capture->save && !s->capture->save(s->capture->context))
            stop(s);
    }
}

/* A command runs a moment before we hear that it does. Giving up then would leave it behind. */
static bool puts_signal_off(const struct session *s)
{
    return s->put_off_ns && !s->capture->is_armed &&
           clock_now_ns() - s->put_off_ns < LAUNCH_GRACE_MS * NS_PER_MS;
}

static void receive(struct session *s)
{
    struct capture *capture = s->capture;
    static const int for_a_command[] = {SIGQUIT, SIGUSR1, SIGUSR2, 0};
    OWNED_FD signals = interrupts_catch(capture->request->command ? for_a_command : NULL);
    Pcd__RecordRequest *request = (Pcd__RecordRequest *)capture->request;
    Pcd__ClientFrame record =
        WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_RECORD, record, request);
    Pcd__ClientFrame recall =
        WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_RECALL, recall, capture->recall);
    fleet_request(s->fleet, capture->recall ? &recall : &record);
    while (!fleet_is_done(s->fleet)) {
        bool takes_input =
            s->command_is_remote && capture->is_armed && remote_command_wants_input(&s->command);
        struct pollfd others[] = {{puts_signal_off(s) ? -1 : signals, POLLIN, 0},
                                  {takes_input ? STDIN_FILENO : -1, POLLIN, 0}};
        fleet_wait(s->fleet, others, COUNT_OF(others));
        if (others[1].revents && !fleet_is_done(s->fleet))
            remote_command_pass_input(&s->command, fleet_link(s->fleet, 0));
        keep_up(s);
        if (others[0].revents && capture->request->command && !s->put_off_ns)
            s->put_off_ns = clock_now_ns();
        if (others[0].revents && !puts_signal_off(s) && !handle_signal(s, signals)) {
            struct error err;
            error_set(&err, ERROR_FAILED, 0, NULL, "interrupted before pcd had %s",
                      capture->is_armed ? "finished" : "begun");
            on_failure(s, 0, &err);
            return;
        }
    }
}

bool capture_run(struct capture *capture, struct error *err)
{
    OWNED(loader) loader = loader_new(capture->profile);
    struct session s = {.capture = capture, .loader = loader, .err = err};
    struct fleet_callbacks callbacks = {on_frame, on_failure, &s};
    capture->command_status = -1;
    s.command_is_remote = capture->request->command && endpoint_has_agent(capture->endpoints);
    if (capture->request->command && !s.command_is_remote) {
        struct link *agent = agent_fork(capture->endpoints, err);
        if (!agent)
            return false;
        s.fleet = fleet_of_one(agent, callbacks);
    } else {
        s.fleet = fleet_connect(capture->endpoints, capture->n_endpoints, callbacks);
    }
    if (capture->request->wait && !fleet_is_done(s.fleet))
        fputs("Waiting for a container to start\n", stderr);
    receive(&s);
    fleet_free(s.fleet);
    if (shows_progress(capture))
        progress_clear();
    loader_end_recording(loader);
    return !s.has_failed &&
           (capture->is_armed ||
            error_set(err, ERROR_MALFORMED, 0, NULL, "pcd ended the recording before it began"));
}
