#include "transport/fleet.h"

#include "base/clock.h"

/* So that one talkative host starves neither the others nor the caller. */
enum {
    FRAMES_AT_ONCE = 256
};

#define STALE_AFTER_NS NS_PER_S

struct host {
    const struct endpoint *endpoint;
    struct link *link;
    uint64_t opened_ns;
    struct error failure;
};

struct fleet {
    struct fleet_callbacks callbacks;
    bool has_more; /* frames that are already here */
    size_t n_hosts;
    struct host hosts[];
};

static struct fleet *fleet_new(size_t n_hosts, struct fleet_callbacks callbacks)
{
    struct fleet *fleet = g_malloc0(sizeof *fleet + n_hosts * sizeof *fleet->hosts);
    fleet->callbacks = callbacks;
    fleet->n_hosts = n_hosts;
    return fleet;
}

static void fail(struct fleet *fleet, size_t index)
{
    struct host *host = &fleet->hosts[index];
    link_free(MOVE(host->link));
    if (fleet->n_hosts > 1)
        error_prefix(&host->failure, "%s", host->endpoint->url);
    fleet->callbacks.on_failure(fleet->callbacks.context, index, &host->failure);
}

static void *connect_one(void *context)
{
    struct host *host = context;
    link_free(host->link);
    host->link = link_open(host->endpoint, &host->failure);
    host->opened_ns = clock_now_ns();
    return NULL;
}

static void connect_at_once(GPtrArray *hosts)
{
    g_autofree GThread **threads = g_new0(GThread *, hosts->len);
    for (guint i = 1; i < hosts->len; i++)
        threads[i] = g_thread_new("connect", connect_one, hosts->pdata[i]);
    if (hosts->len)
        connect_one(hosts->pdata[0]);
    for (guint i = 1; i < hosts->len; i++)
        g_thread_join(threads[i]);
}

/* pcd drops a connection that brings no request in time. An agent waits for ever. */
static bool is_stale(const struct host *host)
{
    return host->link && !endpoint_has_agent(host->endpoint) &&
           clock_now_ns() - host->opened_ns > STALE_AFTER_NS;
}

struct fleet *fleet_connect(const struct endpoint *endpoints, size_t n_hosts,
                            struct fleet_callbacks callbacks)
{
    struct fleet *fleet = fleet_new(n_hosts, callbacks);
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (size_t i = 0; i < n_hosts; i++) {
        fleet->hosts[i].endpoint = &endpoints[i];
        g_ptr_array_add(due, &fleet->hosts[i]);
    }
    connect_at_once(due);

    /* Once more, for those that have had to wait for a slow or silent one. */
    g_ptr_array_set_size(due, 0);
    for (size_t i = 0; i < n_hosts; i++)
        if (is_stale(&fleet->hosts[i]))
            g_ptr_array_add(due, &fleet->hosts[i]);
    connect_at_once(due);

    for (size_t i = 0; i < n_hosts; i++)
        if (!fleet->hosts[i].link)
            fail(fleet, i);
    return fleet;
}

struct fleet *fleet_of_one(struct link *link, struct fleet_callbacks callbacks)
{
    struct fleet *fleet = fleet_new(1, callbacks);
    fleet->hosts[0].link = link;
    return fleet;
}

void fleet_free(struct fleet *fleet)
{
    for (size_t i = 0; fleet && i < fleet->n_hosts; i++)
        link_free(fleet->hosts[i].link);
    g_free(fleet);
}

void fleet_request(struct fleet *fleet, const Pcd__ClientFrame *request)
{
    for (size_t i = 0; i < fleet->n_hosts; i++)
        if (fleet->hosts[i].link)
            link_request(fleet->hosts[i].link, request, -1);
}

void fleet_ask(struct fleet *fleet, const Pcd__ClientFrame *request)
{
    fleet_request(fleet, request);
    while (!fleet_is_done(fleet))
        fleet_wait(fleet, NULL, 0);
}

void fleet_stop(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->n_hosts; i++)
        if (fleet->hosts[i].link)
            link_stop(fleet->hosts[i].link);
}

struct link *fleet_link(const struct fleet *fleet, size_t host)
{
    return fleet->hosts[host].link;
}

bool fleet_is_done(const struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->n_hosts; i++)
        if (fleet->hosts[i].link)
            return false;
    return true;
}

static void receive(struct fleet *fleet, size_t index)
{
    struct host *host = &fleet->hosts[index];
    for (int n = 0; host->link && n < FRAMES_AT_ONCE; n++) {
        OWNED_MESSAGE(Pcd__Frame) frame = NULL;
        struct frame raw;
        enum link_status status = link_next(host->link, &frame, &raw, &host->failure);
        if (status == LINK_WAITING)
            return;
        if (status == LINK_FAILED ||
            !fleet->callbacks.on_frame(fleet->callbacks.context, index, frame, raw, &host->failure))
            fail(fleet, index);
        else if (frame->body_case == PCD__FRAME__BODY_END)
            link_free(MOVE(host->link));
    }
    fleet->has_more |= host->link != NULL;
}

void fleet_wait(struct fleet *fleet, struct pollfd *others, size_t n_others)
{
    g_autofree struct pollfd *waits = g_new0(struct pollfd, fleet->n_hosts + n_others);
    for (size_t i = 0; i < n_others; i++)
        waits[i] = others[i];
    for (size_t i = 0; i < fleet->n_hosts; i++)
        waits[n_others + i] =
            fleet->hosts[i].link ? link_poll(fleet->hosts[i].link) : (struct pollfd){.fd = -1};
    poll(waits, fleet->n_hosts + n_others, fleet->has_more ? 0 : LINK_POLL_MS);
    for (size_t i = 0; i < n_others; i++)
        others[i] = waits[i];
    fleet->has_more = false;
    for (size_t i = 0; i < fleet->n_hosts; i++)
        receive(fleet, i);
}

void fleet_pass_on_failures(const GArray *failures, struct error *err)
{
    for (guint i = 0; i < failures->len; i++) {
        if (i)
            error_print(err, "pcctl");
        *err = g_array_index(failures, struct error, i);
    }
}
