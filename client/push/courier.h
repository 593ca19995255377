/* courier.h: takes parcels from the spool to the store, and tries again when that fails. It never
 * blocks but to wait. Use from one thread. */
#pragma once

#include "push/spool.h"
#include "push/upload.h"

struct courier;
/* Borrows both. */
struct courier *courier_new(struct upload_route *route, struct spool *spool);
/* What is on its way goes back to the spool. */
void courier_free(struct courier *courier);
DEFINE_OWNED(courier);

/* Does what is due, after waiting a second at most for the store, the spool or `fd`. */
void courier_work(struct courier *courier, int fd);

/* For the last moments: cuts its own pauses short, but not one that the store asked for. */
void courier_hurry(struct courier *courier);

struct courier_state {
    uint64_t n_taken;
    uint64_t n_rejected;
    uint64_t resumes_ns; /* on the clock: nothing is sent before then */
    bool is_sending;
    struct error fault; /* the last; its cause is empty if there has been none */
};
const struct courier_state *courier_state(const struct courier *courier);
