/* fake_jvm.h: a JVM in which an interpreted App.main calls App.outer, with App.inner inlined. */
#pragma once

#include "fake_process.h"
#include "worker/runtimes/hotspot_layout.h"

enum {
    JVM_ROW_BYTES = 40,
    JVM_MAX_ROWS = 64,
    JVM_LOG2_SEGMENT = 6,
    JVM_BLOB_BYTES = 512,
    JVM_CODE = 256, /* in a blob */
};

struct fake_jvm {
    struct fake_process *p;
    struct hotspot_build build;
    GHashTable *offsets; /* by "TYPE FIELD"; and under "TYPE", the next */
    uint64_t rows;
    size_t n_rows;
    uint64_t pool;
    uint64_t n_symbols;
    uint64_t heap_low;
    uint64_t segment_map;
    /* For tests to change: */
    uint64_t compile_id;
    uint64_t inner_slot;
    uint64_t other_method;
};

static inline uint64_t jvm_text(struct fake_jvm *j, const char *text)
{
    uint64_t address = fake_room(j->p, strlen(text) + 1);
    fake_bytes(j->p, address, text, strlen(text));
    return address;
}

static inline uint64_t jvm_variable(struct fake_jvm *j, uint64_t value)
{
    uint64_t address = fake_room(j->p, sizeof value);
    fake_word(j->p, address, value);
    return address;
}

static inline void jvm_row(struct fake_jvm *j, const char *type, const char *name, bool is_static,
                           uint64_t value)
{
    uint64_t row = j->rows + j->n_rows++ * JVM_ROW_BYTES;
    fake_word(j->p, row, jvm_text(j, type));
    fake_word(j->p, row + 8, jvm_text(j, name));
    fake_word(j->p, row + 16, is_static);
    fake_word(j->p, row + (is_static ? 32 : 24), value);
}

/* Gives each field the next bytes of its type, and a row, when it is first named. */
static inline uint64_t jvm_field(struct fake_jvm *j, const char *type, const char *name)
{
    g_autofree char *key = g_strconcat(type, " ", name, NULL);
    const char *family = strstr(type, "nmethod") || strstr(type, "Compiled") ? "CodeBlob" : type;
    if (!g_hash_table_contains(j->offsets, key)) {
        size_t offset = GPOINTER_TO_SIZE(g_hash_table_lookup(j->offsets, family)) +
                        (strcmp(type, "CodeHeap") ? 8 : 32);
        g_hash_table_insert(j->offsets, g_strdup(family), GSIZE_TO_POINTER(offset));
        g_hash_table_insert(j->offsets, g_strdup(key), GSIZE_TO_POINTER(offset));
        jvm_row(j, type, name, false, offset);
    }
    return GPOINTER_TO_SIZE(g_hash_table_lookup(j->offsets, key));
}

static inline uint64_t jvm_set(struct fake_jvm *j, uint64_t object, const char *type,
                               const char *name, uint64_t value)
{
    fake_word(j->p, object + jvm_field(j, type, name), value);
    return object + jvm_field(j, type, name);
}

static inline uint64_t jvm_symbol(struct fake_jvm *j, const char *text)
{
    uint64_t symbol = fake_room(j->p, 16 + strlen(text));
    jvm_set(j, symbol, "Symbol", "_length", strlen(text));
    fake_bytes(j->p, symbol + jvm_field(j, "Symbol", "_body"), text, strlen(text));
    return symbol;
}

static inline uint64_t jvm_pool_entry(struct fake_jvm *j, const char *text)
{
    fake_word(j->p, j->pool + 64 + ++j->n_symbols * 8, jvm_symbol(j, text));
    return j->n_symbols;
}

/* It has 16 bytes of bytecode, on line `line` and from byte 8 on the next. */
static inline uint64_t jvm_method(struct fake_jvm *j, const char *name, char line,
                                  uint64_t *bytecode)
{
    uint64_t constant = fake_room(j->p, 96);
    jvm_set(j, constant, "ConstMethod", "_constants", j->pool);
    jvm_set(j, constant, "ConstMethod", "_constMethod_size", 12);
    jvm_set(j, constant, "ConstMethod", "_flags", 1);
    jvm_set(j, constant, "ConstMethod", "_code_size", 16);
    jvm_set(j, constant, "ConstMethod", "_name_index", jvm_pool_entry(j, name));
    *bytecode = constant + 64;
    fake_bytes(j->p, *bytecode + 16, (char[]){(char)0xff, 0, (char)(2 * line), 8 << 3 | 1}, 4);
    uint64_t method = fake_room(j->p, 16);
    jvm_set(j, method, "Method", "_constMethod", constant);
    return method;
}

static inline uint64_t jvm_blob(struct fake_jvm *j, uint64_t index, const char *name,
                                uint64_t frame_words)
{
    uint64_t n_segments = JVM_BLOB_BYTES >> JVM_LOG2_SEGMENT;
    for (uint64_t i = 0; i < n_segments; i++)
        fake_put(j->p, j->segment_map + index * n_segments + i, i, 1);
    uint64_t block = j->heap_low + index * JVM_BLOB_BYTES;
    jvm_set(j, block, "HeapBlock::Header", "_used", 1);
    uint64_t blob = block + 16;
    jvm_set(j, blob, "CodeBlob", "_name", jvm_text(j, name));
    jvm_set(j, blob, "CodeBlob", "_size", JVM_BLOB_BYTES - 16);
    jvm_set(j, blob, "CodeBlob", "_frame_complete_offset", 5);
    jvm_set(j, blob, "CodeBlob", "_frame_size", frame_words);
    jvm_set(j, blob, "CodeBlob", "_code_begin", blob + JVM_CODE);
    return blob;
}

static inline void jvm_compile(struct fake_jvm *j, uint64_t blob, uint64_t outer, uint64_t inner)
{
    enum {
        METADATA = 160,
        SCOPES = 176,
        PCS = 192
    };
    jvm_set(j, blob, "CompiledMethod", "_method", outer);
    jvm_set(j, blob, "CompiledMethod", "_scopes_data_begin", blob + SCOPES);
    jvm_set(j, blob, "CompiledMethod", "_deopt_handler_begin", blob + JVM_CODE + 100);
    jvm_set(j, blob, "CompiledMethod", "_deopt_mh_handler_begin", 0);
    jvm_set(j, blob, "nmethod", "_orig_pc_offset", 0);
    jvm_set(j, blob, "nmethod", "_stub_offset", JVM_CODE + 96);
    jvm_set(j, blob, "nmethod", "_metadata_offset", METADATA);
    jvm_set(j, blob, "nmethod", "_scopes_pcs_offset", PCS);
    jvm_set(j, blob, "nmethod", "_dependencies_offset", PCS + 24);
    jvm_set(j, blob, "nmethod", "_verified_entry_point", blob + JVM_CODE);
    j->compile_id = jvm_set(j, blob, "nmethod", "_compile_id", 7);
    fake_word(j->p, blob + METADATA, outer);
    fake_word(j->p, j->inner_slot = blob + METADATA + 8, inner);
    /* At 1, outer at its byte 0. At 4, inner at its byte 9, within the scope at 1. */
    fake_bytes(j->p, blob + SCOPES, "\xff\x00\x01\x01\x01\x02\x0a", 7);
    jvm_set(j, blob + PCS, "PcDesc", "_pc_offset", 40);
    jvm_set(j, blob + PCS, "PcDesc", "_scope_decode_offset", 4);
    fake_bytes(j->p, blob + JVM_CODE, "\x55\x48\x83\xec\x10", 5);
}

static inline void jvm_export(struct fake_jvm *j)
{
    static const struct {
        const char *name;
        uint64_t size;
    } types[] = {{"HeapBlock", 16}, {"PcDesc", 24}, {"ConstMethod", 64}, {"ConstantPool", 64}};
    uint64_t table = fake_room(j->p, (COUNT_OF(types) + 1) * 16);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        fake_word(j->p, table + i * 16, jvm_text(j, types[i].name));
        fake_word(j->p, table + i * 16 + 8, types[i].size);
    }
    uint64_t values[] = {j->rows, JVM_ROW_BYTES, 0, 8, 16, 24, 32, table, 16, 0, 8};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = jvm_variable(j, values[i]);
    memcpy(&j->build.exports, values, sizeof values);
}

static inline void jvm_lay_out_heap(struct fake_jvm *j)
{
    struct fake_process *p = j->p;
    j->heap_low = fake_room(p, (size_t)3 * JVM_BLOB_BYTES);
    j->segment_map = fake_room(p, 32);
    uint64_t heap = fake_room(p, 128);
    uint64_t space = heap + jvm_field(j, "CodeHeap", "_memory");
    jvm_set(j, space, "VirtualSpace", "_low", j->heap_low);
    jvm_set(j, space, "VirtualSpace", "_high", j->segment_map);
    jvm_set(j, heap + jvm_field(j, "CodeHeap", "_segmap"), "VirtualSpace", "_low", j->segment_map);
    jvm_set(j, heap, "CodeHeap", "_log2_segment_size", JVM_LOG2_SEGMENT);
    uint64_t array = fake_room(p, 24);
    jvm_row(j, "GrowableArrayBase", "_len", false, 0);
    fake_word(p, array, 1);
    jvm_set(j, array, "GrowableArray<int>", "_data", jvm_variable(j, heap));
    jvm_row(j, "CodeCache", "_heaps", true, jvm_variable(j, array));
}

/* For fake_close. It borrows `j`. */
static inline struct fake_process *fake_jvm_start(struct fake_jvm *j)
{
    struct fake_process *p = g_new0(struct fake_process, 1);
    *j = (struct fake_jvm){p,
                           .offsets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    j->rows = fake_room(p, (size_t)JVM_MAX_ROWS * JVM_ROW_BYTES);
    jvm_lay_out_heap(j);
    j->pool = fake_room(p, 128);
    uint64_t holder = fake_room(p, 16);
    jvm_set(j, holder, "Klass", "_name", jvm_symbol(j, "shop/App"));
    jvm_set(j, j->pool, "ConstantPool", "_pool_holder", holder);
    jvm_set(j, j->pool, "ConstantPool", "_source_file_name_index", jvm_pool_entry(j, "App.java"));
    uint64_t bytecode;
    j->other_method = jvm_method(j, "other", 40, &bytecode);
    uint64_t inner = jvm_method(j, "inner", 30, &bytecode);
    uint64_t outer = jvm_method(j, "outer", 20, &bytecode);
    uint64_t first = jvm_method(j, "main", 10, &bytecode);

    uint64_t call_return = jvm_blob(j, 0, "StubRoutines (1)", 0) + JVM_CODE + 8;
    fake_bytes(p, call_return - 2, "\xff\xd6", 2);
    uint64_t interpreter = jvm_blob(j, 1, "Interpreter", 0);
    uint64_t compiled = jvm_blob(j, 2, "nmethod", 4);
    jvm_compile(j, compiled, outer, inner);
    jvm_row(j, "StubRoutines", "_call_stub_return_address", true, jvm_variable(j, call_return));
    jvm_row(j, "Abstract_VM_Version", "_vm_major_version", true, jvm_variable(j, 17));
    jvm_export(j);
    g_hash_table_unref(MOVE(j->offsets));

    const uint64_t stack[] = {[2] = fake_slot(14), interpreter + JVM_CODE + 8, [6] = bytecode + 8,
                              [11] = first,        [13] = fake_slot(16),       fake_slot(20),
                              call_return,         [21] = FAKE_ENTRY};
    memcpy(p->stack, stack, sizeof stack);
    p->registers.known = REGISTER_BIT(REGISTER_PC + 1) - 1;
    p->registers.value[REGISTER_SP] = FAKE_STACK;
    p->registers.value[REGISTER_PC] = compiled + JVM_CODE + 20;
    fake_open(p, &hotspot_kind, &j->build.base);
    return p;
}
