#include "unit.h"

#include "worker/code_picker.h"

enum {
    N_FUNCTIONS = 5000,
    FUNCTION_BYTES = 500,
};

struct program {
    struct module module;
    struct site sites[N_FUNCTIONS];
    struct code_picker *picker;
    unsigned n_picks[N_FUNCTIONS];
    size_t n_bytes;
};

static void note_pick(void *context, G_GNUC_UNUSED struct module *module, uint64_t offset,
                      uint32_t size)
{
    struct program *program = context;
    program->n_picks[offset / FUNCTION_BYTES]++;
    program->n_bytes += size;
}

static struct program *program_new(void)
{
    struct program *program = g_new0(struct program, 1);
    program->picker = code_picker_new(note_pick, program);
    for (uint32_t i = 0; i < N_FUNCTIONS; i++)
        program->sites[i] = (struct site){.module = &program->module, .location = {1, i + 1}};
    return program;
}

static void program_free(struct program *program)
{
    for (size_t i = 0; i < N_FUNCTIONS; i++)
        site_name_free(program->sites[i].name);
    code_picker_free(program->picker);
    g_free(program);
}
DEFINE_OWNED(program);

static void name(struct program *program, size_t function)
{
    struct site *site = &program->sites[function];
    site->name = g_new0(struct site_name, 1);
    site->name->piece_offset = function * FUNCTION_BYTES;
    site->name->piece_size = FUNCTION_BYTES;
    code_picker_place(program->picker, site);
}

static void sample(struct program *program, size_t leaf, size_t caller, unsigned count)
{
    while (count--)
        code_picker_count(program->picker,
                          (struct site *[]){&program->sites[leaf], &program->sites[caller]}, 2);
}

TEST(samples_from_before_the_name_count_and_a_piece_is_picked_once)
{
    OWNED(program) program = program_new();
    sample(program, 1, 0, 5);
    name(program, 1);
    assert_int_equal(program->n_picks[1], 1);
    sample(program, 1, 0, 5);
    assert_int_equal(program->n_picks[1], 1);
}

TEST(caller_of_hot_code_is_picked_and_a_lone_sample_is_not)
{
    OWNED(program) program = program_new();
    for (size_t i = 0; i < 3; i++)
        name(program, i);
    sample(program, 2, 0, 1);
    sample(program, 1, 0, 100);
    assert_int_equal(program->n_picks[0], 1);
    assert_int_equal(program->n_picks[2], 0);
}

TEST(flat_profile_keeps_little_and_what_gets_hot_late_still_gets_in)
{
    OWNED(program) program = program_new();
    for (size_t i = 0; i < N_FUNCTIONS; i++)
        name(program, i);
    for (size_t i = 0; i < 50000; i++)
        sample(program, i % (N_FUNCTIONS - 1), 0, 1);
    assert_in_range(program->n_bytes, 50 << 10, 200 << 10);
    sample(program, N_FUNCTIONS - 1, 0, 100);
    assert_int_equal(program->n_picks[N_FUNCTIONS - 1], 1);
}
