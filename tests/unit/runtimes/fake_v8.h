/* fake_v8.h: a V8 in which an interpreted main calls baseline code of middle, which calls an
 * optimized outer, with an anonymous function inlined. */
#pragma once

#include "fake_process.h"
#include "worker/runtimes/v8_build.h"

#define V8_SOURCE "main\r\nmiddle\nouter\ninner\nloop\n"

struct fake_v8 {
    struct fake_process *p;
    struct v8_build build;
    uint64_t meta_map;
    uint64_t script;
    /* For tests to change: */
    uint64_t main_closure;
    uint64_t outer_shared;
    uint64_t optimization_id;
};

static inline uint64_t v8_small(int32_t value)
{
    return (uint64_t)value << 32;
}

/* `fields` follow its map. */
static inline uint64_t v8_new(struct fake_v8 *v, int type, const uint64_t *fields, size_t size)
{
    uint64_t map = fake_room(v->p, 16);
    fake_word(v->p, map, v->meta_map);
    fake_put(v->p, map + 12, (uint64_t)type, 2);
    uint64_t object = fake_room(v->p, 8 + size);
    fake_word(v->p, object, map + 1);
    fake_bytes(v->p, object + 8, (const char *)fields, size);
    return object + 1;
}

#define V8_NEW(v, type, ...)                                                                       \
    v8_new(v, type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

/* An array of bytes, or a flat string of them. */
static inline uint64_t v8_flat(struct fake_v8 *v, int type, const char *bytes, size_t size)
{
    uint64_t object = V8_NEW(v, type, v8_small((int32_t)size));
    fake_bytes(v->p, fake_room(v->p, size), bytes, size);
    return object;
}

static inline uint64_t v8_text(struct fake_v8 *v, const char *text)
{
    return v8_flat(v, 40, text, strlen(text));
}

static inline uint64_t v8_shared(struct fake_v8 *v, const char *name, int32_t start, uint64_t data)
{
    uint64_t scope = V8_NEW(v, 272, 0, 0, 0, v8_text(v, name), 0, v8_text(v, ""), v8_small(start));
    return V8_NEW(v, 274, data, scope, 0, v->script, 0, 0);
}

static inline uint64_t v8_closure(struct fake_v8 *v, uint64_t shared)
{
    return V8_NEW(v, 2066, 0, 0, 0, shared);
}

/* Its eight opcodes are all at one position. */
static inline uint64_t v8_bytecode(struct fake_v8 *v, int position)
{
    uint64_t table = v8_flat(v, 212, (char[]){2, (char)(4 * (position + 1))}, 2);
    return V8_NEW(v, 205, v8_small(8), 0, table, 0, 0, 0, 0, 0x0404040404040404);
}

/* Gives the address of its 32 bytes of instructions. */
static inline uint64_t v8_machine_code(struct fake_v8 *v, uint64_t kind, uint64_t data,
                                       uint64_t table, const char *start)
{
    uint64_t stream = V8_NEW(v, 210, 0, 0, 0, 0, 0, 0, 0);
    fake_word(v->p, stream + 7, V8_NEW(v, 206, data, table, 0, stream, 0, kind | v8_small(32)));
    fake_bytes(v->p, stream + 31, start, strlen(start));
    return stream + 31;
}

static inline uint64_t v8_optimize(struct fake_v8 *v, uint64_t inner)
{
    uint64_t call[] = {(uint64_t)(13 + 1) * 2, 0};
    uint64_t inlinings = v8_flat(v, 212, (const char *)call, sizeof call);
    uint64_t data = V8_NEW(v, 211, v8_small(8), 0, 0, V8_NEW(v, 247, v8_small(1), inner | 2), 0, 0,
                           v8_small(5), v->outer_shared, inlinings);
    v->optimization_id = data + 15 + (uint64_t)5 * 8;
    /* From offset 4, position 25 in inlining 0. */
    return v8_machine_code(v, 13, data, v8_flat(v, 212, "\x0a\xe8\x80\x80\x80\x10", 6),
                           "\x55\x48\x89\xe5");
}

/* For fake_close. It borrows `v`. */
static inline struct fake_process *fake_v8_start(struct fake_v8 *v)
{
    struct fake_process *p = g_new0(struct fake_process, 1);
    *v = (struct fake_v8){
        p, .build = {.layout = {205, 206, 2066, 272, 167, 131, 274, 10, 29, 4,  12, 32, 8, 16,
                                32,  48,  8,    16,  64,  24,  32,  8,  16, 52, 2,  5,  6, 7},
                     .builtins_offset = FAKE_BUILTINS,
                     .builtins_bytes = 1024,
                     .n_opcodes = 8}};
    memset(v->build.opcode_bytes, 1, sizeof v->build.opcode_bytes);
    v->meta_map = fake_room(p, 16) + 1;
    fake_word(p, v->meta_map - 1, v->meta_map);
    uint64_t whole = v8_text(v, "//" V8_SOURCE);
    uint64_t sliced = V8_NEW(v, 43, v8_small(strlen(V8_SOURCE)), whole, v8_small(2));
    uint64_t name = V8_NEW(v, 41, v8_small(11), v8_text(v, "/app/"),
                           V8_NEW(v, 45, v8_small(6), v8_text(v, "app.js")));
    v->script = V8_NEW(v, 167, sliced, name, 0, 0, 0, 0, 0, v8_small(3));

    uint64_t main_code = v8_bytecode(v, 0);
    uint64_t middle_code = v8_bytecode(v, 6);
    v->main_closure = v8_closure(v, v8_shared(v, "main", 0, main_code));
    uint64_t middle = v8_closure(v, v8_shared(v, "middle", 6, middle_code));
    uint64_t baseline = v8_machine_code(v, 10, middle_code, v8_flat(v, 212, "\x05\x03\x09", 3),
                                        "\xe8....\x90\x90\x90\xe8");
    v->outer_shared = v8_shared(v, "outer", 13, 0);
    uint64_t optimized = v8_optimize(v, v8_shared(v, "", 19, 0));

    uint64_t context = v->script;
    const uint64_t stack[] = {[2] = v8_closure(v, v->outer_shared),
                              context,
                              fake_slot(12),
                              baseline + 13,
                              [8] = middle_code,
                              0,
                              middle,
                              context,
                              fake_slot(20),
                              FAKE_BUILTINS + 64,
                              [15] = v8_small(63 + 2),
                              main_code,
                              0,
                              v->main_closure,
                              context,
                              fake_slot(24),
                              FAKE_BUILTINS + 128,
                              [23] = 2,
                              0,
                              FAKE_ENTRY};
    memcpy(p->stack, stack, sizeof stack);
    p->registers.known = REGISTER_BIT(REGISTER_PC + 1) - 1;
    p->registers.value[REGISTER_SP] = FAKE_STACK;
    p->registers.value[REGISTER_FP] = fake_slot(4);
    p->registers.value[REGISTER_PC] = optimized + 8;
    fake_open(p, &v8_kind, &v->build.base);
    return p;
}
