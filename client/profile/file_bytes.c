#include "profile/file_bytes.h"

#include <errno.h>
#include <zlib.h>

#define DAMAGE_HINT "copy it again from where it was made, as a binary file"

enum {
    CHUNK_BYTES = 256 << 10,
    GZIP_WINDOW_BITS = 15 + 16,
    GZIP_FIRST_BYTE = 0x1f,
};

/* Adds room for the next chunk, and gives its size. */
static guint extend(GByteArray *bytes, size_t enough)
{
    guint size = (guint)MIN(enough - bytes->len, CHUNK_BYTES);
    g_byte_array_set_size(bytes, bytes->len + size);
    return size;
}

static bool is_within_limit(const GByteArray *bytes, struct error *err)
{
    return bytes->len <= FILE_BYTES_MAX ||
           error_set(err, ERROR_LIMIT, 0, "split it, or profile for a shorter time",
                     "its content is over the limit of %d MiB", FILE_BYTES_MAX >> 20);
}

bool file_bytes_read(int fd, size_t enough, GByteArray *bytes, struct error *err)
{
    while (bytes->len < enough) {
        guint start = bytes->len;
        guint size = extend(bytes, enough);
        ssize_t n_read = read(fd, bytes->data + start, size);
        if (n_read < 0 && errno != EINTR)
            return error_set(err, ERROR_FAILED, errno, "name a .pcprof, pprof or folded file",
                             "the read failed");
        g_byte_array_set_size(bytes, start + (guint)MAX(n_read, 0));
        if (!is_within_limit(bytes, err))
            return false;
        if (!n_read)
            break;
    }
    return true;
}

static bool inflate_all(z_stream *zip, size_t enough, GByteArray *bytes, struct error *err)
{
    while (bytes->len < enough) {
        guint start = bytes->len;
        zip->avail_out = extend(bytes, enough);
        zip->next_out = bytes->data + start;
        int status = inflate(zip, Z_NO_FLUSH);
        g_byte_array_set_size(bytes, bytes->len - zip->avail_out);
        if (!is_within_limit(bytes, err))
            return false;
        if (status == Z_BUF_ERROR)
            return error_set(err, ERROR_MALFORMED, 0, DAMAGE_HINT,
                             "it was cut short, in the middle of its gzip data");
        if (status != Z_OK && status != Z_STREAM_END)
            return error_set(err, ERROR_MALFORMED, 0, DAMAGE_HINT, "it is damaged (gzip: %s)",
                             zip->msg ? zip->msg : zError(status));
        if (status == Z_STREAM_END && (!zip->avail_in || *zip->next_in != GZIP_FIRST_BYTE))
            break;
        if (status == Z_STREAM_END)
            inflateReset(zip); /* files that were joined with cat */
    }
    return true;
}

bool file_bytes_gunzip(const GByteArray *packed, size_t enough, GByteArray *bytes,
                       struct error *err)
{
    z_stream zip = {.next_in = packed->data, .avail_in = packed->len};
    if (inflateInit2(&zip, GZIP_WINDOW_BITS) != Z_OK)
        g_error("out of memory");
    bool ok = inflate_all(&zip, enough, bytes, err);
    inflateEnd(&zip);
    return ok;
}
