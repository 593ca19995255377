/* capture.h: receives a recording from each host, until all have ended, failed or been interrupted.
 */
#pragma once

#include "profile/loader.h"
#include "transport/carrier.h"

struct capture {
    const struct endpoint *endpoints;
    size_t n_endpoints;
    const Pcd__RecordRequest *request;
    GPtrArray *notes; /* or NULL */
    /* Called once sampling has begun, and then at least once a second. If it fails, the recording
     * is ended early. It may be NULL. */
    bool (*save)(void *context);
    void *context;
    /* What arrives is added to these: */
    struct profile *profile;
    GByteArray *frames; /* or NULL */
    /* If not NULL, it is given each frame that the loader has taken. A failure drops that host. */
    bool (*hear)(void *context, size_t host, const Pcd__Frame *frame, const struct loader *loader,
                 struct error *err);
    Pcd__RecallRequest *recall; /* if not NULL, it is sent in place of the request */
    bool is_armed;              /* on any host */
    bool was_interrupted;
    int command_status; /* -1 until the request's command has exited */
};

/* Fails if any host did. Ctrl-C ends the recording and is no failure; a second one gives up waiting
 * for the rest. With a command, signals are the command's, and its exit ends the recording. */
bool capture_run(struct capture *capture, struct error *err);
