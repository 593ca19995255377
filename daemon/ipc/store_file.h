/* store_file.h: what the writer and the readers of the flight recorder's files agree on.
 *
 * Their names are the only index. One gives the time of the file's first segment twice: by the wall
 * clock, and by the store's own, which never steps. The newest file says how the two relate at
 * present. */
#pragma once

#include "base/clock.h"
#include "base/owned.h"

/* A file takes no new segment after the first of these, and so ends by the second. */
#define STORE_FILE_SPAN_NS ((int64_t)(600 * NS_PER_S))
#define STORE_FILE_LONGEST_NS ((int64_t)(665 * NS_PER_S))
/* A smaller difference between clocks is not called a step. */
#define STORE_STEP_NS ((int64_t)NS_PER_S)

struct store_file {
    int64_t unix_ns; /* both are whole milliseconds */
    int64_t store_ns;
    bool is_burst; /* a trigger's recording of one container */
};

/* For g_free. */
char *store_file_name(struct store_file file);
bool store_file_parse(const char *name, struct store_file *file);
/* An array of struct store_file, oldest first. Other files in the folder are left out. */
GArray *store_file_list(int folder);

/* Whether a warning holds for the rest of its recording, and tells of the host alone. */
bool store_warning_lasts(const char *code);

/* "2026-01-02T03:04:05Z" */
struct store_time {
    char text[32];
};
struct store_time store_time(int64_t unix_ns);
