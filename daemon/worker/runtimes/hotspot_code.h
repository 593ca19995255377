/* hotspot_code.h: a JVM's code cache: which blob is at an address, and which methods run there. */
#pragma once

#include "worker/runtimes/hotspot_methods.h"

struct hotspot_blob {
    struct piece piece;
    enum {
        BLOB_COMPILED, /* a method, or the wrapper of a native one */
        BLOB_INTERPRETER,
        BLOB_FRAMELESS, /* it only jumps on */
        BLOB_STUB,
    } kind;
    struct site *own_site; /* unless it is compiled */
    uint64_t code;
    uint64_t frame_bytes;    /* with the return address; 0 if it varies */
    uint64_t frame_complete; /* the address from which the frame is built, or 0 if it never is */
    /* If it is compiled: */
    uint64_t method;
    uint64_t verified_entry;
    uint64_t stubs;
    uint64_t deopt_handlers[2];
    uint64_t original_pc_offset; /* in a frame whose return address is one of those */
};

/* The facts of a place. */
enum {
    /* How much of the frame there is. With none of these, all of it, with rbp saved at its top. */
    HOTSPOT_ONLY_RETURN = 1,
    HOTSPOT_ONLY_RBP = 2,    /* and the return address */
    HOTSPOT_RBP_IS_LIVE = 4, /* all, but rbp is not saved yet */
    HOTSPOT_MAY_BE_RETURNED_TO = 8,
    HOTSPOT_MAY_BE_NEIGHBOUR = 16, /* the code lies between those of two inlined methods */
};

struct hotspot_code;
/* Borrows all four. */
struct hotspot_code *hotspot_code_new(const struct hotspot_layout *layout,
                                      struct hotspot_methods *methods, struct target_memory *memory,
                                      struct glossary *glossary);
void hotspot_code_free(struct hotspot_code *code);
struct code_index *hotspot_code_index(const struct hotspot_code *code);

/* NULL if there is none. It lasts until the next look. */
struct hotspot_blob *hotspot_code_find(struct hotspot_code *code, uint64_t address);
/* `is_exact` is false for a return address. A place whose methods could not be read has no sites.
 * NULL if the memory could not be read. */
const struct place *hotspot_code_place(struct hotspot_code *code, struct hotspot_blob *blob,
                                       uint64_t pc, bool is_exact);
