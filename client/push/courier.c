#include "push/courier.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "push/tidings.h"

#define FIRST_PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_S)
#define HURRIED_PAUSE_NS NS_PER_S
/* One at a time keeps the order, but at this pace could not keep up with many containers. */
#define FAR_NS (100 * NS_PER_MS)
#define SLOW_NS (5 * NS_PER_S)

enum {
    MAX_TRIPS = 8,
    MAX_STRIKES = 10,
    MAX_WAIT_MS = 1000,
};

struct trip {
    struct upload *upload; /* NULL if there is none */
    struct spool_ticket *ticket;
    uint64_t start_ns;
    bool is_slow;
};

struct courier {
    struct upload_route *route;
    struct spool *spool;
    CURLM *multi;
    struct trip trips[MAX_TRIPS];
    unsigned n_trips;
    unsigned most_trips;
    struct courier_state state;
    uint64_t pause_ns;       /* 0 unless the last attempt failed */
    uint64_t asked_until_ns; /* by Retry-After */
    bool is_hurried;
    bool has_complained;
    bool doubts_backlog; /* it may be too old for the store, so fresh parcels go first */
};

struct courier *courier_new(struct upload_route *route, struct spool *spool)
{
    struct courier courier = {
        .route = route, .spool = spool, .multi = libcurl.multi_init(), .most_trips = 1};
    if (!courier.multi)
        g_error("out of memory");
    return g_memdup2(&courier, sizeof courier);
}

static void end_trip(struct courier *c, struct trip *trip, bool is_settled)
{
    libcurl.multi_remove_handle(c->multi, upload_handle(trip->upload));
    upload_free(MOVE(trip->upload));
    (is_settled ? spool_remove : spool_put_back)(c->spool, trip->ticket);
    c->state.is_sending = --c->n_trips;
}

void courier_free(struct courier *c)
{
    if (!c)
        return;
    for (size_t i = 0; i < MAX_TRIPS; i++)
        if (c->trips[i].upload)
            end_trip(c, &c->trips[i], false);
    libcurl.multi_cleanup(c->multi);
    g_free(c);
}

static void start_trips(struct courier *c)
{
    for (struct trip *trip = c->trips; trip < c->trips + MAX_TRIPS; trip++) {
        if (c->n_trips >= c->most_trips || clock_now_ns() < c->state.resumes_ns)
            return;
        if (trip->upload)
            continue;
        struct parcel *parcel = NULL;
        if (!(trip->ticket = spool_take(c->spool, c->doubts_backlog, &parcel))) {
            c->doubts_backlog &= c->n_trips > 0;
            return;
        }
        trip->upload = upload_new(c->route, parcel);
        trip->start_ns = clock_now_ns();
        trip->is_slow = false;
        if (libcurl.multi_add_handle(c->multi, upload_handle(trip->upload)) != CURLM_OK)
            g_error("out of memory");
        c->state.is_sending = ++c->n_trips;
    }
}

/* The pause is uneven, so that a fleet does not come back all at once. */
static void back_off(struct courier *c, uint64_t asked_ns)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns >= c->state.resumes_ns) /* trips that fail together count once */
        c->pause_ns = CLAMP(c->pause_ns * 2, FIRST_PAUSE_NS,
                            c->is_hurried ? HURRIED_PAUSE_NS : LONGEST_PAUSE_NS);
    c->asked_until_ns = MAX(c->asked_until_ns, now_ns + asked_ns);
    uint64_t pause_ns = (uint64_t)((double)c->pause_ns * g_random_double_range(0.5, 1));
    c->state.resumes_ns = MAX(c->asked_until_ns, now_ns + pause_ns);
    c->most_trips = 1;
}

/* A failure counts against a parcel only if the store has taken another since its last. */
static bool strikes_out(const struct courier *c, struct spool_ticket *ticket)
{
    ticket->n_strikes += !ticket->n_strikes || ticket->mark != c->state.n_taken;
    ticket->mark = c->state.n_taken;
    return ticket->n_strikes >= MAX_STRIKES;
}

static void note_success(struct courier *c, const struct trip *trip)
{
    uint64_t took_ns = clock_now_ns() - trip->start_ns;
    if (c->has_complained)
        tidings_say("The store is taking profiles again");
    else if (!c->state.n_taken)
        tidings_say("The store has taken the first profile");
    c->has_complained = false;
    c->state.n_taken++;
    c->pause_ns = 0;
    c->most_trips = took_ns > FAR_NS ? MIN(c->most_trips + 1, MAX_TRIPS) : 1;
}

static void conclude(struct courier *c, struct trip *trip, CURLcode code)
{
    struct upload_result result = upload_judge(trip->upload, code);
    /* Or one start with a wrong --url would empty the spool. */
    if (result.outcome == UPLOAD_REJECTED && trip->ticket->is_inherited && !c->state.n_taken)
        result.outcome = UPLOAD_DOUBTFUL;
    if (result.outcome == UPLOAD_DOUBTFUL) {
        c->doubts_backlog = true;
        if (strikes_out(c, trip->ticket))
            result.outcome = UPLOAD_REJECTED;
    }
    bool is_settled = result.outcome == UPLOAD_TAKEN || result.outcome == UPLOAD_REJECTED;
    if (result.outcome == UPLOAD_TAKEN) {
        note_success(c, trip);
    } else if (result.outcome == UPLOAD_REJECTED) {
        c->state.n_rejected++;
        c->state.fault = result.why;
        error_prefix(&result.why, "a profile was rejected, and is dropped");
    } else {
        c->state.fault = result.why;
        back_off(c, result.retry_after_ns);
        error_prefix(&result.why, "trying again in %.1f s",
                     clock_seconds(clock_since(clock_now_ns(), c->state.resumes_ns)));
    }
    end_trip(c, trip, is_settled);
    g_autofree char *topic = g_strdup_printf("store %d %ld %d", is_settled, result.status, code);
    if (*result.why.cause && tidings_warn(topic, &result.why))
        c->has_complained |= !is_settled;
    if (result.outcome == UPLOAD_UNAUTHORIZED)
        upload_route_refresh(c->route);
}

static void advance(struct courier *c)
{
    int ignored;
    libcurl.multi_perform(c->multi, &ignored);
    for (const CURLMsg *message; (message = libcurl.multi_info_read(c->multi, &ignored));) {
        struct trip *trip = c->trips;
        while (!trip->upload || upload_handle(trip->upload) != message->easy_handle)
            trip++;
        conclude(c, trip, message->data.result);
    }
}

static void notice_slowness(struct courier *c)
{
    for (struct trip *trip = c->trips; trip < c->trips + MAX_TRIPS; trip++) {
        if (trip->upload && !trip->is_slow && clock_now_ns() - trip->start_ns > SLOW_NS) {
            trip->is_slow = true;
            struct error err;
            error_set(&err, ERROR_TIMEOUT, 0, NULL, "the store is slow: no answer after %.0f s",
                      clock_seconds(SLOW_NS));
            tidings_warn("store slow", &err);
            c->state.fault = err;
        }
    }
}

void courier_work(struct courier *c, int fd)
{
    uint64_t pause_ns = clock_since(clock_now_ns(), c->state.resumes_ns);
    start_trips(c);
    int wait_ms = (int)(pause_ns ? MIN(pause_ns / NS_PER_MS + 1, MAX_WAIT_MS) : MAX_WAIT_MS);
    struct curl_waitfd others[] = {{fd, CURL_WAIT_POLLIN, 0},
                                   {spool_bell(c->spool), CURL_WAIT_POLLIN, 0}};
    libcurl.multi_wait(c->multi, others, COUNT_OF(others), wait_ms, NULL);
    eventfd_t rings;
    eventfd_read(spool_bell(c->spool), &rings);
    advance(c);
    notice_slowness(c);
}

void courier_hurry(struct courier *c)
{
    c->is_hurried = true;
    c->state.resumes_ns = c->asked_until_ns;
}

const struct courier_state *courier_state(const struct courier *c)
{
    return &c->state;
}
