#include "unit.h"

#include "made_go.h"
#include "object/go_table.h"

static char *frames_at(const struct made_elf *made, uint64_t inside)
{
    OWNED(go_table) table = go_table_new(made->image);
    g_autoptr(GArray) frames = table ? go_table_frames(table, MADE_GO_ENTRY + inside) : NULL;
    if (!frames)
        return NULL;
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < frames->len; i++) {
        const struct go_frame *frame = &g_array_index(frames, struct go_frame, i);
        g_string_append_printf(text, "%s%s %s:%u", i ? ", " : "", frame->function,
                               frame->file ? frame->file : "?", frame->line);
    }
    return g_string_free(text, false);
}

static void assert_frames(enum go_layout layout, size_t base_word)
{
    OWNED(made_elf) made = made_go_new(layout, base_word);
    assert_new_text(frames_at(made, 15), "main.outer a.go:20");
    assert_new_text(frames_at(made, 16), "main.mix b.go:7, main.outer a.go:20");
}

TEST(every_layout_gives_functions_lines_and_inlining)
{
    assert_frames(GO_1_16, 38);
    assert_frames(GO_1_18, 38);
    assert_frames(GO_1_20, 40);
}

TEST(base_of_inlining_trees_is_found_after_fields_that_a_later_go_adds)
{
    assert_frames(GO_1_20, 42);
}

TEST(inlined_code_whose_tree_is_lost_has_its_outer_function_and_no_line)
{
    OWNED(made_elf) made = made_go_new(GO_1_20, 30);
    assert_new_text(frames_at(made, 16), "main.outer ?:0");
}

TEST(code_before_and_after_a_go_function_has_no_go_name)
{
    OWNED(made_elf) made = made_go_new(GO_1_20, 40);
    assert_new_text(frames_at(made, (uint64_t)-1), NULL);
    assert_new_text(frames_at(made, 32), NULL);
    assert_new_text(frames_at(made, 64), NULL);
}

TEST(frame_grows_after_the_prologue)
{
    OWNED(made_elf) made = made_go_new(GO_1_18, 38);
    OWNED(go_table) table = go_table_new(made->image);
    struct go_place place;
    assert_true(go_table_place(table, MADE_GO_ENTRY + 3, &place));
    assert_int_equal(place.frame_bytes, 0);
    assert_true(go_table_place(table, MADE_GO_ENTRY + 4, &place));
    assert_int_equal(place.frame_bytes, 24);
    assert_string_equal(place.function, "main.outer");
}

TEST(file_with_no_go_or_an_unknown_go_has_no_table)
{
    OWNED(made_elf) plain = made_elf_of_code(EM_X86_64, "c3");
    assert_null(go_table_new(plain->image));
    OWNED(made_elf) made = made_go_new(GO_1_20, 40);
    assert_int_equal(pwrite(made->fd, "\xf2", 1, MADE_GO_TABLE), 1);
    assert_null(go_table_new(made->image));
}

TEST(table_that_is_cut_short_while_in_use_gives_nothing)
{
    OWNED(made_elf) made = made_go_new(GO_1_20, 40);
    OWNED(go_table) table = go_table_new(made->image);
    assert_int_equal(ftruncate(made->fd, MADE_GO_TABLE + 100), 0);
    assert_null(go_table_frames(table, MADE_GO_ENTRY));
}
