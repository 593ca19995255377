/* capture.h: receives one recording from pcd, until it ends, fails or is interrupted. */
#pragma once

#include "profile/profile.h"

struct capture {
    const char *host;
    const Pcd__RecordRequest *request;
    GPtrArray *notes;
    /* Called once sampling has begun, and then at least once a second. If it fails, the recording
     * is ended early. */
    bool (*save)(void *context);
    void *context;
    /* What arrives is added to these: */
    struct profile *profile;
    GByteArray *frames;
    bool is_armed;
    bool was_interrupted;
};

/* Ctrl-C ends the recording and is no failure. A second one gives up waiting for the rest. */
bool capture_run(struct capture *capture, struct error *err);
