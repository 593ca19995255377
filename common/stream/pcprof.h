/* pcprof.h: the .pcprof file, which is a header and then frames under zstd. */
#pragma once

#include "stream/frame.h"

struct pcprof_writer;
/* Borrows fd. */
struct pcprof_writer *pcprof_writer_new(int fd, struct error *err);
void pcprof_writer_free(struct pcprof_writer *writer);
DEFINE_OWNED(pcprof_writer);

/* Takes frames with their headers. Once it returns, they can be read from the file even if this
 * process dies. `last` ends the file. */
bool pcprof_writer_append(struct pcprof_writer *writer, const uint8_t *frames, size_t size,
                          bool last, struct error *err);

typedef bool pcprof_frame_fn(void *context, struct frame frame, struct error *err);

/* Calls on_frame for each whole frame. A file that merely stops short is no failure. */
bool pcprof_read(int fd, pcprof_frame_fn *on_frame, void *context, struct error *err);
