/* importer.h: builds a profile from the files of other tools, whose readers call it. */
#pragma once

#include "profile/profile.h"

struct importer;
/* Borrows the profile, which is new. */
struct importer *importer_new(struct profile *profile);
void importer_free(struct importer *importer);
DEFINE_OWNED(importer);

struct profile *importer_profile(const struct importer *importer);

/* Begins a file. Its series must be those of any earlier one. `usual` is the one to show. */
bool importer_begin(struct importer *importer, const Pcd__Series *series, size_t n_series,
                    size_t usual, struct error *err);

/* These give an index in the profile. Their strings come from profile_string. */
uint32_t importer_module(struct importer *importer, Pcd__Module__Kind kind, const char *path,
                         const char *build_id);
/* A location that has only a function's name. */
uint32_t importer_frame(struct importer *importer, uint32_t module, const char *name);

/* Who took a sample. What is unknown is NULL or 0. */
struct importer_task {
    const char *host;
    const char *container;
    const char *process;
    const char *thread;
    uint32_t pid;
    uint32_t tid;
};
uint32_t importer_thread(struct importer *importer, struct importer_task task);

/* `locations` begins with the outermost, and may be empty. `values` has one for each series. */
bool importer_add(struct importer *importer, uint32_t thread, const GArray *locations, bool is_cut,
                  const double *values, struct error *err);

/* After the last file. `event` is the series that the user asked for, or NULL. */
bool importer_finish(struct importer *importer, const char *event, struct error *err);
