#include "unit.h"

#include "made_elf.h"
#include "object/rule_book.h"

#include <sys/resource.h>

enum {
    PAGE = 4096,
};

/* push rbx; pop rbx; ret */
static const char small_function[] = "53 5b c3";

static const struct unwind_rule *find(struct rule_book *book, uint64_t offset, enum arrival arrival)
{
    struct error err;
    assert_true(rule_book_open(book, offset, &err));
    return rule_book_find(book, offset, arrival, &(struct rule_memo){0});
}

static void copy_to(int fd, off_t offset, const struct made_elf *made)
{
    uint8_t bytes[PAGE];
    ssize_t size = pread(made->fd, bytes, sizeof bytes, 0);
    assert_int_equal(pwrite(fd, bytes, (size_t)size, offset), size);
}

TEST(each_image_inside_another_file_has_its_own_rules)
{
    OWNED(made_elf) wide = made_elf_of_code(EM_X86_64, small_function);
    OWNED(made_elf) narrow = made_elf_of_code(EM_386, small_function);
    OWNED_FD fd = file_of_text("an archive");
    copy_to(fd, PAGE, wide);
    copy_to(fd, (off_t)3 * PAGE, narrow);
    OWNED(rule_book) book = rule_book_new(fd);
    assert_int_equal(find(book, PAGE + MADE_START + 1, ARRIVAL_EXACT)->cfa.offset, 16);
    assert_int_equal(find(book, 3 * PAGE + MADE_START + 1, ARRIVAL_EXACT)->cfa.offset, 8);
    assert_null(find(book, (uint64_t)2 * PAGE, ARRIVAL_EXACT));
}

TEST(file_that_holds_no_image_cannot_be_opened)
{
    OWNED_FD fd = file_of_text("\177ELF, and no more");
    OWNED(rule_book) book = rule_book_new(fd);
    struct error err;
    assert_false(rule_book_open(book, 0, &err));
    assert_int_equal(err.kind, ERROR_MALFORMED);
}

TEST(handler_returns_to_a_trampoline_with_no_call_before_it)
{
    /* nop; mov x8,#139; svc #0 */
    OWNED(made_elf) made = made_elf_of_code(EM_AARCH64, "1f2003d5 681180d2 010000d4");
    OWNED(rule_book) book = rule_book_new(made->fd);
    const struct unwind_rule *rule = find(book, MADE_START + 3, ARRIVAL_RETURN);
    assert_true(rule->signal_frame);
    assert_int_equal(unwind_rule_recipe(rule, REGISTER_PC)->offset, 312 + 32 * 8);
    assert_true(rule_book_may_return_after(book, MADE_START + 3, &(struct rule_memo){0}));
    assert_false(rule_book_may_return_after(book, MADE_START + 7, &(struct rule_memo){0}));
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

TEST(large_tables_share_one_allowance_and_give_it_back)
{
    OWNED(made_elf) last = made_elf_of_code(EM_X86_64, small_function);
    {
        OWNED(made_elf) first = made_elf_of_code(EM_X86_64, small_function);
        assert_true(elf_image_make_room(first->image, ELF_MAX_TABLE_BYTES));
        assert_true(elf_image_make_room(first->image, ELF_MAX_TABLE_BYTES));
        assert_false(elf_image_make_room(last->image, ELF_MAX_TABLE_BYTES));
        assert_true(elf_image_make_room(last->image, PAGE));
    }
    assert_true(elf_image_make_room(last->image, ELF_MAX_TABLE_BYTES));
}

TEST(enormous_table_is_not_read_and_the_code_still_has_rules)
{
    static const char *const names[] = {".eh_frame", ".debug_frame", ".gopclntab"};
    const uint64_t enormous = UINT64_C(1) << 30;
    long before_kib = peak_kib();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct made_section sections[] = {{".text", "\xc3", 1}, {names[i], "\0\0\0", 4}};
        OWNED(made_elf) made = made_elf_new(EM_X86_64, sections, COUNT_OF(sections));
        GElf_Ehdr header;
        gelf_getehdr(elf_image_handle(made->image), &header);
        off_t size_field =
            (off_t)(header.e_shoff + 2 * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_size));
        assert_int_equal(pwrite(made->fd, &enormous, sizeof enormous, size_field), sizeof enormous);
        assert_int_equal(ftruncate(made->fd, 2 * (off_t)enormous), 0);

        OWNED(rule_book) book = rule_book_new(made->fd);
        assert_true(find(book, MADE_START, ARRIVAL_EXACT)->inferred);
    }
    assert_true(peak_kib() - before_kib < 64 << 10);
}
