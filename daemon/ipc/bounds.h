/* bounds.h: the limits that protect the host from its clients. */
#pragma once

enum {
    LIMIT_CONNECTIONS = 256,
    LIMIT_RECORDINGS = 64,
    LIMIT_RECORDINGS_PER_CALLER = 32,
    LIMIT_FREQUENCY_HZ = 10000,
    LIMIT_HANDSHAKE_S = 5,
    LIMIT_WORKER_MEMORY_BYTES = 1 << 30,
    LIMIT_WORKER_FILES = 16384,
    LIMIT_SELECTORS = 256,
    LIMIT_REQUEST_BYTES = 64 << 10,
    LIMIT_SEGMENT_S = 60,
    /* A full request of the longest names fits in one packet from the namer. */
    LIMIT_NAMES_AT_ONCE = 32,
    LIMIT_NAME_BYTES = 4096,
};
