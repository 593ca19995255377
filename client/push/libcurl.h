/* libcurl.h: libcurl's functions. It brings some thirty libraries along, which would slow the start
 * of every command, so it is loaded only when it is wanted. */
#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/error.h"

#define LIBCURL_FUNCTIONS(EACH)                                                                    \
    EACH(easy_cleanup)                                                                             \
    EACH(easy_getinfo)                                                                             \
    EACH(easy_init)                                                                                \
    EACH(easy_setopt)                                                                              \
    EACH(easy_strerror)                                                                            \
    EACH(global_init)                                                                              \
    EACH(multi_add_handle)                                                                         \
    EACH(multi_cleanup)                                                                            \
    EACH(multi_info_read)                                                                          \
    EACH(multi_init)                                                                               \
    EACH(multi_perform)                                                                            \
    EACH(multi_remove_handle)                                                                      \
    EACH(multi_wait)                                                                               \
    EACH(slist_append)                                                                             \
    EACH(slist_free_all)

#define LIBCURL_FIELD(name) typeof(curl_##name) *(name);

/* Usable once libcurl_load has succeeded. */
extern struct libcurl {
    LIBCURL_FUNCTIONS(LIBCURL_FIELD)
} libcurl;

/* To be called before any thread is started. */
bool libcurl_load(struct error *err);
