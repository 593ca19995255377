/* error.h: what went wrong, and what to try. The caller owns the storage. */
#pragma once

#include <stdbool.h>

/* The values are those of Error.Kind on the wire. */
enum error_kind {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_NOT_FOUND,
    ERROR_DENIED,
    ERROR_UNSUPPORTED,
    ERROR_MALFORMED,
    ERROR_LIMIT,
    ERROR_TIMEOUT,
    ERROR_CLOSED,
};

struct error {
    enum error_kind kind;
    int os_errno;
    char cause[512];
    char hint[320]; /* empty when there is no sure cure */
};

/* These always yield false. A nonzero os_errno is spelt out after the cause; hint may be NULL. */
bool error_set(struct error *err, enum error_kind kind, int os_errno, const char *hint,
               const char *format, ...) __attribute__((format(printf, 5, 6)));
bool error_hint(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Puts what was being attempted, and a colon, before the cause. */
bool error_prefix(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes one line of cause and one of cure to standard error, safe for a terminal. */
void error_print(const struct error *err, const char *program);
