/* download_debuginfod.c: loads libdebuginfod, and with it libcurl, only when it is asked for. */
#include "namer/download.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "namer/reply.h"
#include "namer/venture.h"
#include "symbols/debug_link.h"

#define LIBRARY "libdebuginfod.so.1"
#define CHECK_HINT "check the addresses, or name a folder of debug files with --symbol-dir"
#define WAIT_HINT "check the addresses, or wait for longer with DEBUGINFOD_TIMEOUT=SECONDS"

enum {
    DEFAULT_PATIENCE_S = 20,
    MAX_PATIENCE_S = 24 * 60 * 60,
};

struct wish {
    enum download_kind kind;
    const char *build_id;
};

/* The child's last words. Before them comes a byte for each time that data arrived. */
struct outcome {
    int os_errno;
    char path[PATH_MAX];
};

static void *library;

#define CALL(function) ((typeof(function) *)dlsym(library, #function))

bool download_prepare(struct error *err)
{
    library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    return library || error_set(err, ERROR_UNSUPPORTED, 0,
                                "install it: Debian and Ubuntu call it libdebuginfod1",
                                "--debuginfod needs " LIBRARY ": %s", dlerror());
}

static int on_progress(debuginfod_client *client, long n_bytes, G_GNUC_UNUSED long n_expected)
{
    static long n_before = -1;
    /* Until a server has answered there is no address, and the number counts attempts. */
    if (!CALL(debuginfod_get_url)(client) || n_bytes == n_before)
        return 0;
    n_before = n_bytes;
    reply_bytes(".", 1);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r\033[KDownloading a debug file: %.1f MiB", (double)n_bytes / (1 << 20));
    return 0;
}

static void fetch(const void *context)
{
    const struct wish *wish = context;
    debuginfod_client *client = CALL(debuginfod_begin)();
    char *path = NULL;
    int result = -ENOMEM;
    if (client) {
        CALL(debuginfod_set_progressfn)(client, on_progress);
        result = (wish->kind == DOWNLOAD_PROGRAM ? CALL(debuginfod_find_executable)
                                                 : CALL(debuginfod_find_debuginfo))(
            client, (const unsigned char *)wish->build_id, 0, &path);
    }
    struct outcome outcome = {.os_errno = MAX(-result, 0)};
    g_strlcpy(outcome.path, path ? path : "", sizeof outcome.path);
    reply_bytes(&outcome, sizeof outcome);
}

/* The library has a limit of its own, but a long one, which does not cover connecting. */
static unsigned patience_s(void)
{
    const char *text = g_getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
    uint64_t seconds = 0;
    if (!text || !*text)
        return DEFAULT_PATIENCE_S;
    return text_to_number(text, 1, MAX_PATIENCE_S, &seconds) ? (unsigned)seconds : MAX_PATIENCE_S;
}

static bool explain(int os_errno, struct error *err)
{
    if (os_errno == ENOENT)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "no server has it");
    if (os_errno == ETIME)
        return error_set(err, ERROR_TIMEOUT, 0, WAIT_HINT, "they took too long");
    bool may_be_the_cache = os_errno == EACCES || os_errno == EROFS || os_errno == ENOSPC ||
                            os_errno == ENOTDIR || os_errno == EDQUOT;
    return error_set(err, ERROR_FAILED, 0,
                     may_be_the_cache ? "set DEBUGINFOD_CACHE_PATH to a folder that can be written"
                                      : CHECK_HINT,
                     "%s", g_strerror(os_errno));
}

char *download(enum download_kind kind, const char *build_id, struct error *err)
{
    /* The library puts the text in a URL and in a path as it is. */
    OWNED(debug_link) plain = debug_link_of_build_id(build_id);
    struct outcome outcome = {.os_errno = plain ? EIO : ENOENT};
    g_autoptr(GByteArray) answer = g_byte_array_new();
    struct venture venture = {fetch, &(struct wish){kind, build_id}, patience_s(), true};
    bool has_ended = !plain || venture_run(&venture, answer, err);
    if (answer->len != sizeof outcome && isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    if (!has_ended) {
        error_hint(err, "%s", err->kind == ERROR_TIMEOUT ? WAIT_HINT : CHECK_HINT);
        return NULL;
    }
    if (answer->len >= sizeof outcome)
        memcpy(&outcome, answer->data + answer->len - sizeof outcome, sizeof outcome);
    if (outcome.os_errno) {
        explain(outcome.os_errno, err);
        return NULL;
    }
    return g_strndup(outcome.path, sizeof outcome.path);
}
