/* shift.h: one run of `pcctl push`, from the first connection to the last parcel. */
#pragma once

#include "push/supply.h"
#include "push/upload.h"

/* All borrowed. */
struct shift_plan {
    const struct endpoint *endpoints;
    size_t n_endpoints;
    const Pcd__RecordRequest *request;
    struct packing packing;
    struct upload_route *route;
};

enum shift_result {
    SHIFT_WHOLE,
    SHIFT_PARTIAL, /* some was sent, or is on disk */
    SHIFT_FAILED,
};

/* Ends with the recordings or at a signal. Unless it was whole, `err` says why. */
enum shift_result shift_run(const struct shift_plan *plan, struct error *err);
