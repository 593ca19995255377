/* file_bytes.h: the content of a file in memory, up to a limit that a pipe or gzip cannot pass. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

enum {
    FILE_BYTES_MAX = 512 << 20
};

/* Both append to `bytes` until the input ends, or until it holds `enough`. More than
 * FILE_BYTES_MAX is an error. */
bool file_bytes_read(int fd, size_t enough, GByteArray *bytes, struct error *err);
bool file_bytes_gunzip(const GByteArray *packed, size_t enough, GByteArray *bytes,
                       struct error *err);
