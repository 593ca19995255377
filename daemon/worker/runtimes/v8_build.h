/* v8_build.h: how a build of V8 lays out its objects, by the constants that it exports for
 * debuggers. What those leave out goes by its version. */
#pragma once

#include "worker/runtimes/runtime_kind.h"

enum {
    V8_MAX_OPCODES = 256,
    V8_OPERAND_SCALES = 3,
};

/* Each is an offset in the object that its name begins with, unless it says otherwise. */
struct v8_layout {
    int32_t type_bytecode;
    int32_t type_code;
    int32_t type_function;
    int32_t type_scope;
    int32_t type_script;
    int32_t type_oddball; /* such as undefined */
    int32_t type_shared;
    int32_t kind_baseline;
    int32_t frame_type_regexp;
    int32_t frame_type_wasm;
    int32_t map_type;
    int32_t function_shared;
    int32_t shared_data;
    int32_t shared_name;
    int32_t shared_script;
    int32_t shared_flags;
    int32_t script_source;
    int32_t script_name;
    int32_t bytecode_data;
    int32_t bytecode_positions;
    int32_t stream_body;
    int32_t code_data; /* its deoptimization data, or for baseline code its bytecode */
    int32_t code_positions;
    int32_t code_size;
    /* Indexes in deoptimization data: */
    int32_t deopt_literals;
    int32_t deopt_id;
    int32_t deopt_shared;
    int32_t deopt_inlinings;
};

struct v8_build {
    struct runtime_build base;
    struct v8_layout layout;
    /* Its builtins are in its file, with no unwind tables. */
    uint64_t builtins_offset;
    uint64_t builtins_bytes;
    size_t n_opcodes;
    uint8_t opcode_bytes[V8_OPERAND_SCALES * V8_MAX_OPCODES]; /* for each scale in turn */
};

struct runtime_build *v8_build_study(const struct export_table *exports);
