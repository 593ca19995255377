/* download.h: a file from the servers in DEBUGINFOD_URLS, by way of libdebuginfod and its cache. */
#pragma once

#include "base/error.h"

enum download_kind {
    DOWNLOAD_DEBUG_FILE,
    DOWNLOAD_PROGRAM,
};

/* Call it first. Fails if this build or this machine lacks the library. */
bool download_prepare(struct error *err);
/* Gives the file's path in the cache, for g_free; nothing has checked what it holds. The error is
 * ERROR_NOT_FOUND if no server has it, and ERROR_TIMEOUT if none answered. */
char *download(enum download_kind kind, const char *build_id, struct error *err);
