/* module_table.h: the modules of a recording. A file is opened at first sight, because only an
 * open file is sure to survive its container. Targets never share one. */
#pragma once

#include "worker/broker_link.h"
#include "worker/module.h"
#include "worker/record.h"

/* Called with the ID of each module that the table lets go of. */
typedef void module_forget_fn(void *context, uint32_t id);

struct module_table;
/* Borrows the link. */
struct module_table *module_table_new(struct broker_link *broker, module_forget_fn *on_forget,
                                      void *context);
void module_table_free(struct module_table *table);
DEFINE_OWNED(module_table);

/* A task's mapping of a file, or of anything else. */
struct sighting {
    uint32_t target;
    uint32_t tid;
    const struct mapping_facts *mapping;
    const char *path;
    uint64_t mapped_ns; /* on the monotonic clock; 0 if /proc lists it as mapped now */
};

/* The query for the file of this mapping. It borrows the path. */
Ipc__Query module_table_query(const struct sighting *seen, const char *path);

/* Modules are borrowed: a sweep may free one that nothing else refers to. */
struct module *module_table_find(struct module_table *table, const struct sighting *seen);
struct module *module_table_kernel(struct module_table *table);
/* Stands for addresses in no known mapping. */
struct module *module_table_unknown(struct module_table *table);

/* Closes files that no process has had mapped for a while. */
void module_table_sweep(struct module_table *table);
/* Has the following sweeps close this target's files as soon as they are out of use. */
void module_table_release(struct module_table *table, uint32_t target);
/* Between segments: forgets the addresses of generated code, to which there is no end. */
void module_table_trim(struct module_table *table);
