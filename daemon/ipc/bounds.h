/* bounds.h: the limits that are not configurable. */
#pragma once

enum {
    LIMIT_SELECTORS = 256,
    LIMIT_REQUEST_BYTES = 64 << 10,
    LIMIT_SEGMENT_S = 60,
    LIMIT_STALL_CHECKS = 3, /* of a recording, in the span of the limit `stall` */
    LIMIT_PLACES = 8,       /* in one search for a debug file */
    LIMIT_NAMES_AT_ONCE = 256,
    LIMIT_NAME_BYTES = 4096,
    LIMIT_FUNCTION_BYTES = 1024,
    LIMIT_HISTORY_STEPS = 1024,
    LIMIT_PROBES = 512, /* in one recording, at a time */
};

/* Marks a site's offset as the address, in its file, of data. */
#define NAME_OF_DATA (1ULL << 63)

/* How a jitdump begins. Besides programs, it is the one mapped file that is opened by its path. */
#define JIT_DUMP_MAGIC 0x4A695444

/* Why the worker or the namer gives a file up. */
#define FILE_OVERWRITTEN "it was overwritten before it could be read"
