/* cgroup_birth.h: what the BPF program that watches for new cgroups tells the broker. */
#pragma once

enum {
    BIRTH_ID_BYTES = 64,
    BIRTH_PATH_BYTES = 384,
};

struct cgroup_birth {
    char id[BIRTH_ID_BYTES];     /* of the container, with no NUL */
    char path[BIRTH_PATH_BYTES]; /* in one of the hierarchies */
};
