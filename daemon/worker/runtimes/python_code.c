#include "worker/runtimes/python_code.h"

#include "base/cursor.h"
#include "ipc/live_python.h"

enum {
    CODE_BYTES = 512, /* with a few lines */
    MAX_LINES_KEPT = 1024,
    NO_LINE_310 = -128,
};

/* The forms of an entry from 3.11. Those below these have the line of the one before. */
enum {
    FORM_SAME_LINE = 10, /* and the next two add 1 and 2 */
    FORM_NO_COLUMNS = 13,
    FORM_LONG,
    FORM_NO_LINE,
};

/* Each character takes `width` bytes. For g_free. */
static char *take_string(struct cursor *c, size_t size, size_t width)
{
    const uint8_t *bytes = cursor_take(c, size, 1);
    bool is_sound = bytes && (width == 1 || width == 2 || width == 4);
    struct cursor characters = cursor_over(bytes, is_sound ? size : 0);
    GString *text = g_string_new(NULL);
    while (is_sound && characters.left >= width) {
        gunichar character = (gunichar)cursor_number(&characters, width);
        g_string_append_unichar(text, g_unichar_validate(character) ? character : 0xfffd);
    }
    return g_string_free(text, false);
}

struct python_code *python_code_new(struct span description, unsigned minor,
                                    struct glossary *glossary)
{
    struct cursor c = cursor_over(description.bytes, description.size);
    struct live_python_code head;
    const uint8_t *head_bytes = cursor_take(&c, 1, sizeof head);
    if (!head_bytes)
        return NULL;
    memcpy(&head, head_bytes, sizeof head);
    g_autofree char *name = take_string(&c, head.name_bytes, head.name_width);
    g_autofree char *file = take_string(&c, head.file_bytes, head.file_width);
    const uint8_t *table = cursor_take(&c, head.table_bytes, 1);
    if (!table)
        return NULL;

    struct python_code *code = g_malloc0(sizeof *code + head.table_bytes);
    code->fingerprint = head.fingerprint;
    code->minor = minor;
    code->first_line = MAX(head.first_line, 0);
    code->table_bytes = head.table_bytes;
    memcpy(code->table, table, head.table_bytes);
    code->is_hidden = minor >= 13 && strcmp(name, "__init__") == 0 && strcmp(file, name) == 0;
    if (*name)
        code->routine =
            glossary_routine(glossary, (struct routine_facts){"python", file, name, file,
                                                              (uint32_t)code->first_line});
    glossary_charge(glossary, CODE_BYTES + head.table_bytes);
    return code;
}

void python_code_free(struct python_code *code)
{
    if (code)
        pair_map_clear(&code->lines);
    g_free(code);
}

/* Each pair of bytes says how far on the next line starts, and which that is. */
static int64_t line_in_3_9(struct cursor c, int64_t line, int64_t position)
{
    bool is_cut = c.left == LIVE_PYTHON_TABLE_BYTES;
    for (int64_t start = 0; c.left >= 2; line += (int8_t)cursor_u8(&c))
        if ((start += cursor_u8(&c)) > position)
            return line;
    return is_cut ? 0 : line;
}

/* Each pair gives the length of a range, and its line. */
static int64_t line_in_3_10(struct cursor c, int64_t line, int64_t position)
{
    for (int64_t end = 0; c.left >= 2;) {
        end += cursor_u8(&c);
        int8_t step = (int8_t)cursor_u8(&c);
        line += step == NO_LINE_310 ? 0 : step;
        if (end > position)
            return step == NO_LINE_310 ? 0 : line;
    }
    return 0;
}

static int64_t take_signed(struct cursor *c)
{
    uint64_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; byte & 0x40 && shift < 36; shift += 6) {
        byte = cursor_u8(c);
        value |= (uint64_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only the first byte of an entry has its top bit set. It holds the form and the length. */
static int64_t line_from_3_11(struct cursor c, int64_t line, int64_t position)
{
    for (int64_t end = 0; c.left;) {
        uint8_t first = cursor_u8(&c);
        if (!(first & 0x80))
            continue;
        unsigned form = first >> 3 & 0xf;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += take_signed(&c);
        else if (form >= FORM_SAME_LINE && form != FORM_NO_LINE)
            line += form - FORM_SAME_LINE;
        if (c.overrun)
            break;
        if ((end += INT64_C(2) * ((first & 7) + 1)) > position)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_code_line(struct python_code *code, int32_t position)
{
    if (position < 0)
        return (uint32_t)code->first_line;
    uint32_t kept = pair_map_get(&code->lines, (uint64_t)position, 0);
    if (kept)
        return kept - 1;
    struct cursor table = cursor_over(code->table, code->table_bytes);
    int64_t line = code->minor == 9    ? line_in_3_9(table, code->first_line, position)
                   : code->minor == 10 ? line_in_3_10(table, code->first_line, position)
                                       : line_from_3_11(table, code->first_line, position);
    line = line > 0 && line <= INT32_MAX ? line : 0;
    if (code->lines.count == MAX_LINES_KEPT)
        pair_map_clear(&code->lines);
    pair_map_put(&code->lines, (uint64_t)position, 0, (uint32_t)line + 1);
    return (uint32_t)line;
}
