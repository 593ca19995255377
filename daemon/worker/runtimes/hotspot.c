/* hotspot.c: walks the frames of a HotSpot JVM on x86-64. Compiled code keeps no frame pointer, so
 * each step goes by its blob's frame size, and must lead to a place that can be returned to. */
#include "worker/runtimes/hotspot_code.h"
#include "worker/runtimes/x86_bytes.h"

/* In words from an interpreted frame's rbp. */
enum {
    SLOT_SENDER_SP = -1,
    SLOT_METHOD = -3,
    SLOT_BYTECODE = -8,
};

enum {
    /* Arguments and locals lie between a method's stack pointer and its sender's. */
    MAX_SENDER_BYTES = 64 << 10,
    /* A stub that has no stated frame keeps it this close, if it has one. */
    NEAR_BYTES = 1024,
    /* The guess at inlined methods is mentioned once it has this share of so many samples. */
    LEAST_SAMPLES = 200,
    NOTABLE_PART = 4,
};

struct hotspot {
    struct subject *subject;
    const struct hotspot_build *build;
    uint64_t bias;
    uint64_t tried_look;
    bool is_unknown;
    struct hotspot_layout layout;
    struct hotspot_methods *methods; /* both are NULL until the layout has been read */
    struct hotspot_code *code;
    uint64_t call_stub_return;
    uint64_t n_leaves; /* in compiled code */
    uint64_t n_guessed_leaves;
};

struct jvm_frame {
    struct hotspot *jvm;
    struct guided_step *step;
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
    bool lacks_memory;
};

static bool is_ready(struct hotspot *jvm)
{
    struct subject *subject = jvm->subject;
    struct workshop *workshop = subject->workshop;
    uint64_t look = memory_cache_look(workshop->cache);
    if (jvm->code || jvm->is_unknown || jvm->tried_look == look)
        return jvm->code;
    jvm->tried_look = look;
    struct error err;
    if (!subject_open_memory(subject, "Java"))
        return false;
    if (!hotspot_layout_read(&jvm->layout, jvm->build, jvm->bias, &subject->memory, &err)) {
        if ((jvm->is_unknown = err.kind == ERROR_UNSUPPORTED))
            workshop_warn(workshop, err.hint, "%s", err.cause);
        return false;
    }
    jvm->methods = hotspot_methods_new(&jvm->layout, &subject->memory, workshop->glossary);
    jvm->code = hotspot_code_new(&jvm->layout, jvm->methods, &subject->memory, workshop->glossary);
    return true;
}

/* ---- Callers ---- */

/* 0 if it is not in the sample. */
static uint64_t word_at(struct jvm_frame *f, uint64_t base, int64_t index)
{
    uint64_t word = 0;
    uint64_t address = base + (uint64_t)index * X86_WORD;
    if (!stack_memory_read(f->step->memory, address, &word))
        f->lacks_memory |= address - f->sp < MAX_SENDER_BYTES;
    return word;
}

static uint64_t register_of(const struct jvm_frame *f, unsigned number)
{
    uint64_t value = 0;
    registers_get(f->step->registers, number, &value);
    return value;
}

static bool is_deopt_handler(const struct hotspot_blob *blob, uint64_t pc)
{
    return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
}

/* The interpreter pushes its return addresses itself. */
static bool may_return_to(struct hotspot *jvm, uint64_t pc)
{
    struct hotspot_blob *blob = pc ? hotspot_code_find(jvm->code, pc - 1) : NULL;
    if (!blob || pc <= blob->code || blob->kind == BLOB_FRAMELESS)
        return false;
    if (blob->kind == BLOB_INTERPRETER || is_deopt_handler(blob, pc))
        return true;
    const struct place *place = hotspot_code_place(jvm->code, blob, pc, false);
    return !place || place->facts & HOTSPOT_MAY_BE_RETURNED_TO;
}

static void set_caller(struct jvm_frame *f, uint64_t pc, uint64_t sp, uint64_t fp)
{
    registers_set(&f->step->caller, REGISTER_PC, pc);
    registers_set(&f->step->caller, REGISTER_SP, sp);
    registers_set(&f->step->caller, REGISTER_FP, fp);
}

static bool try_caller(struct jvm_frame *f, uint64_t pc, uint64_t sp, uint64_t fp)
{
    set_caller(f, pc, sp, fp);
    return may_return_to(f->jvm, pc);
}

/* For a frame of so many bytes, with its return address. */
static bool try_size(struct jvm_frame *f, uint64_t bytes, bool has_saved_fp)
{
    uint64_t top = f->sp + bytes;
    return try_caller(f, word_at(f, top, -1), top, has_saved_fp ? word_at(f, top, -2) : f->fp);
}

static bool try_frame_pointer(struct jvm_frame *f, uint64_t most_bytes)
{
    return f->fp - f->sp < most_bytes && try_size(f, f->fp - f->sp + UINT64_C(2) * X86_WORD, true);
}

static bool try_place(struct jvm_frame *f, const struct hotspot_blob *blob, uint32_t facts)
{
    if (facts & HOTSPOT_ONLY_RETURN)
        return try_size(f, X86_WORD, false);
    if (facts & HOTSPOT_ONLY_RBP)
        return try_size(f, UINT64_C(2) * X86_WORD, true);
    return blob->frame_bytes && try_size(f, blob->frame_bytes, !(facts & HOTSPOT_RBP_IS_LIVE));
}

/* ---- Frames ---- */

static void add_place(struct jvm_frame *f, const struct hotspot_blob *blob,
                      const struct place *place)
{
    struct hotspot *jvm = f->jvm;
    if (!place || !place->n_sites ||
        code_index_doubts(hotspot_code_index(jvm->code), &blob->piece)) {
        guided_step_add(f->step,
                        glossary_unnamed(jvm->subject->workshop->glossary, HOTSPOT_LANGUAGE));
        return;
    }
    for (size_t i = 0; i < place->n_sites; i++)
        guided_step_add(f->step, place->sites[i]);
}

static void count_leaf(struct hotspot *jvm, uint32_t facts)
{
    jvm->n_guessed_leaves += (facts & HOTSPOT_MAY_BE_NEIGHBOUR) != 0;
    if (++jvm->n_leaves % LEAST_SAMPLES == 0 &&
        jvm->n_guessed_leaves * NOTABLE_PART > jvm->n_leaves)
        workshop_warn(jvm->subject->workshop,
                      "for exact ones, start Java with -XX:+UnlockDiagnosticVMOptions "
                      "-XX:+DebugNonSafepoints",
                      "the time of an inlined Java method may count for its neighbour, because the "
                      "JVM records them only at calls and safepoints");
}

static bool step_compiled(struct jvm_frame *f, struct hotspot_blob *blob)
{
    bool is_exact = f->step->is_exact;
    uint64_t pc = f->pc;
    if (is_deopt_handler(blob, pc)) {
        pc = word_at(f, f->sp + blob->original_pc_offset, 0);
        is_exact = false;
    }
    bool is_inside = pc >= blob->code && pc < blob->piece.end;
    const struct place *place =
        is_inside ? hotspot_code_place(f->jvm->code, blob, pc, is_exact) : NULL;
    uint32_t facts = place ? place->facts : 0;
    if (is_exact)
        count_leaf(f->jvm, facts);
    /* A slow path may have pushed a register or two, or left the frame before it jumps. */
    bool has_caller =
        try_place(f, blob, facts) ||
        (is_exact && (try_size(f, X86_WORD, false) || try_size(f, blob->frame_bytes, true) ||
                      try_size(f, blob->frame_bytes + X86_WORD, true) ||
                      try_size(f, blob->frame_bytes + UINT64_C(2) * X86_WORD, true))) ||
        try_frame_pointer(f, blob->frame_bytes + NEAR_BYTES);
    /* With no caller, this may be newer code than the sample's. */
    add_place(f, blob, has_caller || f->lacks_memory ? place : NULL);
    return has_caller;
}

static bool step_stub(struct jvm_frame *f, struct hotspot_blob *blob)
{
    struct hotspot *jvm = f->jvm;
    if (!jvm->call_stub_return)
        jvm->call_stub_return =
            target_memory_u64(&jvm->subject->memory, jvm->layout.call_stub_return);
    if (f->pc == jvm->call_stub_return) { /* through which native code calls Java */
        f->step->is_told = true;
        set_caller(f, word_at(f, f->fp, 1), f->fp + UINT64_C(2) * X86_WORD, word_at(f, f->fp, 0));
        return !f->lacks_memory;
    }
    bool is_exact = f->step->is_exact;
    const struct place *place = hotspot_code_place(jvm->code, blob, f->pc, is_exact);
    uint32_t facts = place ? place->facts : 0;
    add_place(f, blob, place);
    bool is_built = !is_exact || (blob->frame_complete && f->pc >= blob->frame_complete);
    if ((is_built || facts & (HOTSPOT_ONLY_RETURN | HOTSPOT_ONLY_RBP)) && try_place(f, blob, facts))
        return true;
    if (is_exact && try_size(f, X86_WORD, false))
        return true;
    /* An adapter holds the return address in rax while it moves the arguments. */
    if (blob->kind == BLOB_FRAMELESS && is_exact)
        return try_caller(f, register_of(f, X86_RAX), register_of(f, X86_R13), f->fp) &&
               register_of(f, X86_R13) - f->sp < MAX_SENDER_BYTES;
    if (try_frame_pointer(f, blob->frame_bytes + NEAR_BYTES) || try_place(f, blob, 0))
        return true;
    /* The barrier at a method's entry pushes a word before it builds its frame. */
    if (f->fp - f->sp < NEAR_BYTES && word_at(f, f->fp, 1) == UINT64_MAX)
        return try_caller(f, word_at(f, f->fp, 2), f->fp + UINT64_C(3) * X86_WORD,
                          word_at(f, f->fp, 0));
    /* The JVM's own code calls some. The unwinder checks for a call there. */
    uint64_t top = word_at(f, f->sp, 0);
    set_caller(f, top, f->sp + X86_WORD, f->fp);
    return is_exact && !hotspot_code_find(jvm->code, top);
}

static void add_method(struct jvm_frame *f, uint64_t address, uint64_t position,
                       uint64_t saved_position)
{
    struct hotspot_methods *methods = f->jvm->methods;
    struct hotspot_method *method = hotspot_methods_find(methods, address);
    if (method && position - method->bytecode >= method->bytecode_bytes)
        position = saved_position;
    uint64_t index = method && position ? position - method->bytecode : 0;
    guided_step_add(f->step,
                    method && (index < method->bytecode_bytes || !method->bytecode_bytes)
                        ? hotspot_methods_site(methods, method, (int64_t)index)
                        : glossary_unnamed(f->jvm->subject->workshop->glossary, HOTSPOT_LANGUAGE));
}

/* Until its frame is built, a method is in rbx and its sender's stack pointer in r13. */
static bool step_entering(struct jvm_frame *f, struct hotspot_blob *blob)
{
    uint64_t sender_sp = register_of(f, X86_R13);
    bool has_caller =
        f->fp >= f->sp && f->fp < sender_sp
            ? try_caller(f, word_at(f, f->fp, 1), sender_sp, word_at(f, f->fp, 0))
            : try_caller(f, word_at(f, f->sp, word_at(f, f->sp, 0) == f->fp), sender_sp, f->fp) ||
                  try_caller(f, register_of(f, X86_RAX), sender_sp, f->fp);
    if (!has_caller)
        return false;
    uint64_t method = register_of(f, X86_RBX);
    if (hotspot_methods_find(f->jvm->methods, method))
        add_method(f, method, 0, 0);
    else
        guided_step_add(f->step, blob->own_site);
    return true;
}

/* A return ends `leave; pop %r13; mov %rbx, %rsp`, and then jumps or returns to r13. */
static bool step_leaving(struct jvm_frame *f, struct hotspot_blob *blob)
{
    struct target_memory *memory = &f->jvm->subject->memory;
    bool is_leaving =
        x86_bytes_match(memory, f->pc - 1, "c9 41 5d 48 8b e3")
            ? try_caller(f, word_at(f, f->sp, 0), register_of(f, X86_RBX), f->fp)
            : (x86_bytes_match(memory, f->pc - 2, "41 5d 48 8b e3") ||
               x86_bytes_match(memory, f->pc - 5, "41 5d 48 8b e3")) &&
                  try_caller(f, register_of(f, X86_R13), register_of(f, X86_RBX), f->fp);
    if (is_leaving)
        guided_step_add(f->step, blob->own_site);
    return is_leaving;
}

static bool step_interpreted(struct jvm_frame *f, struct hotspot_blob *blob)
{
    bool is_exact = f->step->is_exact;
    /* Just after compiled code has returned, r13 can point into the stack too. */
    if (is_exact && register_of(f, X86_R13) - f->sp < MAX_SENDER_BYTES && step_entering(f, blob))
        return true;
    if (is_exact && step_leaving(f, blob))
        return true;
    uint64_t method = word_at(f, f->fp, SLOT_METHOD);
    if (is_exact && f->fp + (uint64_t)SLOT_METHOD * X86_WORD < f->sp)
        method = register_of(f, X86_RBX);
    add_method(f, method, is_exact ? register_of(f, X86_R13) : 0, word_at(f, f->fp, SLOT_BYTECODE));
    uint64_t sender_sp = word_at(f, f->fp, SLOT_SENDER_SP);
    return try_caller(f, word_at(f, f->fp, 1), sender_sp, word_at(f, f->fp, 0)) &&
           sender_sp - f->fp < MAX_SENDER_BYTES;
}

static enum guidance guide(void *reader, struct guided_step *step)
{
    struct hotspot *jvm = reader;
    struct jvm_frame f = {jvm, step, .pc = step->registers->value[REGISTER_PC],
                          .sp = step->registers->value[REGISTER_SP]};
    f.fp = register_of(&f, REGISTER_FP);
    struct hotspot_blob *blob =
        is_ready(jvm) ? hotspot_code_find(jvm->code, f.pc - !step->is_exact) : NULL;
    if (!blob)
        return GUIDANCE_NONE;
    bool has_caller = blob->kind == BLOB_COMPILED      ? step_compiled(&f, blob)
                      : blob->kind == BLOB_INTERPRETER ? step_interpreted(&f, blob)
                                                       : step_stub(&f, blob);
    workshop_note_change(jvm->subject->workshop,
                         code_index_take_change(hotspot_code_index(jvm->code)));
    return has_caller ? GUIDANCE_CALLER : f.lacks_memory ? GUIDANCE_BEYOND_COPY : GUIDANCE_STUCK;
}

static void *open_hotspot(struct subject *subject, const struct runtime_build *build,
                          G_GNUC_UNUSED const struct module *module, uint64_t bias)
{
    struct hotspot *jvm = g_new0(struct hotspot, 1);
    jvm->subject = subject;
    jvm->build = (const struct hotspot_build *)build;
    jvm->bias = bias;
    workshop_note_change(subject->workshop, CODE_ADDED);
    return jvm;
}

static void close_hotspot(void *reader)
{
    struct hotspot *jvm = reader;
    hotspot_code_free(jvm->code);
    hotspot_methods_free(jvm->methods);
    g_free(jvm);
}

const struct runtime_kind hotspot_kind = {
    .study = hotspot_build_study,
    .open = open_hotspot,
    .close = close_hotspot,
    .guide = guide,
};
