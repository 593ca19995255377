/* python.c: CPython. The BPF sampler takes its frames; this tells it how, and names them. */
#include <string.h>

#include "worker/runtimes/python_code.h"
#include "worker/runtimes/python_slots.h"
#include "worker/runtimes/python_weave.h"

enum {
    /* An interpreter is mapped before the kernel has finished its exec. */
    MAX_ASKS = 8,
};

struct python {
    struct subject *subject;
    struct python_loom loom;
    struct live_python_program program; /* its key is 0 unless it holds a slot */
    unsigned n_asks;
    bool has_warned;
    GPtrArray *codes;
    struct pair_map code_numbers; /* by fingerprint */
};

static bool enlist(struct python *python, uint64_t key)
{
    struct python_slots *slots = python->subject->workshop->python_slots;
    python_slots_release(slots, python->program.key);
    python->subject->program = python->program.key = key;
    if (key && !python_slots_hold(slots, &python->program))
        python->program.key = 0;
    return python->program.key;
}

static void look(void *reader)
{
    struct python *python = reader;
    struct subject *subject = python->subject;
    if (subject->program || !subject->workshop->python_slots || python->n_asks == MAX_ASKS)
        return;
    python->n_asks++;
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = IPC__QUERY__KIND__PROGRAM;
    struct error gone;
    OWNED_MESSAGE(Ipc__Answer) answer = subject_ask(subject, &query, NULL, &gone);
    if (!answer)
        python->n_asks = MAX_ASKS;
    else if (!enlist(python, answer->program))
        workshop_hurry(subject->workshop);
}

static void *open_python(struct subject *subject, const struct runtime_build *base,
                         const struct module *module, uint64_t bias)
{
    const struct python_build *build = (const struct python_build *)base;
    struct python *python = g_new(struct python, 1);
    *python =
        (struct python){subject,
                        {.build = build, .module = module},
                        build->program,
                        .codes = g_ptr_array_new_with_free_func((GDestroyNotify)python_code_free)};
    python->program.interpreters += bias;
    python->program.code_type += bias;
    if (subject->program)
        enlist(python, subject->program);
    look(python);
    return python;
}

static void close_python(void *reader)
{
    struct python *python = reader;
    struct python_slots *slots = python->subject->workshop->python_slots;
    for (guint i = 0; i < python->codes->len; i++)
        python_slots_ask_again(slots, ((struct python_code *)python->codes->pdata[i])->fingerprint);
    python_slots_release(slots, python->program.key);
    g_ptr_array_unref(python->codes);
    pair_map_clear(&python->code_numbers);
    g_free(python);
}

static void learn(void *reader, const struct record *record)
{
    struct python *python = reader;
    uint64_t fingerprint = 0;
    memcpy(&fingerprint, record->data.bytes, MIN(record->data.size, sizeof fingerprint));
    struct python_code *code = pair_map_get(&python->code_numbers, fingerprint, 0)
                                   ? NULL
                                   : python_code_new(record->data, python->program.layout.minor,
                                                     python->subject->workshop->glossary);
    if (code) {
        g_ptr_array_add(python->codes, code);
        pair_map_put(&python->code_numbers, fingerprint, 0, python->codes->len);
    }
}

static struct site *site_of(struct python *python, const struct live_python_frame *frame)
{
    struct workshop *workshop = python->subject->workshop;
    uint32_t number = pair_map_get(&python->code_numbers, frame->fingerprint, 0);
    struct python_code *code = number ? python->codes->pdata[number - 1] : NULL;
    if (!code)
        python_slots_ask_again(workshop->python_slots, frame->fingerprint);
    if (!code || !code->routine)
        return glossary_unnamed(workshop->glossary, "python");
    return code->is_hidden ? NULL
                           : glossary_site(workshop->glossary, code->routine,
                                           python_code_line(code, frame->position));
}

static void explain_absence(struct python *python, const struct record *sample,
                            const struct woven_stack *stack)
{
    struct workshop *workshop = python->subject->workshop;
    /* Where the broker could not tell the key, a sample does. */
    if (workshop->python_slots &&
        (!sample->sample.program || sample->sample.program == python->program.key ||
         enlist(python, sample->sample.program)))
        return;
    if (python->has_warned || !python_loom_is_running(&python->loom, stack))
        return;
    python->has_warned = true;
    if (workshop->python_slots)
        workshop_warn(
            workshop, "record fewer containers at once",
            "Python frames are missing: pcd follows several hundred interpreters at most");
    else
        workshop_warn(workshop,
                      "use --capture bpf; or on Python 3.12 or later, start it with -X perf",
                      "Python frames are missing: the back end copy cannot take them");
}

static void weave(void *reader, const struct record *sample, struct woven_stack *stack)
{
    struct python *python = reader;
    if (!sample->sample.knows_python) {
        explain_absence(python, sample, stack);
        return;
    }
    struct python_frame frames[LIVE_PYTHON_MAX_FRAMES];
    size_t n_frames =
        MIN(sample->python_frames.size / sizeof(struct live_python_frame), COUNT_OF(frames));
    uint64_t sp = sample->sample.user.value[REGISTER_SP];
    for (size_t i = 0; i < n_frames; i++) {
        struct live_python_frame frame;
        memcpy(&frame, sample->python_frames.bytes + i * sizeof frame, sizeof frame);
        frames[i] = (struct python_frame){site_of(python, &frame),
                                          frame.anchor ? sp + frame.anchor - 1 : 0};
    }
    if (sample->sample.python_is_cut && n_frames < COUNT_OF(frames)) /* the rest were garbage */
        frames[n_frames++] = (struct python_frame){
            glossary_unnamed(python->subject->workshop->glossary, "python"), 0};
    python_weave(&python->loom, frames, n_frames, sample->sample.python_is_cut, stack);
}

const struct runtime_kind python_kind = {
    .study = python_build_study,
    .open = open_python,
    .close = close_python,
    .look = look,
    .weave = weave,
    .learn = learn,
};
