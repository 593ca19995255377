#include "unit.h"

#include "ipc/live_sample.h"
#include "worker/stack_window.h"

static struct stack_window narrowed_to(uint64_t used_bytes)
{
    struct stack_window window = {0};
    for (int i = 0; i < 32; i++)
        stack_window_learn(&window, LIVE_FIRST_WINDOW_LOG2, used_bytes, false);
    return window;
}

TEST(a_window_narrows_to_what_walks_need_with_a_margin)
{
    assert_int_equal(narrowed_to(300).log2, 14);
    assert_int_equal(narrowed_to(20000).log2, 17);
}

TEST(one_cut_widens_it_at_once_and_never_past_the_limit)
{
    struct stack_window window = narrowed_to(300);
    stack_window_learn(&window, 14, 1 << 14, true);
    assert_int_equal(window.log2, 16);
    stack_window_learn(&window, 14, 1 << 14, true); /* taken before it was widened */
    assert_int_equal(window.log2, 16);
    stack_window_learn(&window, 20, 1 << 20, true);
    assert_int_equal(1 << window.log2, LIVE_MAX_STACK_BYTES);
}

TEST(a_stack_that_nears_its_window_widens_it_before_it_is_cut)
{
    struct stack_window window = narrowed_to(300);
    stack_window_learn(&window, 14, 12000, false);
    assert_int_equal(window.log2, 16);
}
