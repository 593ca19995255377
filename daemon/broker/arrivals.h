/* arrivals.h: follows the engine during a recording. It passes on what becomes of the containers
 * that are attached, and brings in those that start: at their birth where BPF allows, and else
 * when the engine reports them. */
#pragma once

#include "broker/attachment.h"
#include "broker/selection.h"

struct arrival_callbacks {
    /* Takes over the target. Gives NULL if it is sampled already, or cannot be. */
    struct attachment *(*join)(void *context, struct target *target);
    void (*miss)(void *context, const struct error *err);
    /* A container that was attached at its birth has started. */
    void (*started)(void *context);
    /* All that the engine had to say has been heard. This alone may free the arrivals. */
    void (*caught_up)(void *context);
    void *context;
};

struct arrivals;
/* Borrows all three. The selection has an engine. */
struct arrivals *arrivals_new(struct rig *rig, struct selection *selection,
                              const GPtrArray *attachments, struct arrival_callbacks callbacks);
void arrivals_free(struct arrivals *arrivals);

void arrivals_start(struct arrivals *arrivals);
