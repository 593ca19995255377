#include "worker/runtimes/v8_build.h"

#include <stddef.h>

#include "base/cursor.h"

#define AT(field) offsetof(struct v8_layout, field)
#define INTERNAL "_ZN2v88internal"
#define BY_PERF_MAP                                                                                \
    "pcd reads Node.js 20 and 22 on x86-64; for others, restart it with "                          \
    "NODE_OPTIONS='--perf-basic-prof --interpreted-frames-native-stack'"

enum {
    GETTER_BYTES = 24,
};

static const struct version {
    int32_t major;
    int32_t minor;
    struct v8_layout unlisted;
} versions[] = {
    {11, 3, {.bytecode_positions = 32, .code_size = 56}},
    {12, 4, {.shared_data = 8, .bytecode_positions = 24, .code_data = 8, .code_positions = 16}},
};

/* After "v8dbg_". A field must be in one of its rows, or among its version's own. */
static const struct {
    const char *name;
    size_t at;
} constants[] = {
    {"type_BytecodeArray__BYTECODE_ARRAY_TYPE", AT(type_bytecode)},
    {"type_Code__CODE_TYPE", AT(type_code)},
    {"type_JSFunction__JS_FUNCTION_TYPE", AT(type_function)},
    {"type_ScopeInfo__SCOPE_INFO_TYPE", AT(type_scope)},
    {"type_Script__SCRIPT_TYPE", AT(type_script)},
    {"type_Oddball__ODDBALL_TYPE", AT(type_oddball)},
    {"type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", AT(type_shared)},
    {"CodeKindBaseline", AT(kind_baseline)},
    {"frametype_IrregexpFrame", AT(frame_type_regexp)},
    {"frametype_WasmFrame", AT(frame_type_wasm)},
    {"class_Map__instance_type__uint16_t", AT(map_type)},
    {"class_JSFunction__shared__SharedFunctionInfo", AT(function_shared)},
    {"class_SharedFunctionInfo__function_data__Object", AT(shared_data)},
    {"class_SharedFunctionInfo__name_or_scope_info__Object", AT(shared_name)},
    {"class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_", AT(shared_name)},
    {"class_SharedFunctionInfo__script_or_debug_info__HeapObject", AT(shared_script)},
    {"class_SharedFunctionInfo__script__Tagged_HeapObject_", AT(shared_script)},
    {"class_SharedFunctionInfo__flags__int", AT(shared_flags)},
    {"class_Script__source__Object", AT(script_source)},
    {"class_Script__name__Object", AT(script_name)},
    {"class_BytecodeArray__data__uintptr_t", AT(bytecode_data)},
    {"class_InstructionStream__instruction_start__uintptr_t", AT(stream_body)},
    {"class_Code__deoptimization_data__FixedArray", AT(code_data)},
    {"class_Code__source_position_table__ByteArray", AT(code_positions)},
    {"class_Code__instruction_size__int", AT(code_size)},
    {"DeoptimizationDataLiteralArrayIndex", AT(deopt_literals)},
    {"DeoptimizationDataOptimizationIdIndex", AT(deopt_id)},
    {"DeoptimizationDataSharedFunctionInfoIndex", AT(deopt_shared)},
    {"DeoptimizationDataInliningPositionsIndex", AT(deopt_inlinings)},
};

static bool read_constants(struct v8_layout *layout, const struct export_table *exports)
{
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        g_autofree char *name = g_strconcat("v8dbg_", constants[i].name, NULL);
        export_table_int(exports, name, (int32_t *)((char *)layout + constants[i].at));
    }
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (*(const int32_t *)((const char *)layout + constants[i].at) <= 0)
            return false;
    int32_t tagged_bytes = sizeof(uint64_t); /* or half that, where pointers are compressed */
    export_table_int(exports, "v8dbg_TaggedSize", &tagged_bytes);
    return tagged_bytes == sizeof(uint64_t);
}

/* The variables that bound the builtins are not exported, but functions that return them are. This
 * gives the address that the first instruction of one names. */
static uint64_t address_in_getter(const struct export_table *exports, const char *name)
{
    static const struct {
        const char *opcode;
        bool is_relative;
    } forms[] = {
        {"\x48\x8d\x05", true}, {"\x8b\x05", true}, {"\x48\xc7\xc0", false}, {"\xb8", false}};
    static const char *const preludes[] = {"\xf3\x0f\x1e\xfa", "\x55\x48\x89\xe5", "\x55"};
    uint8_t code[GETTER_BYTES];
    uint64_t address = export_table_find(exports, name).address;
    if (!address || !elf_image_read(exports->image, address, code, sizeof code))
        return 0;
    struct cursor c = cursor_over(code, sizeof code);
    for (size_t i = 0; i < COUNT_OF(preludes); i++)
        if (memcmp(c.at, preludes[i], strlen(preludes[i])) == 0)
            cursor_take(&c, strlen(preludes[i]), 1);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (memcmp(c.at, forms[i].opcode, strlen(forms[i].opcode)) != 0)
            continue;
        cursor_take(&c, strlen(forms[i].opcode), 1);
        uint64_t operand = (uint64_t)(int64_t)(int32_t)cursor_u32(&c);
        return operand + (forms[i].is_relative ? address + sizeof code - c.left : 0);
    }
    return 0;
}

static bool find_builtins(struct v8_build *build, const struct export_table *exports)
{
    uint32_t size = 0;
    uint64_t size_address = address_in_getter(exports, INTERNAL "27DefaultEmbeddedBlobCodeSizeEv");
    uint64_t address = address_in_getter(exports, INTERNAL "23DefaultEmbeddedBlobCodeEv");
    elf_image_read(exports->image, size_address, &size, sizeof size);
    build->builtins_bytes = size;

    struct exported sizes =
        export_table_find(exports, INTERNAL "11interpreter9Bytecodes14kBytecodeSizesE");
    if (sizes.size <= sizeof build->opcode_bytes &&
        elf_image_read(exports->image, sizes.address, build->opcode_bytes, sizes.size))
        build->n_opcodes = sizes.size / V8_OPERAND_SCALES;
    return size_address && address &&
           elf_image_offset_of(exports->image, address, &build->builtins_offset);
}

struct runtime_build *v8_build_study(const struct export_table *exports)
{
    int32_t major = 0;
    int32_t minor = 0;
    if (!export_table_find(exports, "v8dbg_SmiTag").address)
        return NULL;
    export_table_int(exports, INTERNAL "7Version6major_E", &major);
    export_table_int(exports, INTERNAL "7Version6minor_E", &minor);
    struct v8_build *build = g_new0(struct v8_build, 1);
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        build->layout = versions[i].unlisted;
        if (versions[i].major == major && versions[i].minor == minor &&
            elf_image_architecture(exports->image) == &architecture_x86_64 &&
            read_constants(&build->layout, exports) && find_builtins(build, exports))
            return &build->base;
    }
    error_set(&build->base.problem, ERROR_UNSUPPORTED, 0, BY_PERF_MAP,
              "JavaScript frames are missing: pcd does not know this build of V8 %d.%d", major,
              minor);
    return &build->base;
}
