#include "object/rule_book.h"

#include "object/go_rule.h"
#include "object/landmark.h"
#include "object/unwind_table.h"

enum {
    /* Each search for an image inside the file reads much, and may keep much. */
    MAX_SEARCHES = 16,
};

/* One ELF image, and its sources of rules. */
struct chapter {
    struct elf_image *image;
    struct unwind_table *table;
    struct go_table *go;
    struct machine_code *code; /* this and the finder are made on first use */
    struct frame_finder *finder;
};

struct rule_book {
    int fd;
    bool has_tried_whole;
    const struct elf_image *whole; /* NULL if the file is not itself an image */
    unsigned n_searches;
    GPtrArray *chapters;
    GPtrArray *rules; /* those that no table owns */
};

static void free_chapter(void *element)
{
    struct chapter *chapter = element;
    frame_finder_free(chapter->finder);
    machine_code_free(chapter->code);
    go_table_free(chapter->go);
    unwind_table_free(chapter->table);
    elf_image_free(chapter->image);
    g_free(chapter);
}

static void free_rule(void *rule)
{
    unwind_rule_free(rule);
}

struct rule_book *rule_book_new(int fd)
{
    struct rule_book *book = g_new0(struct rule_book, 1);
    book->fd = fd;
    book->chapters = g_ptr_array_new_with_free_func(free_chapter);
    book->rules = g_ptr_array_new_with_free_func(free_rule);
    return book;
}

void rule_book_free(struct rule_book *book)
{
    if (!book)
        return;
    g_ptr_array_unref(book->chapters);
    g_ptr_array_unref(book->rules);
    g_free(book);
}

static struct elf_image *add_chapter(struct rule_book *book, struct elf_image *image)
{
    if (!image)
        return NULL;
    struct chapter *chapter = g_new0(struct chapter, 1);
    chapter->image = image;
    chapter->table = unwind_table_new(image);
    chapter->go = go_table_new(image);
    g_ptr_array_add(book->chapters, chapter);
    return image;
}

static struct chapter *chapter_at(const struct rule_book *book, uint64_t offset)
{
    for (guint i = 0; i < book->chapters->len; i++) {
        struct chapter *chapter = book->chapters->pdata[i];
        if (elf_image_has_code_at(chapter->image, offset))
            return chapter;
    }
    return NULL;
}

bool rule_book_open(struct rule_book *book, uint64_t offset, struct error *err)
{
    if (!book->has_tried_whole)
        book->whole = add_chapter(book, elf_image_new(book->fd, err));
    book->has_tried_whole = true;
    if (!chapter_at(book, offset) && book->n_searches < MAX_SEARCHES) {
        book->n_searches++;
        add_chapter(book, elf_image_new_around(book->fd, offset, err));
    }
    return book->chapters->len ||
           error_set(err, ERROR_MALFORMED, 0, NULL, "it is not a loadable ELF file");
}

const char *rule_book_build_id(const struct rule_book *book)
{
    return book->whole ? elf_image_build_id(book->whole) : NULL;
}

/* NULL unless the offset is in code of a known architecture. */
static struct chapter *locate(const struct rule_book *book, uint64_t offset, uint64_t *address)
{
    struct chapter *chapter = chapter_at(book, offset);
    return chapter && elf_image_architecture(chapter->image) &&
                   elf_image_address_of(chapter->image, offset, address)
               ? chapter
               : NULL;
}

static void prepare_to_decode(struct chapter *chapter)
{
    if (chapter->code)
        return;
    chapter->code = machine_code_new(chapter->image);
    chapter->finder = frame_finder_new(chapter->code);
}

static const struct unwind_rule *work_out(struct rule_book *book, uint64_t offset,
                                          enum arrival arrival)
{
    bool is_return = arrival == ARRIVAL_RETURN;
    uint64_t address;
    struct chapter *chapter = locate(book, offset, &address);
    if (!chapter)
        return NULL;
    /* Go writes a .debug_frame too, but one that knows nothing of its switches between stacks. */
    struct go_place place;
    bool is_go = chapter->go && go_table_place(chapter->go, address, &place);
    const struct unwind_rule *stated = is_go ? NULL : unwind_table_find(chapter->table, address);
    if (stated && arrival != ARRIVAL_AGAIN)
        return stated;

    prepare_to_decode(chapter);
    struct unwind_rule *rule = landmark_rule(chapter->image, address, is_return);
    if (!rule && is_go)
        rule = go_rule_new(&place, chapter->code, chapter->finder, address, is_return);
    if (!rule)
        rule = frame_finder_find(chapter->finder, address, is_return);
    if (rule)
        g_ptr_array_add(book->rules, rule);
    return rule;
}

const struct unwind_rule *rule_book_find(struct rule_book *book, uint64_t offset,
                                         enum arrival arrival, struct rule_memo *memo)
{
    arrival = MIN(arrival, ARRIVAL_RETURN);
    if (!memo->has_rule_for[arrival])
        memo->rules[arrival] = work_out(book, offset, arrival);
    memo->has_rule_for[arrival] = true;
    return memo->rules[arrival];
}

static bool may_return_after(struct rule_book *book, uint64_t offset, struct rule_memo *memo)
{
    uint64_t address;
    struct chapter *chapter = locate(book, offset, &address);
    if (!chapter)
        return false;
    prepare_to_decode(chapter);
    if (machine_code_follows_call(chapter->code, address + 1))
        return true;
    /* The kernel and the runtimes put these on a stack with no call. */
    const struct unwind_rule *rule = rule_book_find(book, offset, ARRIVAL_RETURN, memo);
    return rule && (rule->signal_frame || rule->outermost);
}

bool rule_book_may_return_after(struct rule_book *book, uint64_t offset, struct rule_memo *memo)
{
    if (!memo->has_checked_call)
        memo->is_after_call = may_return_after(book, offset, memo);
    memo->has_checked_call = true;
    return memo->is_after_call;
}

uint64_t rule_book_find_hidden(struct rule_book *book, uint64_t offset, uint64_t switch_offset,
                               struct rule_memo *memo)
{
    if (memo->switch_offset == switch_offset)
        return memo->hidden_offset;
    memo->switch_offset = switch_offset;
    memo->hidden_offset = 0;
    uint64_t address;
    uint64_t in_switch;
    struct chapter *chapter = locate(book, offset, &address);
    if (!chapter || !chapter->go || locate(book, switch_offset, &in_switch) != chapter)
        return 0;
    prepare_to_decode(chapter);
    struct go_hidden_call call =
        go_rule_find_hidden(chapter->go, chapter->code, address, in_switch);
    /* Go's code is all in one segment. */
    uint64_t hidden_offset = offset + (call.address - address);
    if (call.address && elf_image_has_code_at(chapter->image, hidden_offset))
        memo->hidden_offset = hidden_offset;
    memo->hidden_is_exact = call.is_exact;
    return memo->hidden_offset;
}
