#include "web/page/column.h"

static void put(struct column *column, uint64_t value)
{
    if (!column->bytes)
        column->bytes = g_string_sized_new(4096);
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(column->bytes, (char)(value | 0x80));
    g_string_append_c(column->bytes, (char)value);
}

static void end_repeats(struct column *column)
{
    if (!column->n_repeats)
        return;
    put(column, 0);
    put(column, column->n_repeats - 1);
    column->n_repeats = 0;
}

void column_add(struct column *column, uint64_t number)
{
    if (number == column->last) {
        column->n_repeats++;
        return;
    }
    end_repeats(column);
    put(column,
        number > column->last ? 2 * (number - column->last) : 2 * (column->last - number) - 1);
    column->last = number;
}

void column_write(struct column *column, const char *key, GString *out)
{
    end_repeats(column);
    g_autoptr(GString) bytes = column->bytes;
    g_autofree char *text = bytes ? g_base64_encode((guchar *)bytes->str, bytes->len) : NULL;
    g_string_append_printf(out, "\"%s\":\"", key);
    g_string_append(out, text ? text : "");
    g_string_append(out, "\",");
    *column = (struct column){0};
}
