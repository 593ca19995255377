/* catalog.h: the profiles that the page may ask for. A request names one by its number, and each is
 * held as an open file, so no request ever names a path. */
#pragma once

#include <jansson.h>

#include "web/server/order.h"
#include "web/server/tasks.h"

struct entry {
    uint64_t id;
    char *name;
    char *path;     /* NULL for one that is only in memory */
    int fd;         /* -1 for a recording that never began */
    pid_t recorder; /* the task that is still writing it, or 0 */
    bool is_stopping;
    bool is_import;       /* another tool's file */
    struct order *order;  /* NULL unless it was recorded here */
    struct error failure; /* of its recording; the cause is empty if there was none */
};

struct catalog;
/* Borrows the tasks, which must be freed first. */
struct catalog *catalog_new(struct tasks *tasks);
void catalog_free(struct catalog *catalog);
DEFINE_OWNED(catalog);

/* Each gives the new entry, or NULL. */
/* For the command line. It fails unless the file is a profile. */
struct entry *catalog_add_file(struct catalog *catalog, const char *path, struct error *err);
/* Takes over the file, which is in memory. */
struct entry *catalog_add_upload(struct catalog *catalog, const char *name, int fd,
                                 struct error *err);
/* Takes over the order, and records into a new file in the current folder. */
struct entry *catalog_record(struct catalog *catalog, struct order *order, struct error *err);

struct entry *catalog_find(const struct catalog *catalog, const char *id, struct error *err);
void catalog_stop(struct catalog *catalog, struct entry *entry);
/* Forgets it. A file on disk stays. */
bool catalog_remove(struct catalog *catalog, struct entry *entry, struct error *err);

json_t *catalog_describe(const struct catalog *catalog);
/* Whether there is anything to read. */
bool entry_has_begun(const struct entry *entry);
