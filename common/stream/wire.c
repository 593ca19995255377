#include "stream/wire.h"

#include <stdarg.h>

_Static_assert((int)ERROR_CLOSED == (int)PCD__ERROR__KIND__CLOSED, "error kinds match the wire");

bool wire_check_version(const Pcd__Hello *hello, const char *peer, struct error *err)
{
    uint32_t oldest = hello->oldest_version ? hello->oldest_version : hello->version;
    if (oldest <= WIRE_VERSION && WIRE_VERSION <= hello->version)
        return true;
    return error_set(err, ERROR_UNSUPPORTED, 0, "upgrade the older of pcd and its client",
                     "%s speaks protocol versions %u to %u, and this side only version %d", peer,
                     oldest, hello->version, WIRE_VERSION);
}

bool wire_has_feature(const Pcd__Hello *hello, const char *feature)
{
    for (size_t i = 0; i < hello->n_features; i++)
        if (g_str_equal(hello->features[i], feature))
            return true;
    return false;
}

Pcd__Warning *wire_warning_new(const char *code, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid_text = g_utf8_make_valid(text, -1);
    g_autofree char *valid_hint = g_utf8_make_valid(hint, -1);
    Pcd__Warning warning = PCD__WARNING__INIT;
    warning.code = (char *)code;
    warning.message = valid_text;
    warning.hint = valid_hint;
    return message_copy(&warning.base);
}

Pcd__Error *wire_error_pack(const struct error *err)
{
    g_autofree char *cause = g_utf8_make_valid(err->cause, -1);
    g_autofree char *hint = g_utf8_make_valid(err->hint, -1);
    Pcd__Error message = PCD__ERROR__INIT;
    message.kind = (Pcd__Error__Kind)err->kind;
    message.cause = cause;
    message.hint = hint;
    return message_copy(&message.base);
}

bool wire_error_unpack(const Pcd__Error *message, struct error *err)
{
    bool known = (unsigned)message->kind <= ERROR_CLOSED;
    return error_set(err, known ? (enum error_kind)message->kind : ERROR_FAILED, 0, message->hint,
                     "%s", message->cause);
}

void wire_count_add(Pcd__Count *sum, const Pcd__Count *more)
{
    sum->raw += more->raw;
    sum->estimate += more->estimate;
    sum->enabled_ns += more->enabled_ns;
    sum->running_ns += more->running_ns;
    sum->unseen_ns += more->unseen_ns;
    sum->lost_counter |= more->lost_counter;
}
