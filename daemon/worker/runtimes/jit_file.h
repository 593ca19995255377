/* jit_file.h: a file in which a process describes its generated code, while it grows. */
#pragma once

#include <sys/stat.h>

#include "worker/runtimes/jit_map.h"
#include "worker/runtimes/target_memory.h"

enum {
    JIT_FILE_SEAM_BYTES = 64,
};

/* All but `fd` start as zeros. */
struct jit_file {
    int fd;           /* -1 while there is none */
    uint64_t offset;  /* all before it has been read */
    uint64_t read_ns; /* when that was all there was, on the monotonic clock; or 0 */
    struct stat as_read;
    uint8_t seam[JIT_FILE_SEAM_BYTES]; /* the bytes before the offset */
    uint64_t n_rejected;               /* lines or records */
    bool was_skipped;                  /* some of it was not read, since there was too much */
    bool has_own_clock;                /* a jitdump's times are not on the monotonic clock */
};

/* What a file has gained. */
struct jit_growth {
    uint64_t size; /* of the file */
    /* It was written between these times, and its very end no earlier than the third. */
    uint64_t earliest_ns;
    uint64_t latest_ns;
    uint64_t last_write_ns;
};

/* Moves the offset past what it has read. False if the ration ran out first. */
typedef bool jit_parse_fn(struct jit_file *file, const struct jit_growth *growth,
                          struct jit_map *map, struct memory_cache *ration);

/* Reads what is new, or all of a file that was rewritten. False if some is still unread, so that
 * the map may be out of date. */
bool jit_file_catch_up(struct jit_file *file, jit_parse_fn *parse, struct jit_map *map,
                       struct memory_cache *ration, uint64_t now_ns);

jit_parse_fn perf_map_parse;
jit_parse_fn jit_dump_parse;
