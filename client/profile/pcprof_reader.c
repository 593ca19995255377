#include "profile/pcprof_reader.h"

#include <sys/stat.h>

#include "stream/pcprof.h"

/* A real file grows some 5 to 30 times as it is read. One made for the purpose can grow a million
 * times. */
enum {
    FREE_BYTES = 256 << 20,
    MOST_GROWTH = 200,
    FRAME_BYTES = 32, /* so that frames which add nothing cannot take endless time */
};

struct reading {
    struct loader *loader;
    GByteArray *frames;
    uint64_t unpacked_bytes;
    uint64_t most_bytes;
};

static bool on_frame(void *context, struct frame bytes, struct error *err)
{
    struct reading *reading = context;
    reading->unpacked_bytes += FRAME_BYTES + bytes.size;
    if (reading->unpacked_bytes + loader_weight(reading->loader) > reading->most_bytes)
        return error_set(err, ERROR_LIMIT, 0, "no recording does that: ask where it came from",
                         "it unpacks to over %d times its size", MOST_GROWTH);
    if (reading->frames && reading->frames->len > G_MAXUINT - 2 * FRAME_MAX_BYTES)
        return error_set(err, ERROR_LIMIT, 0, "merge fewer files, or write another format",
                         "the result would hold over 4 GiB of frames");
    if (reading->frames)
        frame_append_copy(reading->frames, bytes);
    OWNED_MESSAGE(Pcd__Frame) frame =
        message_unpack(&pcd__frame__descriptor, bytes.bytes, bytes.size, err);
    return frame && loader_add(reading->loader, frame, err);
}

bool pcprof_reader_read(struct loader *loader, int fd, GByteArray *frames, struct error *err)
{
    unsigned n_before = loader_n_recordings(loader);
    Pcd__Frame first_source = WITH_BODY(pcd__frame, PCD__FRAME__BODY_SOURCE, source, 0);
    if (frames && frames->len)
        frame_append(frames, &first_source.base);
    struct stat file = {0};
    fstat(fd, &file);
    struct reading reading = {loader, frames,
                              .most_bytes = loader_weight(loader) + FREE_BYTES +
                                            MOST_GROWTH * (uint64_t)file.st_size};
    bool ok = pcprof_read(fd, on_frame, &reading, err);
    loader_end_recording(loader);
    if (!ok && err->kind == ERROR_MALFORMED && !*err->hint)
        error_hint(err, "copy it again from where it was recorded, as a binary file");
    return ok && (loader_n_recordings(loader) > n_before ||
                  error_set(err, ERROR_MALFORMED, 0, "record it again",
                            "it ends before its recording begins"));
}
