/* v8.c: walks the frames of V8 on x86-64. All keep a frame pointer, and what a frame holds says
 * whose it is. Only the innermost code may have no frame of its own. */
#include "worker/runtimes/v8_code.h"
#include "worker/runtimes/x86_bytes.h"

/* In words from a frame's rbp. */
enum {
    SLOT_RETURN = 1,
    SLOT_CONTEXT = -1, /* or twice the frame's type, if it is not a function's */
    SLOT_CLOSURE = -2,
    SLOT_BYTECODE = -4,
    SLOT_OFFSET = -5,
};

enum {
    MAX_FRAME_BYTES = 1 << 20,
    /* A builtin with no frame may have pushed so many words over its return address. */
    MAX_PUSHED_WORDS = 4,
};

struct v8 {
    struct subject *subject;
    const struct v8_build *build;
    const struct module *module;
    uint64_t tried_look;
    struct v8_heap heap;
    struct v8_functions *functions; /* both are NULL until the memory has been opened */
    struct v8_code *code;
};

struct v8_frame {
    struct v8 *v8;
    struct guided_step *step;
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
};

static bool is_ready(struct v8 *v8)
{
    struct workshop *workshop = v8->subject->workshop;
    uint64_t look = memory_cache_look(workshop->cache);
    if (!v8->code && v8->tried_look != look && subject_open_memory(v8->subject, "JavaScript")) {
        v8->functions = v8_functions_new(&v8->heap, workshop->glossary);
        v8->code = v8_code_new(v8->build, &v8->heap, v8->functions, workshop->glossary);
    }
    v8->tried_look = look;
    return v8->code;
}

static bool claims(void *reader, const struct site *site)
{
    const struct v8 *v8 = reader;
    return site->module == v8->module &&
           site->offset - v8->build->builtins_offset < v8->build->builtins_bytes;
}

/* 0 if it is not in the sample, or lies below the stack pointer and so is not written yet. */
static uint64_t word_at(const struct v8_frame *f, uint64_t base, int64_t index)
{
    uint64_t word = 0;
    uint64_t address = base + (uint64_t)index * X86_WORD;
    if (address >= f->sp)
        stack_memory_read(f->step->memory, address, &word);
    return word;
}

static uint64_t slot(const struct v8_frame *f, int64_t index)
{
    return word_at(f, f->fp, index);
}

static bool is_of_type(const struct v8_frame *f, int32_t type)
{
    return slot(f, SLOT_CONTEXT) == (uint64_t)type * 2;
}

static enum guidance set_caller(struct v8_frame *f, uint64_t pc, uint64_t sp, uint64_t fp)
{
    registers_set(&f->step->caller, REGISTER_PC, pc);
    registers_set(&f->step->caller, REGISTER_SP, sp);
    registers_set(&f->step->caller, REGISTER_FP, fp);
    return GUIDANCE_CALLER;
}

static enum guidance leave_frame(struct v8_frame *f)
{
    if (f->fp - f->sp >= MAX_FRAME_BYTES || f->fp % X86_WORD)
        return GUIDANCE_STUCK;
    uint64_t pc = slot(f, SLOT_RETURN);
    return pc ? set_caller(f, pc, f->fp + UINT64_C(2) * X86_WORD, slot(f, 0))
              : GUIDANCE_BEYOND_COPY;
}

/* ---- Functions ---- */

static void add_unnamed(struct v8_frame *f)
{
    guided_step_add(f->step, glossary_unnamed(f->v8->subject->workshop->glossary, V8_LANGUAGE));
}

/* The interpreter saves its offset only before a call, and keeps it in r9 between them. */
static struct site *interpreted_site(struct v8_frame *f)
{
    const struct registers *registers = f->step->registers;
    uint64_t array = slot(f, SLOT_BYTECODE);
    int64_t offset = v8_integer(slot(f, SLOT_OFFSET));
    if (f->step->is_exact && registers->value[X86_R12] == array &&
        registers->value[X86_R9] <= INT32_MAX)
        offset = (int64_t)registers->value[X86_R9];
    return v8_code_unoptimized(f->v8->code, slot(f, SLOT_CLOSURE), array, NULL,
                               offset - (f->v8->build->layout.bytecode_data - 1));
}

/* NULL unless the frame is that of a builtin function, such as forEach. Such a closure never moves,
 * whereas any other may have given way to that of another function. */
static struct site *builtin_site(struct v8_frame *f)
{
    struct v8 *v8 = f->v8;
    uint64_t shared = v8_shared_of(&v8->heap, slot(f, SLOT_CLOSURE));
    return shared && v8_is_builtin(&v8->heap, shared)
               ? v8_functions_site(v8->functions, v8_functions_read(v8->functions, shared), -1)
               : NULL;
}

/* For a function's frame whose PC says nothing of it. */
static void add_by_content(struct v8_frame *f)
{
    struct site *site = interpreted_site(f);
    site = site ? site : builtin_site(f);
    if (site)
        guided_step_add(f->step, site);
    else if (v8_is_object(slot(f, SLOT_CLOSURE)))
        add_unnamed(f);
    f->step->is_told = true;
}

static void add_compiled(struct v8_frame *f, struct v8_machine_code *machine, uint64_t closure)
{
    struct v8_code *code = f->v8->code;
    bool is_exact = f->step->is_exact;
    if (machine->kind == CODE_BASELINE) {
        struct site *site = v8_code_unoptimized(code, closure, slot(f, SLOT_BYTECODE), machine,
                                                (int64_t)f->pc - !is_exact);
        if (site)
            guided_step_add(f->step, site);
        else
            add_unnamed(f);
        return;
    }
    const struct place *place = v8_code_place(code, machine, f->pc, is_exact);
    if (!place || !v8_code_vouches(code, machine, closure, place)) {
        add_unnamed(f);
        return;
    }
    for (size_t i = 0; i < place->n_sites; i++)
        guided_step_add(f->step, place->sites[i]);
}

/* ---- Steps ---- */

static struct v8_machine_code *function_returned_to(struct v8_frame *f, uint64_t pc)
{
    const struct unwinder *unwinder = f->step->unwinder;
    const struct site *site = unwinder->find(unwinder->context, pc - 1, ARRIVAL_EXACT).frame;
    struct v8_machine_code *machine =
        site && site->module->is_generated ? v8_code_find(f->v8->code, pc - 1) : NULL;
    const struct place *place = machine ? v8_code_place(f->v8->code, machine, pc, false) : NULL;
    return place && machine->kind != CODE_STUB && place->facts & V8_FOLLOWS_CALL ? machine : NULL;
}

static bool may_return_to(struct v8_frame *f, uint64_t pc)
{
    const struct unwinder *unwinder = f->step->unwinder;
    const struct site *site = unwinder->find(unwinder->context, pc - 1, ARRIVAL_EXACT).frame;
    return site && (claims(f->v8, site) ? x86_bytes_follow_call(f->v8->heap.memory, pc)
                                        : function_returned_to(f, pc) != NULL);
}

/* It has not built its frame yet, or has taken it down, so rbp is still its caller's. */
static enum guidance leave_frameless(struct v8_frame *f)
{
    int64_t n_pushed = word_at(f, f->sp, 0) == f->fp;
    return set_caller(f, word_at(f, f->sp, n_pushed), f->sp + (uint64_t)(n_pushed + 1) * X86_WORD,
                      f->fp);
}

static enum guidance step_compiled(struct v8_frame *f, struct v8_machine_code *machine)
{
    const struct registers *registers = f->step->registers;
    const struct place *place =
        f->step->is_exact ? v8_code_place(f->v8->code, machine, f->pc, true) : NULL;
    uint32_t facts = place ? place->facts : 0;
    /* The builtin that builds a baseline frame returns to frame_built, whether or not it has begun.
     */
    bool is_entering = f->step->is_exact
                           ? f->pc < machine->frame_built
                           : machine->kind == CODE_BASELINE && f->pc == machine->frame_built &&
                                 may_return_to(f, word_at(f, f->sp, 0));
    bool has_popped = facts & V8_HAS_POPPED_RETURN && may_return_to(f, registers->value[X86_R10]);
    if (!is_entering && !has_popped &&
        !(facts & V8_MAY_HAVE_LEFT && may_return_to(f, word_at(f, f->sp, 0)))) {
        uint64_t closure = slot(f, SLOT_CLOSURE);
        add_compiled(f, machine,
                     closure || !f->step->is_exact ? closure : registers->value[X86_RDI]);
        return leave_frame(f);
    }
    /* Baseline code is known only through its frame, so these few instructions go to its caller. */
    if (machine->kind == CODE_OPTIMIZED)
        add_compiled(f, machine, registers->value[X86_RDI]);
    f->step->is_told = true;
    return has_popped ? set_caller(f, registers->value[X86_R10], f->sp, f->fp) : leave_frameless(f);
}

static void add_label(struct v8_frame *f, const char *label)
{
    struct glossary *glossary = f->v8->subject->workshop->glossary;
    const struct routine *routine =
        glossary_routine(glossary, (struct routine_facts){.language = V8_LANGUAGE, .name = label});
    guided_step_add(f->step, glossary_site(glossary, routine, 0));
}

static enum guidance step_generated(struct v8_frame *f)
{
    const struct v8_layout *at = &f->v8->build->layout;
    if (is_of_type(f, at->frame_type_wasm))
        return GUIDANCE_NONE;
    struct v8_machine_code *machine = v8_code_find(f->v8->code, f->pc - !f->step->is_exact);
    if (machine && machine->kind != CODE_STUB)
        return step_compiled(f, machine);
    if (machine) {
        bool is_entering = f->step->is_exact && f->pc < machine->frame_built;
        add_label(f, is_of_type(f, at->frame_type_regexp) ? "[regexp]" : "[stub]");
        return is_entering ? leave_frameless(f) : leave_frame(f);
    }
    if (!v8_is_object(slot(f, SLOT_CONTEXT)) || !v8_is_object(slot(f, SLOT_CLOSURE)))
        return GUIDANCE_NONE;
    add_by_content(f); /* its code has gone */
    return leave_frame(f);
}

/* For a builtin with no frame that compiled code has called. */
static bool find_compiled_caller(struct v8_frame *f)
{
    for (uint64_t at = f->sp; at <= f->sp + (uint64_t)MAX_PUSHED_WORDS * X86_WORD && at < f->fp;
         at += X86_WORD) {
        if (function_returned_to(f, word_at(f, at, 0))) {
            set_caller(f, word_at(f, at, 0), at + X86_WORD, f->fp);
            return true;
        }
    }
    return false;
}

/* Native code calls the builtin that enters V8, and may use rbp for anything. */
static bool is_at_the_door(struct v8_frame *f)
{
    struct target_memory *memory = f->v8->heap.memory;
    return (x86_bytes_match(memory, f->pc, "c3") ||
            x86_bytes_match(memory, f->pc, "55 48 89 e5")) &&
           !may_return_to(f, word_at(f, f->sp, 0));
}

/* The innermost builtin is shown, unless it is the interpreter. The others only pass calls on. */
static enum guidance step_builtin(struct v8_frame *f)
{
    bool is_function = v8_is_object(slot(f, SLOT_CONTEXT));
    if (f->step->is_exact) {
        bool has_caller = is_function && !builtin_site(f) && find_compiled_caller(f);
        if (has_caller || !is_function || !interpreted_site(f))
            guided_step_add(f->step, f->step->frame);
        if (has_caller)
            return GUIDANCE_CALLER;
        if (is_at_the_door(f))
            return leave_frameless(f);
    }
    if (is_function)
        add_by_content(f);
    f->step->is_told = true;
    return leave_frame(f);
}

static enum guidance guide(void *reader, struct guided_step *step)
{
    struct v8 *v8 = reader;
    struct v8_frame f = {v8, step, .pc = step->registers->value[REGISTER_PC],
                         .sp = step->registers->value[REGISTER_SP]};
    const struct site *site = step->frame;
    if (!registers_get(step->registers, REGISTER_FP, &f.fp) || !is_ready(v8))
        return GUIDANCE_NONE;
    enum guidance guidance = claims(v8, site) ? step_builtin(&f) : step_generated(&f);
    workshop_note_change(v8->subject->workshop, v8_code_take_change(v8->code));
    return guidance;
}

static void *open_v8(struct subject *subject, const struct runtime_build *build,
                     const struct module *module, G_GNUC_UNUSED uint64_t bias)
{
    struct v8 *v8 = g_new(struct v8, 1);
    *v8 = (struct v8){subject, (const struct v8_build *)build, module,
                      .heap.memory = &subject->memory};
    v8->heap.at = &v8->build->layout;
    workshop_hurry(subject->workshop);
    return v8;
}

static void close_v8(void *reader)
{
    struct v8 *v8 = reader;
    v8_code_free(v8->code);
    v8_functions_free(v8->functions);
    g_free(v8);
}

const struct runtime_kind v8_kind = {
    .study = v8_build_study,
    .open = open_v8,
    .close = close_v8,
    .claims = claims,
    .guide = guide,
};
