/* python_code.h: a code object of CPython's, as the BPF sampler describes it. */
#pragma once

#include "ipc/ring_reader.h"
#include "worker/runtimes/glossary.h"

struct python_code {
    uint64_t fingerprint;
    const struct routine *routine; /* NULL if it has no name */
    bool is_hidden;                /* the interpreter's own, which no traceback shows */
    unsigned minor;
    int32_t first_line;
    struct pair_map lines; /* plus one, by position */
    size_t table_bytes;
    uint8_t table[];
};

/* NULL if the description is cut short. The glossary is charged for it. */
struct python_code *python_code_new(struct span description, unsigned minor,
                                    struct glossary *glossary);
void python_code_free(struct python_code *code);
DEFINE_OWNED(python_code);

/* The line of the instruction at a byte of its bytecode, or 0. */
uint32_t python_code_line(struct python_code *code, int32_t position);
