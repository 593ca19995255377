/* readers.c: what HotSpot's and V8's readers make of memory that changes between looks. */
#include "../unit.h"

#include "fake_jvm.h"
#include "fake_v8.h"

#define JAVA_CALLERS "shop.App.main:11 native"
#define JAVA_STACK "shop.App.inner:31 shop.App.outer:20 " JAVA_CALLERS
#define V8_CALLERS "middle:2 main:1 native"
#define V8_STACK "(anonymous app.js:4):5 outer:3 " V8_CALLERS

TEST(a_jvm_has_inlined_compiled_and_interpreted_frames)
{
    struct fake_jvm jvm;
    struct fake_process *p = fake_jvm_start(&jvm);
    assert_new_text(fake_walk(p), JAVA_STACK);
    fake_close(p);
}

TEST(a_method_that_has_only_pushed_rbp_still_has_its_callers)
{
    struct fake_jvm jvm;
    struct fake_process *p = fake_jvm_start(&jvm);
    p->registers.value[REGISTER_PC] -= 19;
    p->registers.value[REGISTER_SP] = fake_slot(2);
    assert_new_text(fake_walk(p), "shop.App.outer:20 " JAVA_CALLERS);
    fake_close(p);
}

TEST(java_code_that_has_just_been_replaced_has_neither_name)
{
    struct fake_jvm jvm;
    struct fake_process *p = fake_jvm_start(&jvm);
    assert_new_text(fake_walk(p), JAVA_STACK);
    fake_word(p, jvm.compile_id, 8);
    fake_word(p, jvm.inner_slot, jvm.other_method);
    assert_new_text(fake_walk(p), "? " JAVA_CALLERS);
    assert_new_text(fake_walk(p), "shop.App.other:41 shop.App.outer:20 " JAVA_CALLERS);
    fake_close(p);
}

TEST(a_stray_method_costs_its_frame_the_name_and_no_more)
{
    struct fake_jvm jvm;
    struct fake_process *p = fake_jvm_start(&jvm);
    fake_word(p, jvm.inner_slot, jvm.pool);
    assert_new_text(fake_walk(p), "? " JAVA_CALLERS);
    fake_close(p);
}

TEST(a_stray_return_address_cuts_a_java_stack)
{
    struct fake_jvm jvm;
    struct fake_process *p = fake_jvm_start(&jvm);
    p->stack[3] = p->registers.value[REGISTER_PC];
    assert_new_text(fake_walk(p), "? cut");
    fake_close(p);
}

TEST(v8_has_inlined_optimized_baseline_and_interpreted_frames)
{
    struct fake_v8 v8;
    struct fake_process *p = fake_v8_start(&v8);
    assert_new_text(fake_walk(p), V8_STACK);
    fake_close(p);
}

TEST(a_closure_that_has_given_way_to_another_lends_it_no_name)
{
    struct fake_v8 v8;
    struct fake_process *p = fake_v8_start(&v8);
    fake_word(p, v8.main_closure + 31, v8.outer_shared);
    assert_new_text(fake_walk(p), "(anonymous app.js:4):5 outer:3 middle:2 ? native");
    fake_close(p);
}

TEST(bytecode_keeps_its_name_once_its_closure_has_moved)
{
    struct fake_v8 v8;
    struct fake_process *p = fake_v8_start(&v8);
    assert_new_text(fake_walk(p), V8_STACK);
    p->stack[18] = v8.script;
    assert_new_text(fake_walk(p), V8_STACK);
    fake_close(p);
}

TEST(optimized_code_of_another_function_is_not_taken_for_the_sample_s)
{
    struct fake_v8 v8;
    struct fake_process *p = fake_v8_start(&v8);
    assert_new_text(fake_walk(p), V8_STACK);
    fake_word(p, v8.optimization_id, v8_small(6));
    fake_word(p, v8.optimization_id + 8, v8_shared(&v8, "other", 0, 0));
    assert_new_text(fake_walk(p), "? " V8_CALLERS);
    fake_close(p);
}
