/* jit_map.h: the names that a process has given its generated code, over time. */
#pragma once

#include "worker/runtimes/glossary.h"

struct jit_line {
    uint64_t offset; /* in its code, from which it holds */
    uint32_t line;
};

struct jit_entry {
    uint64_t start;
    uint64_t size;
    /* The code was put there at some time between these, on the monotonic clock. */
    uint64_t earliest_ns;
    uint64_t latest_ns;
    bool may_follow_unseen; /* until latest_ns, code that no entry tells of may have been there */
    const char *name;
    const char *file; /* NULL if it has no lines */
    const struct jit_line *lines;
    size_t n_lines;
};

struct jit_map;
/* Borrows the glossary, which is charged for what the map holds. */
struct jit_map *jit_map_new(struct glossary *glossary);
void jit_map_free(struct jit_map *map);
DEFINE_OWNED(jit_map);

void jit_map_clear(struct jit_map *map);
/* Copies the entry, which overrides those before it. False if it is no range of code. */
bool jit_map_add(struct jit_map *map, const struct jit_entry *entry);
/* Gives the code that starts at `from` a second place. */
void jit_map_move(struct jit_map *map, uint64_t from, uint64_t to, uint64_t earliest_ns,
                  uint64_t latest_ns);
/* NULL if no name is known, or if the time does not tell which of two it was. */
struct site *jit_map_find(struct jit_map *map, uint64_t address, uint64_t time_ns);
