/* hotspot_methods.h: the names and lines of a JVM's methods. */
#pragma once

#include "base/cursor.h"
#include "worker/runtimes/code_index.h"
#include "worker/runtimes/hotspot_layout.h"

#define HOTSPOT_LANGUAGE "java"

struct hotspot_method {
    struct piece piece; /* at the address of the JVM's Method */
    const struct routine *routine;
    uint64_t bytecode;
    uint32_t bytecode_bytes;
    uint32_t lines_bytes; /* at most; its table of lines follows the bytecode */
};

struct hotspot_methods;
/* Borrows all three. */
struct hotspot_methods *hotspot_methods_new(const struct hotspot_layout *layout,
                                            struct target_memory *memory,
                                            struct glossary *glossary);
void hotspot_methods_free(struct hotspot_methods *methods);

/* NULL if there is no method at this address, or if a sample may be of another. */
struct hotspot_method *hotspot_methods_find(struct hotspot_methods *methods, uint64_t address);
/* For an address that compiled code holds, and not a sample. Unless that code has only just been
 * read, a method that is newer than the sample may have outlived it, and counts as a failed read.
 */
struct hotspot_method *hotspot_methods_find_compiled(struct hotspot_methods *methods,
                                                     uint64_t address, bool is_code_fresh);
/* `index` is a byte of its bytecode, or negative for its entry. */
struct site *hotspot_methods_site(struct hotspot_methods *methods, struct hotspot_method *method,
                                  int64_t index);

/* A number of one to five bytes, as the JVM of this version packs it. */
uint32_t hotspot_take_number(struct cursor *c, unsigned major);
