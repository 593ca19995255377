#include "profile/folded_reader.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define KERNEL_MARK "_[k]"

enum {
    LONGEST_WEIGHT = 64,
    QUOTED_BYTES = 40,
};

struct span {
    const char *start;
    const char *end;
};

struct reader {
    struct importer *importer;
    uint32_t thread;
    GHashTable *by_text; /* a location plus one */
    GArray *locations;   /* of the last line */
    struct span last;    /* its stack */
    GString *scratch;
    size_t line_number;
    size_t n_stacks;
    size_t n_with_two_numbers;
};

static size_t length_of(struct span span)
{
    return (size_t)(span.end - span.start);
}

static struct span trim(struct span span)
{
    while (span.start < span.end && g_ascii_isspace(*span.start))
        span.start++;
    while (span.start < span.end && g_ascii_isspace(span.end[-1]))
        span.end--;
    return span;
}

/* Takes the last word off the line, which is trimmed. */
static struct span take_last_word(struct span *line)
{
    struct span word = {line->end, line->end};
    while (word.start > line->start && !g_ascii_isspace(word.start[-1]))
        word.start--;
    *line = trim((struct span){line->start, word.start});
    return word;
}

static bool to_number(struct span word, double *number)
{
    char text[LONGEST_WEIGHT] = "";
    if (length_of(word) >= sizeof text)
        return false;
    memcpy(text, word.start, length_of(word));
    char *end;
    *number = g_ascii_strtod(text, &end);
    return *text && !*end && !text[strspn(text, "0123456789.eE+-")];
}

static uint32_t location_of(struct reader *r, struct span frame)
{
    char *name =
        g_string_append_len(g_string_truncate(r->scratch, 0), frame.start, frame.end - frame.start)
            ->str;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(r->by_text, name));
    if (number)
        return number - 1;
    char *key = g_strdup(name);
    struct profile *profile = importer_profile(r->importer);
    bool is_kernel = g_str_has_suffix(name, KERNEL_MARK) && r->scratch->len > strlen(KERNEL_MARK);
    if (is_kernel)
        name[r->scratch->len - strlen(KERNEL_MARK)] = '\0';
    uint32_t module = importer_module(
        r->importer, is_kernel ? PCD__MODULE__KIND__KERNEL : PCD__MODULE__KIND__MEMORY,
        profile_string(profile, is_kernel ? "[kernel]" : ""), profile_string(profile, ""));
    uint32_t location = importer_frame(r->importer, module, profile_string(profile, name));
    g_hash_table_insert(r->by_text, key, GUINT_TO_POINTER(location + 1));
    return location;
}

static const char *find_or_end(struct span span, char c)
{
    const char *found = memchr(span.start, c, length_of(span));
    return found ? found : span.end;
}

/* The frames that it shares with the line before keep their locations. */
static void read_frames(struct reader *r, struct span stack)
{
    struct span before = r->last;
    r->last = stack;
    guint depth = 0;
    while (stack.start < stack.end) {
        struct span text = {stack.start, find_or_end(stack, ';')};
        size_t length = length_of(text);
        bool is_shared = length < length_of(before) && before.start[length] == ';' &&
                         memcmp(before.start, text.start, length) == 0;
        before.start = is_shared ? before.start + length + 1 : before.end;
        stack.start = text.end + (text.end < stack.end);
        if (!length_of(trim(text)))
            continue;
        if (!is_shared) {
            uint32_t location = location_of(r, text);
            g_array_append_val(g_array_set_size(r->locations, depth), location);
        }
        depth++;
    }
    g_array_set_size(r->locations, depth);
}

static bool lacks_weight(const struct reader *r, struct span line, struct error *err)
{
    const char *tail = length_of(line) > QUOTED_BYTES ? line.end - QUOTED_BYTES : line.start;
    return error_set(
        err, ERROR_MALFORMED, 0,
        r->n_stacks ? "each line must end in a space and a number, such as 12 or 0.5"
                    : "folded stacks have lines such as `main;work 12`; `pcctl profile -o "
                      "FILE.pcprof` makes a profile",
        "%sline %zu does not end in a weight: \"%s%.*s\"",
        r->n_stacks ? "" : "it is not a .pcprof file, a pprof or folded stacks: ", r->line_number,
        tail > line.start ? "…" : "", (int)(line.end - tail), tail);
}

static void note_cut(const struct reader *r)
{
    struct profile *profile = importer_profile(r->importer);
    profile_warnf(profile, "cut_short", "copy it again from where it was made",
                  "the file was cut short in line %zu; the stacks from there on are missing",
                  r->line_number);
    profile->is_cut = true;
}

static bool read_line(struct reader *r, struct span line, bool is_unfinished, struct error *err)
{
    if (length_of(line) >= strlen(BYTE_ORDER_MARK) &&
        memcmp(line.start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line.start += strlen(BYTE_ORDER_MARK);
    bool is_indented = length_of(line) && g_ascii_isspace(*line.start);
    line = trim(line);
    if (!length_of(line))
        return true;
    struct span stack = line;
    double weight;
    bool has_weight =
        to_number(take_last_word(&stack), &weight) && (length_of(stack) || is_indented);
    if (*line.start == '#' && (!has_weight || find_or_end(stack, ';') == stack.end))
        return true;
    if (!has_weight && is_unfinished && r->n_stacks) {
        note_cut(r);
        return true;
    }
    if (!has_weight)
        return lacks_weight(r, line, err);
    if (weight < 0)
        return error_set(
            err, ERROR_UNSUPPORTED, 0, "give the two profiles that it was made of to `pcctl diff`",
            "line %zu has a negative weight, as a difference between profiles has", r->line_number);

    struct span rest = stack;
    double other;
    r->n_with_two_numbers += to_number(take_last_word(&rest), &other) && length_of(rest);
    r->n_stacks += length_of(stack) > 0;
    read_frames(r, stack);
    return importer_add(r->importer, r->thread, r->locations, false, &weight, err) ||
           error_prefix(err, "line %zu", r->line_number);
}

static bool read_lines(struct reader *r, struct span text, struct error *err)
{
    char line_end = find_or_end(text, '\n') < text.end ? '\n' : '\r';
    while (text.start < text.end) {
        struct span line = {text.start, find_or_end(text, line_end)};
        r->line_number++;
        if (memchr(line.start, '\0', length_of(line)))
            return error_set(err, ERROR_MALFORMED, 0, "copy it again from where it was made",
                             "it is damaged: line %zu has a NUL byte", r->line_number);
        if (!read_line(r, line, line.end == text.end, err))
            return false;
        text.start = line.end + (line.end < text.end);
    }
    if (!r->n_stacks)
        return error_set(err, ERROR_MALFORMED, 0, "record it again, under load",
                         "it holds no stacks");
    /* A name may end in a number, but not that of every leaf. */
    return r->n_with_two_numbers < r->n_stacks ||
           error_set(err, ERROR_UNSUPPORTED, 0,
                     "give the two profiles that it was made of to `pcctl diff`; or, if the first "
                     "number is part of a name, add the line \"none 0\"",
                     "its lines have two weights, as difffolded.pl writes them");
}

bool folded_reader_is_utf16(const uint8_t *bytes, size_t size)
{
    return size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

static char *from_utf16(const uint8_t *bytes, size_t size)
{
    g_autofree gunichar2 *units = g_new0(gunichar2, size / 2 + 1);
    bool is_big_endian = bytes[0] == 0xfe;
    for (size_t i = 0; i < size / 2; i++)
        units[i] = (gunichar2)(bytes[2 * i + is_big_endian] | bytes[2 * i + !is_big_endian] << 8);
    glong n_read = 0;
    g_autofree char *text = g_utf16_to_utf8(units, -1, &n_read, NULL, NULL);
    return (size_t)n_read == size / 2 ? MOVE(text) : NULL;
}

bool folded_reader_read(struct importer *importer, const uint8_t *bytes, size_t size,
                        struct error *err)
{
    struct span text = {(const char *)bytes, (const char *)bytes + size};
    g_autofree char *converted = NULL;
    if (folded_reader_is_utf16(bytes, size)) {
        converted = from_utf16(bytes, size);
        if (!converted)
            return error_set(err, ERROR_MALFORMED, 0, "save it as UTF-8",
                             "it begins as UTF-16 text, and does not go on as such");
        text = (struct span){converted, converted + strlen(converted)};
    }
    Pcd__Series series = PCD__SERIES__INIT;
    series.event = series.unit = "samples";
    series.period = 1;
    if (!importer_begin(importer, &series, 1, 0, err))
        return false;

    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) locations = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GString) scratch = g_string_new(NULL);
    struct reader r = {.importer = importer,
                       .thread = importer_thread(importer, (struct importer_task){0}),
                       .by_text = by_text,
                       .locations = locations,
                       .last = {text.start, text.start},
                       .scratch = scratch};
    return read_lines(&r, text, err);
}
