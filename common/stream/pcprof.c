#include "stream/pcprof.h"

#include <errno.h>
#include <string.h>
#include <zstd.h>

#include "base/io.h"

#define MAGIC "PCDPROF\n"

enum {
    FORMAT_VERSION = 1,
    CHUNK_BYTES = 64 << 10,
    WINDOW_LOG = 19,
    /* A file may ask the reader for a window of any size. */
    MAX_WINDOW_LOG = 25,
};

struct header {
    char magic[sizeof MAGIC - 1];
    uint32_t version_be;
};

struct pcprof_writer {
    int fd;
    ZSTD_CCtx *zstd;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DCtx, ZSTD_freeDCtx)

struct pcprof_writer *pcprof_writer_new(int fd, struct error *err)
{
    OWNED(pcprof_writer) writer = g_new0(struct pcprof_writer, 1);
    writer->fd = fd;
    writer->zstd = ZSTD_createCCtx();
    struct header header = {.version_be = GUINT32_TO_BE(FORMAT_VERSION)};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    if (!writer->zstd || !io_write_all(fd, &header, sizeof header)) {
        error_set(err, ERROR_FAILED, errno, NULL, "the write failed");
        return NULL;
    }
    /* Its tables are cold at each flush, so the smallest are much the quickest. */
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
    return MOVE(writer);
}

void pcprof_writer_free(struct pcprof_writer *writer)
{
    if (!writer)
        return;
    ZSTD_freeCCtx(writer->zstd);
    g_free(writer);
}

bool pcprof_writer_append(struct pcprof_writer *writer, const uint8_t *frames, size_t size,
                          bool last, struct error *err)
{
    ZSTD_inBuffer in = {frames, size, 0};
    size_t left;
    do {
        uint8_t chunk[CHUNK_BYTES];
        ZSTD_outBuffer out = {chunk, sizeof chunk, 0};
        left = ZSTD_compressStream2(writer->zstd, &out, &in, last ? ZSTD_e_end : ZSTD_e_flush);
        if (ZSTD_isError(left))
            return error_set(err, ERROR_FAILED, 0, NULL, "zstd: %s", ZSTD_getErrorName(left));
        if (!io_write_all(writer->fd, chunk, out.pos))
            return error_set(err, ERROR_FAILED, errno, NULL, "the write failed");
    } while (left);
    return true;
}

static bool read_header(FILE *file, struct error *err)
{
    struct header header;
    bool whole = fread(&header, sizeof header, 1, file) == 1;
    if (ferror(file))
        return error_set(err, ERROR_FAILED, errno, "name a .pcprof file", "the read failed");
    if (!whole || memcmp(header.magic, MAGIC, sizeof header.magic) != 0)
        return error_set(err, ERROR_MALFORMED, 0, "`pcctl profile -o FILE.pcprof` makes one",
                         "it is not a .pcprof file");
    uint32_t version = GUINT32_FROM_BE(header.version_be);
    if (version != FORMAT_VERSION)
        return error_set(err, ERROR_UNSUPPORTED, 0, "upgrade pcctl",
                         "it has format version %u, and this pcctl reads version %d", version,
                         FORMAT_VERSION);
    return true;
}

static bool yield_frames(struct frame_reader *frames, pcprof_frame_fn *on_frame, void *context,
                         struct error *err)
{
    struct frame frame;
    enum frame_status status;
    while ((status = frame_reader_next(frames, &frame, err)) == FRAME_READY)
        if (!on_frame(context, frame, err))
            return false;
    return status == FRAME_INCOMPLETE;
}

bool pcprof_read(int fd, pcprof_frame_fn *on_frame, void *context, struct error *err)
{
    g_autoptr(FILE) file = fdopen(dup(fd), "r");
    g_autoptr(ZSTD_DCtx) zstd = ZSTD_createDCtx();
    if (!file || !zstd)
        return error_set(err, ERROR_FAILED, errno, NULL, "the read failed");
    if (!read_header(file, err))
        return false;
    ZSTD_DCtx_setParameter(zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);

    OWNED(frame_reader) frames = frame_reader_new(NULL);
    uint8_t packed[CHUNK_BYTES];
    uint8_t plain[CHUNK_BYTES];
    /* It is given only what it asks for, since it loses all of a call's output to an error. */
    size_t wanted = 1;
    ZSTD_inBuffer in = {packed, 0, 0};
    while ((in.size = fread(packed, 1, CLAMP(wanted, 1, sizeof packed), file)) > 0) {
        in.pos = 0;
        ZSTD_outBuffer out;
        do {
            out = (ZSTD_outBuffer){plain, sizeof plain, 0};
            wanted = ZSTD_decompressStream(zstd, &out, &in);
            if (ZSTD_isError(wanted))
                return error_set(err, ERROR_MALFORMED, 0, NULL, "it is damaged (%s)",
                                 ZSTD_getErrorName(wanted));
            frame_reader_feed(frames, plain, out.pos);
            if (!yield_frames(frames, on_frame, context, err))
                return false;
        } while (in.pos < in.size || out.pos == out.size);
    }
    return !ferror(file) || error_set(err, ERROR_FAILED, errno, NULL, "the read failed");
}
