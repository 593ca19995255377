/* code_index.h: what has been read of a runtime's code, by address. A sample is read a moment after
 * it was taken, and the runtime may have put other code there since. So each piece has witnesses:
 * words of the target's memory that would change with it. They are checked once in each look. */
#pragma once

#include "worker/runtimes/glossary.h"
#include "worker/runtimes/target_memory.h"

enum {
    PIECE_MAX_WITNESSES = 7,
    PLACE_MAX_SITES = 64,
};

/* What has been worked out for one address in a piece. */
struct place {
    uint32_t facts; /* the reader's own */
    uint32_t n_sites;
    struct site *sites[]; /* innermost first */
};

/* It begins a structure of the reader's. */
struct piece {
    uint64_t start;
    uint64_t end;
    uint64_t identity; /* pieces that are equal in this and in their range have the same names */
    /* For code_index.c alone: */
    struct witness {
        uint64_t address;
        uint64_t value;
        size_t width;
    } witnesses[PIECE_MAX_WITNESSES];
    size_t n_witnesses;
    uint64_t checked_look;
    uint64_t doubted_until_ns;
    uint64_t changed_ns; /* when it was read, or turned out to be another or gone */
    GPtrArray *places;
    struct pair_map place_numbers;
    bool has_doubtful_places; /* they are worked out again in the next look */
};

/* Gives the piece that holds this address now, for g_free; or NULL if there is none. */
typedef struct piece *piece_read_fn(void *context, uint64_t address);

struct code_index;
/* Borrows the memory, and the glossary, which is charged for what the index holds. */
struct code_index *code_index_new(struct target_memory *memory, struct glossary *glossary,
                                  piece_read_fn *read, void *context);
void code_index_free(struct code_index *index);
DEFINE_OWNED(code_index);

/* NULL if none is known. The piece lasts until the next look. */
struct piece *code_index_find(struct code_index *index, uint64_t address);
/* False for a piece that has gone. Its places stand, but what it pointed to may be another's now.
 */
bool code_index_holds(const struct code_index *index, const struct piece *piece);
/* Whether it was read, or found changed, in this look, for a sample that is of no backlog. */
bool code_index_is_fresh(const struct code_index *index, const struct piece *piece);
/* Whether it may have taken another's place since the sample in hand. */
bool code_index_is_newer(const struct code_index *index, const struct piece *piece);
/* Whether the sample in hand may be of another piece: this one is newer, or it is new and the
 * sample is of a long backlog in a process that keeps replacing its code. */
bool code_index_doubts(const struct code_index *index, const struct piece *piece);
/* For a piece that has turned out to be another, though its witnesses are the same. */
void code_index_doubt(struct code_index *index, struct piece *piece);

enum code_change {
    CODE_UNCHANGED,
    CODE_ADDED,
    CODE_REPLACED,
};

/* The most that has happened since this was last asked. */
enum code_change code_index_take_change(struct code_index *index);

/* Reads a number, and makes it a witness of the piece. */
uint64_t piece_witness(struct piece *piece, struct target_memory *memory, uint64_t address,
                       size_t width);
/* Places are known by any two numbers. NULL until one has been added. One lasts until the next
 * look. */
struct place *piece_place(const struct piece *piece, uint64_t key, uint32_t variant);
struct place *code_index_add_place(struct code_index *index, struct piece *piece, uint64_t key,
                                   uint32_t variant, struct site *const *sites, size_t n_sites);
