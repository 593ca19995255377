#include "namer/seeker.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/function_exits.h"

enum {
    MAX_FINDS = 48,
    MAX_ADVICE = 8,
    MAX_NAME_CHARACTERS = 160,
    INLININGS_WITHIN_MS = 1000,
};

struct seeker {
    struct symbolizer *symbolizer;
    const Ipc__NameRequest *request;
    GPtrArray *finds; /* until they are placed, an entry is an address */
    GPtrArray *similar;
    /* Of a typed name: */
    char *word; /* its last identifier, which a mangled name holds as it is */
    char *nearest;
    struct text_guess guess;
};

static char *shortened(const char *name)
{
    char *valid = g_utf8_make_valid(name, -1);
    if (g_utf8_strlen(valid, -1) > MAX_NAME_CHARACTERS)
        *g_utf8_offset_to_pointer(valid, MAX_NAME_CHARACTERS) = '\0';
    return valid;
}

static void add_advice(GPtrArray *names, const char *name)
{
    g_autofree char *text = shortened(name);
    if (names->len < MAX_ADVICE &&
        !g_ptr_array_find_with_equal_func(names, text, g_str_equal, NULL))
        g_ptr_array_add(names, MOVE(text));
}

/* The length of a C++ name without its parameters, and whatever follows them. */
static size_t bare_length(const char *name)
{
    const char *at = strrchr(name, ')');
    if (!at || (at[1] && at[1] != ' '))
        return strlen(name);
    for (int depth = 0; at > name && (depth += (*at == ')') - (*at == '(')); at--)
        continue;
    return (size_t)(at - name);
}

static char *last_identifier(const char *name)
{
    size_t end = bare_length(name);
    size_t start = end;
    while (start && (g_ascii_isalnum(name[start - 1]) || name[start - 1] == '_'))
        start--;
    return g_strndup(name + start, end - start);
}

static void add_find(const struct seeker *s, uint32_t sought, const char *name, bool is_exact,
                     const GElf_Sym *symbol)
{
    for (guint i = 0; i < s->finds->len; i++) {
        Ipc__Find *known = s->finds->pdata[i];
        if (known->entry == symbol->st_value) {
            known->is_exact |= is_exact;
            return;
        }
    }
    if (s->finds->len >= (is_exact ? MAX_FINDS : MAX_ADVICE))
        return;
    g_autofree char *text = shortened(name);
    Ipc__Find find = IPC__FIND__INIT;
    find.sought = sought;
    find.name = text;
    find.is_exact = is_exact;
    find.entry = symbol->st_value;
    if (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        find.problem = "its code is chosen at run time, under another name";
    g_ptr_array_add(s->finds, message_copy(&find.base));
}

static void consider_spelling(struct seeker *s, const char *part, const char *raw)
{
    text_guess_consider(&s->guess, part);
    if (s->guess.best == part) {
        g_free(s->nearest);
        s->guess.best = s->nearest = demangle(raw);
    }
}

/* "total", "Cart::total" and "shop::Cart::total" all stand for "shop::Cart::total(int) const". */
static void consider_typed(struct seeker *s, const char *raw, const GElf_Sym *symbol)
{
    const char *typed = s->request->sought[0];
    consider_spelling(s, raw, raw);
    for (const char *at = g_str_has_prefix(raw, "_Z") ? raw : ""; *at;) {
        /* Each identifier in a mangled name follows its length. */
        char *start;
        size_t length = strtoul(at + strcspn(at, "123456789"), &start, 10);
        g_autofree char *identifier = g_strndup(start, strnlen(start, length));
        consider_spelling(s, identifier, raw);
        at = start + strlen(identifier);
    }
    if (!strcasestr(raw, s->word) || strstr(raw, ".cold")) /* only a part, which is jumped to */
        return;
    g_autofree char *name = demangle(raw);
    g_autofree char *bare = g_strndup(name, bare_length(name));
    const char *compared = strchr(typed, '(') && g_str_has_suffix(name, typed) ? name : bare;
    size_t before = strlen(compared) - strlen(typed);
    bool is_exact = g_str_equal(raw, typed) || g_str_equal(compared, typed);
    if (is_exact || (g_str_has_suffix(compared, typed) && strchr(":./ ", compared[before - 1])))
        add_find(s, 0, name, is_exact, symbol);
    else
        add_advice(s->similar, name);
}

static void consider(void *context, const char *name, const GElf_Sym *symbol)
{
    struct seeker *s = context;
    if (!symbol_is_function(symbol))
        return;
    if (s->request->is_typed)
        consider_typed(s, name, symbol);
    for (uint32_t i = 0; !s->request->is_typed && i < s->request->n_sought; i++)
        if (g_str_equal(name, s->request->sought[i]))
            add_find(s, i, name, true, symbol);
}

/* "0x1a40": a function's offset, as in the stand-in for one with no name. */
static void consider_offset(const struct seeker *s, const char *typed)
{
    guint64 offset;
    GElf_Sym symbol = {0};
    uint64_t start;
    uint64_t end;
    if (g_str_has_prefix(typed, "0x") &&
        g_ascii_string_to_unsigned(typed + 2, 16, 0, INT64_MAX, &offset, NULL) &&
        symbolizer_address_of(s->symbolizer, offset, &symbol.st_value) &&
        symbolizer_sure_bounds(s->symbolizer, symbol.st_value, &start, &end) &&
        start == symbol.st_value && end)
        add_find(s, 0, typed, true, &symbol);
}

static bool turn_to_offsets(const struct elf_image *image, uint64_t *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!elf_image_offset_of(image, places[i], &places[i]) ||
            !elf_image_has_code_at(image, places[i]))
            return false;
    return true;
}

/* Gives a copy with its places, or with why it has none. */
static Ipc__Find *place(struct symbolizer *symbolizer, Ipc__Find find)
{
    const struct elf_image *image = symbolizer_image(symbolizer);
    struct error why;
    OWNED(function_exits) exits =
        *find.problem ? NULL : function_exits_new(symbolizer, find.entry, &why);
    if (exits) {
        find.is_go = symbolizer_is_go(symbolizer, find.entry);
        find.entry = exits->entry;
        find.returns = (uint64_t *)exits->returns->data;
        find.n_returns = exits->returns->len;
        find.tail_calls = (uint64_t *)exits->tail_calls->data;
        find.n_tail_calls = exits->tail_calls->len;
    } else if (!*find.problem) {
        find.problem = why.cause;
    }
    if (!turn_to_offsets(image, &find.entry, 1) ||
        !turn_to_offsets(image, find.returns, find.n_returns) ||
        !turn_to_offsets(image, find.tail_calls, find.n_tail_calls))
        find.problem = "its code is not in its file";
    return message_copy(&find.base);
}

static void list_inlinings(const struct seeker *s, GPtrArray *holders)
{
    uint64_t deadline_ns = clock_now_ns() + INLININGS_WITHIN_MS * NS_PER_MS;
    const char *typed = s->request->sought[0];
    /* DWARF has the whole name of a function of Go, and the bare one of any other. */
    g_autoptr(GArray) starts =
        symbolizer_find_inlinings(s->symbolizer, strchr(typed, '.') ? typed : s->word, deadline_ns);
    for (guint i = 0; i < MIN(starts->len, MAX_FINDS); i++) {
        g_autoptr(GArray) frames =
            symbolizer_find(s->symbolizer, g_array_index(starts, uint64_t, i));
        if (frames->len)
            add_advice(holders,
                       g_array_index(frames, struct source_frame, frames->len - 1).function);
    }
}

bool seeker_answer(struct symbolizer *symbolizer, const Ipc__NameRequest *request, int channel,
                   struct error *err)
{
    g_autoptr(GPtrArray) finds = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) similar = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) holders = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *word = last_identifier(request->sought[0]);
    struct seeker s = {symbolizer, request, finds,
                       similar,    word,    .guess.typed = request->sought[0]};
    if (symbolizer && symbolizer_image(symbolizer)) {
        symbolizer_visit(symbolizer, consider, &s);
        consider_offset(&s, request->sought[0]);
        if (request->is_typed)
            list_inlinings(&s, holders);
    }
    if (s.nearest)
        add_advice(similar, s.nearest);
    g_free(s.nearest);
    for (guint i = 0; i < finds->len; i++) {
        OWNED_MESSAGE(Ipc__Find) unplaced = finds->pdata[i];
        finds->pdata[i] = place(symbolizer, *unplaced);
    }
    Ipc__NameReply reply = IPC__NAME_REPLY__INIT;
    reply.finds = (Ipc__Find **)finds->pdata;
    reply.n_finds = finds->len;
    reply.similar = (char **)similar->pdata;
    reply.n_similar = similar->len;
    reply.inlined_into = (char **)holders->pdata;
    reply.n_inlined_into = holders->len;
    return channel_send(channel, &reply.base, NULL, 0, err);
}
