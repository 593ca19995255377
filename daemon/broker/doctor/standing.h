/* standing.h: how this pcd was started, which decides what it may do and how to give it more. */
#pragma once

#include <sys/capability.h>

#include "base/owned.h"

enum place {
    PLACE_HOST,
    PLACE_SERVICE,
    PLACE_CONTAINER,
};

struct standing {
    enum place place;
    bool is_root;
    bool has_filter; /* of seccomp */
    bool in_user_namespace;
    bool in_cgroup_namespace;
    uint64_t capabilities; /* those that count on the host */
};

#define CAPABILITY(number) (UINT64_C(1) << (number))

struct standing standing_read(void);

/* The set, less what pcd holds or has a stand-in for. */
uint64_t standing_lacks(const struct standing *standing, uint64_t capabilities);

/* What the operator does to give pcd the set. For g_free. */
char *standing_cure(const struct standing *standing, uint64_t capabilities);

/* As in "CAP_KILL CAP_SYSLOG", with `prefix` in place of "CAP_". For g_free. */
char *standing_spell(uint64_t capabilities, const char *prefix, const char *separator);
