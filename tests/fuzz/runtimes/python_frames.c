/* python_frames.c: the description of a code object, and also frames to weave into a stack. */
#include "fuzz.h"

#include "base/cursor.h"
#include "worker/runtimes/python_code.h"
#include "worker/runtimes/python_weave.h"

enum {
    MAX_FRAMES = 32,
};

static void weave(struct cursor c, unsigned minor, struct site *own)
{
    struct module *modules[] = {module_new(1, PCD__MODULE__KIND__FILE, "python", -1, NULL),
                                module_new(2, PCD__MODULE__KIND__FILE, "extension", -1, NULL)};
    struct python_build build = {.program.layout.minor = (uint16_t)minor, .evaluator_bytes = 64};
    struct site *sites[2 * MAX_FRAMES];
    uint64_t sps[MAX_FRAMES];
    struct python_frame frames[MAX_FRAMES];
    struct woven_stack stack = {sites, sps, 1 + cursor_u8(&c) % MAX_FRAMES, COUNT_OF(sites),
                                cursor_u8(&c) % 4};
    size_t n_frames = cursor_u8(&c) % MAX_FRAMES;
    bool are_cut = cursor_u8(&c) % 2;
    size_t n_foreign = 0;
    for (size_t i = 0; i < stack.n_frames; i++) {
        uint8_t byte = cursor_u8(&c);
        sites[i] = module_site(modules[byte % 2], byte);
        sps[i] = (i ? sps[i - 1] : 0) + cursor_u8(&c) % 4;
        n_foreign += byte % 2;
    }
    for (size_t i = 0; i < n_frames; i++)
        frames[i] = (struct python_frame){own, cursor_u8(&c)};

    python_weave(&(struct python_loom){.build = &build, .module = modules[0]}, frames, n_frames,
                 are_cut, &stack);
    for (size_t i = 0; i < stack.n_frames; i++) {
        n_frames -= sites[i] == own;
        n_foreign -= sites[i]->module == modules[1];
    }
    REQUIRE(!n_frames && (!n_foreign || are_cut));
    module_unref(modules[0]);
    module_unref(modules[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(glossary) glossary = glossary_new();
    for (unsigned minor = 9; minor <= 11; minor++) {
        OWNED(python_code) code = python_code_new((struct span){data, size}, minor, glossary);
        for (int32_t position = -2; code && position < 200; position += 6)
            REQUIRE(python_code_line(code, position) <= INT32_MAX);
        weave(cursor_over(data, size), minor, glossary_unnamed(glossary, "python"));
    }
    return 0;
}
