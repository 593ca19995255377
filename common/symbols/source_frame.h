/* source_frame.h: a function, and a place in its source. One address has several where calls were
 * inlined. */
#pragma once

#include "base/owned.h"

/* The strings are a file's own word: any bytes, of any length. */
struct source_frame {
    char *function;      /* demangled */
    char *file;          /* NULL if unknown */
    uint32_t line;       /* 0 if unknown */
    uint32_t start_line; /* where the function is declared; 0 if unknown */
};

static inline void source_frame_clear(void *element)
{
    struct source_frame *frame = element;
    g_free(frame->function);
    g_free(frame->file);
}

/* An array of struct source_frame that owns their strings. */
static inline GArray *source_frames_new(void)
{
    GArray *frames = g_array_new(false, false, sizeof(struct source_frame));
    g_array_set_clear_func(frames, source_frame_clear);
    return frames;
}
