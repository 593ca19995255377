/* runtime_kind.h: what the reader of one kind of runtime provides. runtime.c lists them all. */
#pragma once

#include "object/export_table.h"
#include "worker/runtimes/subject.h"
#include "worker/unwind/unwinder.h"

/* What one file of a runtime says about itself. It begins a structure of the kind's own. */
struct runtime_build {
    const struct runtime_kind *kind;
    struct error problem; /* why its frames cannot be had, if it has a cause */
};

/* A sample's user stack, leaf first, to which a reader may add. */
struct woven_stack {
    struct site **frames;
    const uint64_t *sps; /* of each frame */
    size_t n_frames;
    size_t max_frames;
    Pcd__Walk walk;
};

/* A reader serves one process. All but the first three functions may be NULL. */
struct runtime_kind {
    /* For g_free, or NULL if the file is not such a runtime. */
    struct runtime_build *(*study)(const struct export_table *exports);
    /* Borrows all three, which outlive the reader. `bias` turns the file's addresses into the
     * process's. It must be cheap, since most processes are never sampled. */
    void *(*open)(struct subject *subject, const struct runtime_build *build,
                  const struct module *module, uint64_t bias);
    void (*close)(void *reader);
    /* Before each haul of records. */
    void (*look)(void *reader);
    /* Whether this is code in the runtime's own file that unwind tables do not describe. */
    bool (*claims)(void *reader, const struct site *site);
    /* For a frame in such code, or in generated code. */
    enum guidance (*guide)(void *reader, struct guided_step *step);
    /* Adds the frames that a sample carries, once its native stack has been walked. */
    void (*weave)(void *reader, const struct record *sample, struct woven_stack *stack);
    /* Takes a record of the kind RECORD_CODE. */
    void (*learn)(void *reader, const struct record *record);
};

extern const struct runtime_kind hotspot_kind;
extern const struct runtime_kind python_kind;
extern const struct runtime_kind v8_kind;
