/* fleet.h: one request put to several hosts at once. A host that fails costs only its own part. */
#pragma once

#include "transport/link.h"

struct fleet_callbacks {
    /* A failure drops that host. */
    bool (*on_frame)(void *context, size_t host, Pcd__Frame *frame, struct frame raw,
                     struct error *err);
    /* Where there are several hosts, the cause begins with this one's URL. */
    void (*on_failure)(void *context, size_t host, const struct error *err);
    void *context;
};

struct fleet;
/* Borrows the endpoints, and connects to them side by side. */
struct fleet *fleet_connect(const struct endpoint *endpoints, size_t n_hosts,
                            struct fleet_callbacks callbacks);
/* Takes over the link. */
struct fleet *fleet_of_one(struct link *link, struct fleet_callbacks callbacks);
void fleet_free(struct fleet *fleet);
DEFINE_OWNED(fleet);

void fleet_request(struct fleet *fleet, const Pcd__ClientFrame *request);
/* The same, and waits until every host has ended or failed. */
void fleet_ask(struct fleet *fleet, const Pcd__ClientFrame *request);
/* Asks each host that is still there to end its recording. */
void fleet_stop(struct fleet *fleet);
/* NULL once that host has ended or failed. */
struct link *fleet_link(const struct fleet *fleet, size_t host);
bool fleet_is_done(const struct fleet *fleet);

/* Waits a moment for the hosts or for `others`, whose revents it sets, and reports what came. */
void fleet_wait(struct fleet *fleet, struct pollfd *others, size_t n_others);

/* Of struct error. Prints all but the last, which is left in `err` as the command's own. */
void fleet_pass_on_failures(const GArray *failures, struct error *err);
