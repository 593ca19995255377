/* workshop.h: what the readers of all runtimes in one recording share. */
#pragma once

#include "worker/broker_link.h"
#include "worker/drain.h"
#include "worker/runtimes/code_index.h"

/* It may be given the same message again and again. */
typedef void workshop_warn_fn(void *context, const char *message, const char *hint);

struct workshop {
    struct broker_link *broker;
    struct drain *drain;
    struct glossary *glossary;
    struct memory_cache *cache;
    struct python_slots *python_slots; /* NULL with the back end `copy` */
    GQueue runtimes;                   /* kept by runtime.c */
    /* For workshop.c alone: */
    workshop_warn_fn *warn;
    void *context;
    uint64_t hurried_ns;
    uint64_t stirred_ns;
};

/* Borrows the link and the drain. */
struct workshop *workshop_new(struct broker_link *broker, struct drain *drain,
                              workshop_warn_fn *warn, void *context);
/* After its runtimes. */
void workshop_free(struct workshop *workshop);
DEFINE_OWNED(workshop);

/* Says what frames are missing, and how to get them. */
G_GNUC_PRINTF(3, 4)
void workshop_warn(struct workshop *workshop, const char *hint, const char *format, ...);

/* What a sample points to must be read before it changes, so these bring the next looks forward:
 * for a runtime that has just appeared, and for one that runs code not seen before. */
void workshop_hurry(struct workshop *workshop);
void workshop_note_change(struct workshop *workshop, enum code_change change);
/* How soon to look again, or 0 if the recording's own pace will do. */
uint64_t workshop_pause_ns(const struct workshop *workshop);
