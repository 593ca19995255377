#include "export/sink.h"

#include <errno.h>
#include <math.h>

#include "base/io.h"

enum {
    PIECE_BYTES = 128 << 10
};

bool sink_flush(struct sink *sink)
{
    if (sink->fd < 0)
        return true;
    if (!sink->os_errno && !io_write_all(sink->fd, sink->text->str, sink->text->len))
        sink->os_errno = errno;
    g_string_truncate(sink->text, 0);
    return !sink->os_errno;
}

bool sink_ease(struct sink *sink)
{
    return sink->text->len < PIECE_BYTES ? !sink->os_errno : sink_flush(sink);
}

void sink_time(struct sink *sink, uint64_t ns, int decimals)
{
    char digits[32];
    char *end = digits + sizeof digits;
    char *at = end;
    for (int place = 0; ns || place <= decimals; place++, ns /= 10) {
        if (place && place == decimals)
            *--at = '.';
        *--at = (char)('0' + ns % 10);
    }
    g_string_append_len(sink->text, at, end - at);
}

void sink_number(struct sink *sink, uint64_t number)
{
    sink_time(sink, number, 0);
}

void sink_real(struct sink *sink, double number)
{
    if (number == floor(number) && number < 0x1p63) {
        sink_number(sink, (uint64_t)number);
        return;
    }
    GString *text = sink->text;
    g_string_append_printf(text, "%.9f", number);
    while (text->str[text->len - 1] == '0')
        g_string_truncate(text, text->len - 1);
    if (text->str[text->len - 1] == '.')
        g_string_truncate(text, text->len - 1);
}
