#include "object/rule_book.h"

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

static const struct unwind_rule *work_out(struct rule_book *book, uint64_t offset, bool is_return)
{
    struct chapter *chapter = chapter_at(book, offset);
    uint64_t address;
    if (!chapter || !elf_image_address_of(chapter->image, offset, &address))
        return NULL;
    const struct unwind_rule *stated = unwind_table_find(chapter->table, address);
    if (stated)
        return stated;
    struct unwind_rule *rule = landmark_rule(chapter->image, address, is_return);
    if (rule)
        g_ptr_array_add(book->rules, rule);
    return rule;
}

const struct unwind_rule *rule_book_find(struct rule_book *book, uint64_t offset, bool is_return,
                                         struct rule_memo *memo)
{
    if (!memo->has_rule_for[is_return])
        memo->rules[is_return] = work_out(book, offset, is_return);
    memo->has_rule_for[is_return] = true;
    return memo->rules[is_return];
}

bool rule_book_may_return_after(struct rule_book *book, uint64_t offset, struct rule_memo *memo)
{
    if (!memo->has_checked_call)
        memo->is_after_call = chapter_at(book, offset);
    memo->has_checked_call = true;
    return memo->is_after_call;
}
