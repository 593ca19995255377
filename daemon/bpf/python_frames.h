/* python_frames.h: takes the Python frames of the sampled thread, and describes each code object
 * the first time that it is seen. Everything read here is the target's, and may be garbage. */
#pragma once

#include "live_stack.h"
#include "rings.h"

enum {
    MAX_PYTHON_THREADS = 4096,
    /* A thread's pthread_t is its thread pointer, or on arm64 lies just below it. */
    THREAD_DATA_BYTES = 4096,
    MAX_DESCRIBED_BYTES = 256 << 10, /* for one sample */
    OWNED_BY_C = 3,                  /* and above */
    TAIL_WORDS = 8,
    HEAD_BYTES = 128,
    /* The same in every version: */
    OBJECT_TYPE = 8,
    TYPE_NAME = 24,
    BYTES_TEXT = 32,
    STRING_COMPACT = 0x20,
    STRING_ASCII = 0x40,
};

/* How strings and bytes objects begin. */
struct python_text {
    __u64 references;
    __u64 type;
    __u64 length;
    __s64 hash;
    __u8 state;
};

struct python_span {
    __u64 address;
    __u64 size;
    __u64 width;
};

struct python_draft {
    struct live_python_program program;
    __u64 interpreter;
    __u64 thread;
    __u64 cframe;
    __u64 frame;
    __u64 milestone; /* an earlier frame: to meet it again is to go round in a loop */
    __u64 code;      /* of the last frame */
    __u64 fingerprint;
    __s64 first_line;
    struct python_span name;
    struct python_span file;
    struct python_span table;
    __u64 tail[TAIL_WORDS];
    __u8 head[HEAD_BYTES + sizeof(__u64)]; /* of the frame */
    struct live_python_frame frames[LIVE_PYTHON_MAX_FRAMES];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, DRAFT_SLOTS);
    __type(key, __u32);
    __type(value, struct python_draft);
} python_drafts SEC(".maps");

static inline bool has_cframes(const struct live_python_layout *at)
{
    return at->minor == 11 || at->minor == 12;
}

/* A thread may have a state in several interpreters, but runs in one. */
static long seek_python_thread(__attribute__((unused)) __u32 index, struct turn *turn)
{
    struct python_draft *python = turn->python;
    const struct live_python_layout *at = &python->program.layout;
    if (!python->thread) {
        if (!python->interpreter)
            return 1;
        python->thread = user_word(turn, python->interpreter, at->interpreter_threads);
        python->interpreter = user_word(turn, python->interpreter, at->interpreter_next);
        return 0;
    }
    if (turn->draft->thread_pointer - user_word(turn, python->thread, at->thread_id) <
        THREAD_DATA_BYTES) {
        python->cframe = python->frame = user_word(turn, python->thread, at->thread_frame);
        if (has_cframes(at))
            python->frame = user_word(turn, python->cframe, at->cframe_frame);
    }
    python->thread = user_word(turn, python->thread, at->thread_next);
    return python->frame != 0;
}

static __always_inline void stir(struct python_draft *python, __u64 word)
{
    __u64 mixed = (python->fingerprint ^ word) * 0x9e3779b97f4a7c15ULL;
    python->fingerprint = mixed ^ mixed >> 29;
}

/* An object's address is soon used again, so what it holds goes into the fingerprint too. */
static __noinline void find_text(const struct turn *turn, __u64 object, struct python_span *span,
                                 bool is_bytes)
{
    struct python_draft *python = turn->python;
    const struct live_python_layout *at = &python->program.layout;
    struct python_text text = {0};
    user_read(turn, &text, offsetof(struct python_text, state) + 1, object);
    span->width = is_bytes ? 1 : text.state >> 2 & 7;
    span->size = is_bytes || text.state & STRING_COMPACT ? text.length * span->width : 0;
    span->address = object + (is_bytes                    ? BYTES_TEXT
                              : text.state & STRING_ASCII ? at->string_ascii
                                                          : at->string_other);
    stir(python, object ^ span->size << 48);
    if (!is_bytes && text.hash != -1) {
        stir(python, text.hash);
        return;
    }
    __u64 size = span->size;
    if (size > sizeof python->tail)
        size = sizeof python->tail;
    __builtin_memset(python->tail, 0, sizeof python->tail);
    user_read(turn, python->tail, size, span->address + span->size - size);
    for (int i = 0; i < TAIL_WORDS; i++)
        stir(python, python->tail[i]);
}

/* Gives the number of bytes that it has put in the draft's piece. */
static __always_inline __u64 copy_text(const struct turn *turn, __u64 offset,
                                       const struct python_span *span, __u64 most)
{
    __u64 size = span->size;
    barrier_var(size);
    if (size > most)
        size = most;
    barrier_var(offset);
    if (offset > PIECE_BYTES - most ||
        user_read(turn, turn->draft->piece + offset, size, span->address))
        return 0;
    return size;
}

static __noinline bool describe_code(const struct turn *turn)
{
    struct draft *draft = turn->draft;
    struct python_draft *python = turn->python;
    struct {
        struct live_sample head;
        struct live_python_code code;
    } *record = (void *)draft->piece;
    bpf_probe_read_kernel(&record->head, sizeof record->head, &draft->sample);
    record->head.flags = LIVE_IS_CODE;
    struct live_python_code *code = &record->code;
    *code = (struct live_python_code){.fingerprint = python->fingerprint,
                                      .first_line = (__s32)python->first_line,
                                      .name_width = python->name.width,
                                      .file_width = python->file.width};
    /* The sizes are read back from the map, which keeps the verifier from trying each. */
    const volatile struct live_python_code *sizes = code;
    code->name_bytes = copy_text(turn, sizeof *record, &python->name, LIVE_PYTHON_NAME_BYTES);
    code->file_bytes =
        copy_text(turn, sizeof *record + sizes->name_bytes, &python->file, LIVE_PYTHON_FILE_BYTES);
    code->table_bytes = copy_text(turn, sizeof *record + sizes->name_bytes + sizes->file_bytes,
                                  &python->table, LIVE_PYTHON_TABLE_BYTES);
    __u64 size = sizeof *record + sizes->name_bytes + sizes->file_bytes + sizes->table_bytes;
    __u32 ring = ring_of(draft->sample.cpu);
    if (size > PIECE_BYTES ||
        WITH_RING(ring, bpf_ringbuf_output, draft->piece, size, BPF_RB_NO_WAKEUP))
        return false;
    draft->n_described_bytes += size + 2ULL * BPF_RINGBUF_HDR_SZ;
    return true;
}

/* Sets the draft's fingerprint. A program that embeds Python may have its own copy of the type. */
static __noinline bool take_code(const struct turn *turn)
{
    struct draft *draft = turn->draft;
    struct python_draft *python = turn->python;
    const struct live_python_layout *at = &python->program.layout;
    __u64 type = user_word(turn, python->code, OBJECT_TYPE);
    python->fingerprint = 0;
    if (type != python->program.code_type &&
        (!user_word(turn, type, TYPE_NAME) ||
         user_word(turn, type, TYPE_NAME) != user_word(turn, python->program.code_type, TYPE_NAME)))
        return false;
    python->first_line = user_int(turn, python->code, at->code_first_line);
    stir(python, draft->sample.program + draft->sample.pid);
    stir(python, python->code ^ (__u64)python->first_line << 48);
    find_text(turn, user_word(turn, python->code, at->code_name), &python->name, false);
    find_text(turn, user_word(turn, python->code, at->code_file), &python->file, false);
    find_text(turn, user_word(turn, python->code, at->code_table), &python->table, true);

    __u32 *told = &turn->control->python.told[python->fingerprint % LIVE_PYTHON_TOLD];
    __u32 mark = python->fingerprint >> 32;
    if (*told != mark && draft->n_described_bytes < MAX_DESCRIBED_BYTES && describe_code(turn))
        *told = mark;
    return true;
}

static inline __u32 anchor_at(const struct draft *draft, __u64 address)
{
    return least(address - draft->sample.registers[SP_INDEX], ~0U - 1) + 1;
}

/* One read takes a quarter of the time of one for each field. A frame may end with its mapping. */
static inline bool read_head(const struct turn *turn, __u64 frame)
{
    const struct live_python_layout *at = &turn->python->program.layout;
    __u64 size = at->minor >= 11 ? at->frame_mark + 1 : at->frame_position + sizeof(__u32);
    barrier_var(size);
    return size <= HEAD_BYTES && !user_read(turn, turn->python->head, size, frame);
}

static __always_inline __u64 head_word(const struct python_draft *python, __u32 offset)
{
    return *(const __u64 *)(python->head + offset % HEAD_BYTES);
}

static long take_python_frame(__u32 index, struct turn *turn)
{
    struct draft *draft = turn->draft;
    struct python_draft *python = turn->python;
    const struct live_python_layout *at = &python->program.layout;
    __u64 frame = python->frame;
    __u64 n_frames = draft->sample.n_python_frames;
    barrier_var(n_frames);
    if (!frame || frame == python->milestone || n_frames >= LIVE_PYTHON_MAX_FRAMES)
        return 1;
    if (!(index & (index - 1)))
        python->milestone = frame;
    struct live_python_frame *taken = &python->frames[n_frames];
    if (!read_head(turn, frame))
        return 1;
    __u64 previous = head_word(python, at->frame_previous);
    __u8 mark = python->head[at->frame_mark % HEAD_BYTES];
    if (at->minor >= 12 && mark >= OWNED_BY_C) {
        n_frames--;
        barrier_var(n_frames);
        if (n_frames < LIVE_PYTHON_MAX_FRAMES && !python->frames[n_frames].anchor)
            python->frames[n_frames].anchor = anchor_at(draft, frame);
        python->frame = previous;
        return 0;
    }

    __u64 code = head_word(python, at->frame_code) & ~7ULL; /* 3.14 tags its references */
    if (code != python->code || !python->fingerprint) {
        python->code = code;
        if (!take_code(turn) && n_frames)
            return 1;
    }
    taken->fingerprint = python->fingerprint;
    taken->position =
        at->minor >= 11
            ? (__s32)(head_word(python, at->frame_position) - code - at->code_bytecode)
            : (__s32)((__u32)head_word(python, at->frame_position) << (at->minor == 10));
    taken->anchor = 0;
    if (at->minor == 11 && mark) {
        taken->anchor = anchor_at(draft, python->cframe);
        python->cframe = user_word(turn, python->cframe, at->cframe_previous);
    }
    draft->sample.n_python_frames++;
    python->frame = previous;
    return 0;
}

/* The draft has its registers, its program and its thread pointer. */
static __noinline void python_frames_take(struct turn *turn)
{
    struct draft *draft = turn->draft;
    struct python_draft *python = turn->python;
    struct live_python_control *control = &turn->control->python;
    if (!control->n_programs || !draft->sample.program)
        return;
    python->program.key = 0;
    for (__u32 way = 0; way < LIVE_PYTHON_WAYS; way++) {
        struct live_python_program *program =
            &control->programs[live_python_slot(draft->sample.program, way)];
        if (program->key == draft->sample.program)
            bpf_probe_read_kernel(&python->program, sizeof *program, program);
    }
    if (python->program.key != draft->sample.program)
        return;
    draft->sample.flags |= LIVE_KNOWS_PYTHON;
    python->interpreter = user_word(turn, python->program.interpreters, 0);
    python->thread = python->frame = python->milestone = python->fingerprint = 0;
    bpf_loop(MAX_PYTHON_THREADS, seek_python_thread, turn, 0);
    bpf_loop(2 * LIVE_PYTHON_MAX_FRAMES + 2, take_python_frame, turn, 0);
    draft->sample.flags |= python->frame ? LIVE_PYTHON_IS_CUT : 0;
}
