#include "namer/reply.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/io.h"

void reply_bytes(const void *bytes, size_t size)
{
    if (!io_write_all(STDOUT_FILENO, bytes, size))
        _exit(EXIT_FAILURE);
}

void reply_frame(const Pcd__Frame *frame)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    frame_append(bytes, &frame->base);
    reply_bytes(bytes->data, bytes->len);
}

void reply_warning(const char *code, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    OWNED_MESSAGE(Pcd__Warning) warning = wire_warning_new(code, hint, "%s", message);
    reply_frame(&(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_WARNING, warning, warning));
}
