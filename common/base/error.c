#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

bool error_set(struct error *err, enum error_kind kind, int os_errno, const char *hint,
               const char *format, ...)
{
    err->kind = kind;
    err->os_errno = os_errno;
    g_strlcpy(err->hint, hint ? hint : "", sizeof err->hint);

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->cause, sizeof err->cause, format, arguments);
    va_end(arguments);
    if (os_errno) {
        g_strlcat(err->cause, ": ", sizeof err->cause);
        g_strlcat(err->cause, strerror(os_errno), sizeof err->cause);
    }
    return false;
}

bool error_hint(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->hint, sizeof err->hint, format, arguments);
    va_end(arguments);
    return false;
}

bool error_prefix(struct error *err, const char *format, ...)
{
    char cause[sizeof err->cause];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    g_strlcat(cause, ": ", sizeof cause);
    g_strlcat(cause, err->cause, sizeof cause);
    g_strlcpy(err->cause, cause, sizeof err->cause);
    return false;
}

void error_print(const struct error *err, const char *program)
{
    g_autofree char *cause = text_printable(err->cause);
    g_autofree char *hint = text_printable(err->hint);
    fprintf(stderr, "%s: %s\n", program, cause);
    if (*hint)
        fprintf(stderr, "hint: %s\n", hint);
}
