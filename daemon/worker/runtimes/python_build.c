#include "worker/runtimes/python_build.h"

#include <stddef.h>
#include <string.h>

#define SUPPORTED "pcd reads the ordinary builds of CPython 3.9 to 3.14"
#define AT(field) offsetof(struct live_python_layout, field)

enum {
    FIRST_MINOR = 9,
    FIRST_WITH_DEBUG_OFFSETS = 13,
    LAST_MINOR = 14,
};

/* Each field in 3.9 to 3.12. Later versions list their own at the start of _PyRuntime, so for 3.13
 * and 3.14 this gives the place in that list. */
static const struct {
    size_t at;
    uint16_t by_minor[LAST_MINOR - FIRST_MINOR + 1];
} fields[] = {
    {AT(interpreter_next), {0, 0, 0, 0, 64, 64}},
    {AT(interpreter_threads), {8, 8, 16, 72, 72, 72}},
    {AT(thread_next), {8, 8, 8, 8, 168, 192}},
    {AT(thread_id), {176, 176, 152, 136, 192, 216}},
    {AT(thread_frame), {24, 24, 56, 56, 184, 208}},
    {AT(frame_previous), {24, 24, 48, 8, 232, 256}},
    {AT(frame_code), {32, 32, 32, 0, 240, 264}},
    {AT(frame_position), {104, 96, 56, 56, 248, 272}},
    {AT(frame_mark), {0, 0, 68, 70, 264, 288}},
    {AT(code_first_line), {40, 40, 72, 68, 312, 352}},
    {AT(code_file), {104, 104, 112, 112, 280, 320}},
    {AT(code_name), {112, 112, 128, 128, 296, 336}}, /* the qualified one, from 3.11 */
    {AT(code_table), {120, 120, 136, 136, 304, 344}},
    {AT(code_bytecode), {0, 0, 184, 192, 344, 384}},
};

/* The words that begin _PyRuntime from 3.13. */
enum {
    DEBUG_COOKIE,
    DEBUG_FREE_THREADED = 2,
    DEBUG_INTERPRETERS = 5,
    N_DEBUG_WORDS = 64,
};

/* 0 if it is older than any that is known. */
static unsigned minor_version(const struct export_table *exports)
{
    int32_t version;
    if (export_table_int(exports, "Py_Version", &version))
        return (uint32_t)version >> 16 & 0xff;
    if (export_table_find(exports, "Py_NewRef").address)
        return 10;
    return export_table_find(exports, "PyCMethod_New").address ? 9 : 0;
}

static bool lay_out(struct python_build *build, const struct export_table *exports)
{
    struct error *problem = &build->base.problem;
    unsigned minor = minor_version(exports);
    uint64_t runtime = export_table_find(exports, "_PyRuntime").address;
    if (minor > LAST_MINOR)
        return error_set(problem, ERROR_UNSUPPORTED, 0, SUPPORTED "; a newer pcd may know it",
                         "Python frames are missing: pcd does not know CPython 3.%u", minor);
    if (minor < FIRST_MINOR || !runtime)
        return error_set(problem, ERROR_UNSUPPORTED, 0, SUPPORTED,
                         "Python frames are missing: this CPython is older than 3.9");
    uint64_t list[N_DEBUG_WORDS] = {0};
    bool has_list = minor >= FIRST_WITH_DEBUG_OFFSETS;
    if (has_list)
        elf_image_read(exports->image, runtime, list, sizeof list);
    /* Before 3.13, a build that traces references has larger objects, and only it exports this. */
    if (has_list ? memcmp(&list[DEBUG_COOKIE], "xdebugpy", sizeof *list) != 0 ||
                       list[DEBUG_FREE_THREADED]
                 : export_table_find(exports, "_Py_ForgetReference").address != 0)
        return error_set(problem, ERROR_UNSUPPORTED, 0, SUPPORTED,
                         "Python frames are missing: this CPython 3.%u is free-threaded, or lays "
                         "out its objects in another way",
                         minor);

    struct live_python_layout *layout = &build->program.layout;
    *layout = (struct live_python_layout){.minor = (uint16_t)minor,
                                          .cframe_frame = minor == 11 ? 8 : 0,
                                          .cframe_previous = 16,
                                          .string_ascii = minor < 12 ? 48 : 40,
                                          .string_other = minor < 12 ? 72 : 56};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint16_t value = fields[i].by_minor[minor - FIRST_MINOR];
        value = has_list ? (uint16_t)list[value / sizeof *list] : value;
        memcpy((char *)layout + fields[i].at, &value, sizeof value);
    }
    build->program.interpreters = runtime + (has_list     ? list[DEBUG_INTERPRETERS]
                                             : minor < 11 ? 32
                                                          : 40);
    build->program.code_type = export_table_find(exports, "PyCode_Type").address;
    return true;
}

struct runtime_build *python_build_study(const struct export_table *exports)
{
    if (!export_table_find(exports, "PyEval_EvalCode").address)
        return NULL;
    struct python_build *build = g_new0(struct python_build, 1);
    lay_out(build, exports);
    struct exported evaluator = export_table_find(exports, "_PyEval_EvalFrameDefault");
    if (elf_image_offset_of(exports->image, evaluator.address, &build->evaluator_offset))
        build->evaluator_bytes = evaluator.size;
    return &build->base;
}
