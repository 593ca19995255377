#include "transport/fleet.h"

/* So that one talkative host starves neither the others nor the caller. */
enum {
    FRAMES_AT_ONCE = 256
};

struct host {
    const struct endpoint *endpoint;
    struct link *link;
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
    host->link = link_open(host->endpoint, &host->failure);
    return NULL;
}

struct fleet *fleet_connect(const struct endpoint *endpoints, size_t n_hosts,
                            struct fleet_callbacks callbacks)
{
    struct fleet *fleet = fleet_new(n_hosts, callbacks);
    g_autofree GThread **threads = g_new0(GThread *, n_hosts);
    for (size_t i = n_hosts; i-- > 0;) {
        fleet->hosts[i].endpoint = &endpoints[i];
        if (i)
            threads[i] = g_thread_new("connect", connect_one, &fleet->hosts[i]);
        else
            connect_one(&fleet->hosts[i]);
    }
    for (size_t i = 0; i < n_hosts; i++) {
        if (threads[i])
            g_thread_join(threads[i]);
        if (!fleet->hosts[i].link)
            fail(fleet, i);
    }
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
