/* bounds.h: the limits that are not configurable. */
#pragma once

enum {
    LIMIT_SELECTORS = 256,
    LIMIT_REQUEST_BYTES = 64 << 10,
    LIMIT_SEGMENT_S = 60,
    /* A full request of the longest names fits in one packet from the namer. */
    LIMIT_NAMES_AT_ONCE = 32,
    LIMIT_NAME_BYTES = 4096,
};
