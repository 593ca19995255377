/* upload.h: one attempt to post a parcel, and what its outcome means. */
#pragma once

#include "push/libcurl.h"
#include "push/protocol.h"

/* The strings are borrowed. */
struct upload_route {
    const struct protocol *protocol;
    const char *url;
    const char *ca_file;     /* or NULL */
    const char *header_file; /* or NULL */
    GPtrArray *headers;      /* as last read from that; or NULL */
};

/* Reads the files that it names. The route then owns its headers. */
bool upload_route_open(struct upload_route *route, struct error *err);
void upload_route_close(struct upload_route *route);
/* For a token that has been replaced. Keeps the headers that it has if the file will not do. */
void upload_route_refresh(struct upload_route *route);

enum upload_outcome {
    UPLOAD_TAKEN,
    UPLOAD_REJECTED, /* this parcel, for good */
    UPLOAD_DOUBTFUL, /* the fault may be the parcel's or the store's */
    UPLOAD_UNAUTHORIZED,
    UPLOAD_POSTPONED, /* no parcel would have fared better */
};

struct upload_result {
    enum upload_outcome outcome;
    long status;             /* or 0 if there was no answer */
    uint64_t retry_after_ns; /* or 0 */
    struct error why;        /* its cause is empty if there is nothing to tell */
};

struct upload;
/* Takes over the parcel, and borrows the route. */
struct upload *upload_new(const struct upload_route *route, struct parcel *parcel);
void upload_free(struct upload *upload);

/* For a multi handle to run. */
CURL *upload_handle(const struct upload *upload);
struct upload_result upload_judge(const struct upload *upload, CURLcode code);
