#include "commands/capture.h"

#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "profile/loader.h"
#include "terminal/progress.h"
#include "transport/link.h"

enum {
    SAVE_INTERVAL_MS = 700, /* batches come four times a second */
    /* `timeout` and `sudo` can each deliver one signal twice. */
    SAME_INTERRUPT_MS = 500,
    MAX_SAMPLES = 10000000, /* about 500 MB */
};

struct session {
    struct capture *capture;
    struct link *link;
    struct loader *loader;
    int signals;
    uint64_t saved_ns;
    uint64_t interrupted_ns;
    bool is_stopping;
    bool has_ended;
};

/* The signals stay blocked afterwards, so that none cuts the writing of the outputs short. */
static int catch_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (signal(SIGHUP, SIG_DFL) == SIG_IGN) /* as under nohup */
        signal(SIGHUP, SIG_IGN);
    else
        sigaddset(&set, SIGHUP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

static void stop(struct session *s)
{
    if (!s->is_stopping)
        link_stop(s->link);
    s->is_stopping = true;
}

static bool handle_interrupt(struct session *s, struct error *err)
{
    struct signalfd_siginfo taken;
    if (read(s->signals, &taken, sizeof taken) < 0 || !s->capture->is_armed ||
        (s->interrupted_ns && clock_now_ns() - s->interrupted_ns > SAME_INTERRUPT_MS * NS_PER_MS))
        return error_set(err, ERROR_FAILED, 0, NULL, "interrupted before pcd had %s",
                         s->capture->is_armed ? "finished" : "begun");
    s->interrupted_ns = clock_now_ns();
    s->capture->was_interrupted = true;
    stop(s);
    return true;
}

static void add_own_frame(struct session *s, const Pcd__Frame *frame)
{
    struct error cannot_fail;
    loader_add(s->loader, frame, &cannot_fail);
    frame_append(s->capture->frames, &frame->base);
}

static void add_notes(struct session *s)
{
    for (guint i = 0; i < s->capture->notes->len; i++) {
        g_autofree char *note = g_utf8_make_valid(s->capture->notes->pdata[i], -1);
        Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_NOTE, note, note);
        add_own_frame(s, &frame);
    }
}

static void stop_at_the_limit(struct session *s)
{
    if (s->is_stopping || s->capture->profile->samples->len < MAX_SAMPLES)
        return;
    Pcd__Warning warning = PCD__WARNING__INIT;
    warning.code = "sample_limit";
    warning.message = "the recording was ended at ten million samples, to bound pcctl's memory";
    warning.hint = "lower -F";
    add_own_frame(s,
                  &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_WARNING, warning, &warning));
    stop(s);
}

static bool handle_frame(struct session *s, const Pcd__Frame *frame, struct frame raw,
                         struct error *err)
{
    struct capture *capture = s->capture;
    if (!loader_add(s->loader, frame, err))
        return error_prefix(err, "pcd's stream cannot be read");
    frame_append_copy(capture->frames, raw);
    s->has_ended = frame->body_case == PCD__FRAME__BODY_END;
    if (frame->body_case == PCD__FRAME__BODY_ARMED && capture->profile->series &&
        !capture->is_armed) {
        capture->is_armed = true;
        add_notes(s);
    }
    if (!capture->is_armed || s->has_ended)
        return true;

    stop_at_the_limit(s);
    if (clock_now_ns() - s->saved_ns > SAVE_INTERVAL_MS * NS_PER_MS) {
        s->saved_ns = clock_now_ns();
        if (!capture->save(capture->context))
            stop(s);
    }
    if (frame->body_case == PCD__FRAME__BODY_BATCH)
        progress_show(capture->profile, capture->request->duration_ns, s->is_stopping);
    return true;
}

static bool receive(struct session *s, struct error *err)
{
    while (!s->has_ended) {
        OWNED_MESSAGE(Pcd__Frame) frame = NULL;
        struct frame raw;
        enum link_status status = link_next(s->link, s->signals, &frame, &raw, err);
        if (status == LINK_FAILED ||
            !(status == LINK_FRAME ? handle_frame(s, frame, raw, err) : handle_interrupt(s, err)))
            return false;
    }
    return s->capture->is_armed ||
           error_set(err, ERROR_MALFORMED, 0, NULL, "pcd ended the recording before it began");
}

bool capture_run(struct capture *capture, struct error *err)
{
    OWNED_FD signals = catch_signals();
    Pcd__ClientFrame request = WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_RECORD, record,
                                         (Pcd__RecordRequest *)capture->request);
    OWNED(link) link = link_open(capture->host, &request, err);
    OWNED(loader) loader = loader_new(capture->profile);
    struct session s = {.capture = capture, .link = link, .loader = loader, .signals = signals};
    bool ok = link && receive(&s, err);
    progress_clear();
    if (!ok && capture->is_armed) {
        /* Stored, so that whoever opens the file later learns why it is short. */
        OWNED_MESSAGE(Pcd__Error) fault = wire_error_pack(err);
        Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_ERROR, error, fault);
        add_own_frame(&s, &frame);
    }
    loader_end_recording(loader);
    return ok;
}
