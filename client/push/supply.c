#include "push/supply.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "push/tidings.h"
#include "transport/link.h"

#define FIRST_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (15 * NS_PER_S)
/* For the rest of the recording to come, once it has been stopped. */
#define PATIENCE_NS (10 * NS_PER_S)

struct supply {
    GThread *thread;
    int stop_fd; /* an eventfd, which is never read */
    int bell;
    GMutex lock;
    struct supply_state state; /* only the thread writes it, and under the lock */
    /* The thread's own: */
    struct endpoint endpoint;
    Pcd__RecordRequest request;
    struct packer *packer;
    uint64_t end_ns;  /* on the clock; 0 for never */
    uint64_t lost_ns; /* when the last recording failed */
    bool has_complained;
    bool insists;
};

/* One connection. */
struct attempt {
    struct link *link;
    uint64_t stopped_ns; /* or 0 */
    bool is_armed;
    bool is_over;
    bool needs_plainer_request;
};

static void publish(struct supply *supply, const struct supply_state *state)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&supply->lock);
    supply->state = *state;
    eventfd_write(supply->bell, 1);
}

static bool await_stop(const struct supply *supply, uint64_t time_ns)
{
    return poll(&(struct pollfd){supply->stop_fd, POLLIN, 0}, 1, (int)(time_ns / NS_PER_MS)) > 0;
}

static const char *host_of(const struct supply *supply)
{
    return supply->endpoint.url ? supply->endpoint.url : "this host";
}

static void note_armed(struct supply *supply, struct attempt *attempt)
{
    attempt->is_armed = true;
    if (supply->request.duration_ns && !supply->end_ns)
        supply->end_ns = clock_now_ns() + supply->request.duration_ns;
    supply->request.wait = false;
    /* Or a private pcd would take over for good while the service restarts. */
    const struct carrier *carrier = link_carrier(attempt->link);
    if (!supply->endpoint.url && !carrier->child)
        supply->endpoint.url = carrier->socket_url;
    if (supply->has_complained)
        tidings_say("Recording on %s again, after a gap of %.1f s", host_of(supply),
                    clock_seconds(clock_now_ns() - supply->lost_ns));
    supply->has_complained = false;
    publish(supply, &(struct supply_state){.phase = SUPPLY_BEGUN});
}

static bool take_frame(struct supply *supply, struct attempt *attempt, const Pcd__Frame *frame,
                       struct error *err)
{
    if (frame->body_case == PCD__FRAME__BODY_HELLO && supply->request.standing &&
        !wire_has_feature(frame->hello, "standing"))
        attempt->is_over = attempt->needs_plainer_request = true;
    if (frame->body_case == PCD__FRAME__BODY_ARMED)
        note_armed(supply, attempt);
    if (frame->body_case != PCD__FRAME__BODY_END)
        return packer_add(supply->packer, frame, err);
    attempt->is_over = true;
    if (!attempt->is_armed)
        return error_set(err, ERROR_FAILED, 0, NULL, "pcd ended the recording before it began");
    return packer_add(supply->packer, frame, err) &&
           (frame->end->reason != PCD__END__REASON__STOPPED || attempt->stopped_ns ||
            error_set(err, ERROR_CLOSED, 0, NULL, "pcd stopped the recording"));
}

static bool take_turn(struct supply *supply, struct attempt *attempt, struct error *err)
{
    OWNED_MESSAGE(Pcd__Frame) frame = NULL;
    struct frame raw;
    enum link_status status = link_next(attempt->link, &frame, &raw, err);
    if (status == LINK_FAILED || (status == LINK_FRAME && !take_frame(supply, attempt, frame, err)))
        return false;
    struct pollfd waits[] = {link_poll(attempt->link),
                             {attempt->stopped_ns ? -1 : supply->stop_fd, POLLIN, 0}};
    poll(waits, COUNT_OF(waits), status == LINK_FRAME ? 0 : LINK_POLL_MS);
    if (waits[1].revents && !attempt->is_over) {
        attempt->stopped_ns = clock_now_ns();
        attempt->is_over = !attempt->is_armed;
        link_stop(attempt->link);
        return attempt->is_armed ||
               error_set(err, ERROR_FAILED, 0, NULL, "interrupted before pcd had begun");
    }
    return !attempt->stopped_ns || clock_now_ns() - attempt->stopped_ns < PATIENCE_NS ||
           error_set(err, ERROR_TIMEOUT, 0, NULL, "pcd did not finish the recording in time");
}

static bool record(struct supply *supply, struct attempt *attempt, struct error *err)
{
    OWNED(link) link = link_open(&supply->endpoint, err);
    if (!link)
        return false;
    *attempt = (struct attempt){.link = link};
    if (supply->end_ns)
        supply->request.duration_ns = MAX(clock_since(clock_now_ns(), supply->end_ns), NS_PER_MS);
    link_request(link,
                 &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_RECORD,
                                              record, &supply->request),
                 -1);
    bool ok = true;
    while (ok && !attempt->is_over)
        ok = take_turn(supply, attempt, err);
    packer_flush(supply->packer);
    attempt->link = NULL;
    return ok;
}

/* Each time anew, since the pcd that comes back may be a newer one. */
static bool record_as_able(struct supply *supply, struct attempt *attempt, struct error *err)
{
    supply->request.standing = true;
    bool ok = record(supply, attempt, err);
    if (!attempt->needs_plainer_request)
        return ok;
    struct error warning;
    error_set(&warning, ERROR_UNSUPPORTED, 0, "upgrade that pcd",
              "the pcd of %s is too old to wait for containers, so push ends when its targets do",
              host_of(supply));
    tidings_warn("old pcd", &warning);
    supply->request.standing = false;
    return record(supply, attempt, err);
}

/* To wait for a PID to come back would be to profile a stranger. */
static bool has_lost_a_pid(const struct supply *supply, const struct error *err)
{
    for (size_t i = 0; i < supply->request.n_targets; i++)
        if (supply->request.targets[i]->pid && err->kind == ERROR_NOT_FOUND)
            return true;
    return false;
}

static void complain(struct supply *supply, const struct error *fault)
{
    struct error told = *fault;
    error_prefix(&told, "not recording on %s, and trying again", host_of(supply));
    g_autofree char *topic = g_strdup_printf("host %s %d", host_of(supply), fault->kind);
    supply->has_complained |= tidings_warn(topic, &told);
}

static void *run(void *context)
{
    struct supply *supply = context;
    struct supply_state state = {0};
    supply->lost_ns = clock_now_ns();
    for (uint64_t pause_ns = FIRST_PAUSE_NS;; pause_ns = MIN(2 * pause_ns, LONGEST_PAUSE_NS)) {
        struct attempt attempt = {0};
        uint64_t start_ns = clock_now_ns();
        state.has_fault = !record_as_able(supply, &attempt, &state.fault);
        state.phase = supply->state.phase == SUPPLY_BEGUN ? SUPPLY_BEGUN : SUPPLY_REFUSED;
        if (!state.has_fault || await_stop(supply, 0) || has_lost_a_pid(supply, &state.fault) ||
            (state.phase == SUPPLY_REFUSED && !supply->insists))
            break;
        if (attempt.is_armed)
            supply->lost_ns = clock_now_ns();
        if (attempt.is_armed && supply->lost_ns - start_ns > LONGEST_PAUSE_NS)
            pause_ns = FIRST_PAUSE_NS;
        publish(supply, &state);
        /* A first failure may end the whole push, which then tells of it. */
        if (state.phase == SUPPLY_BEGUN || pause_ns > FIRST_PAUSE_NS)
            complain(supply, &state.fault);
        uint64_t left_ns =
            supply->end_ns ? clock_since(clock_now_ns(), supply->end_ns) : UINT64_MAX;
        if (await_stop(supply, MIN(pause_ns, left_ns)) || left_ns <= pause_ns)
            break;
    }
    state.has_ended = true;
    publish(supply, &state);
    return NULL;
}

struct supply *supply_start(struct endpoint endpoint, const Pcd__RecordRequest *request,
                            struct packing packing, bool insists)
{
    struct supply *supply = g_new0(struct supply, 1);
    supply->insists = insists;
    if ((supply->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        g_error("cannot make an eventfd: %s", g_strerror(errno));
    supply->bell = spool_bell(packing.spool);
    g_mutex_init(&supply->lock);
    supply->endpoint = endpoint;
    supply->request = *request;
    supply->packer = packer_new(packing);
    supply->thread = g_thread_new("supply", run, supply);
    return supply;
}

void supply_free(struct supply *supply)
{
    if (!supply)
        return;
    supply_stop(supply);
    g_thread_join(supply->thread);
    packer_free(supply->packer);
    fd_close(&supply->stop_fd);
    g_mutex_clear(&supply->lock);
    g_free(supply);
}

void supply_stop(struct supply *supply)
{
    eventfd_write(supply->stop_fd, 1);
}

struct supply_state supply_state(struct supply *supply)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&supply->lock);
    return supply->state;
}
