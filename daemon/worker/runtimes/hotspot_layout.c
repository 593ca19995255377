#include "worker/runtimes/hotspot_layout.h"

#include <stddef.h>
#include <string.h>

#define AT(field) offsetof(struct hotspot_layout, field)
#define BY_PERF_MAP                                                                                \
    "pcd reads HotSpot 11 to 21 on x86-64; for others, start Java with "                           \
    "-XX:+PreserveFramePointer, and run jcmd PID Compiler.perfmap before recording"

enum {
    MAX_ROWS = 8192,
    NAME_BYTES = 48,
};

static const struct field {
    const char *type;
    const char *name; /* NULL for the type's size */
    size_t at;
    bool is_optional; /* some versions have it in another row's place */
} fields[] = {
    {"CodeCache", "_heaps", .at = AT(heaps)},
    {"StubRoutines", "_call_stub_return_address", .at = AT(call_stub_return)},
    {"Abstract_VM_Version", "_vm_major_version", .at = AT(version)},
    {"JVMFlag", "flags", AT(flags), true},
    {"JVMFlag", "numFlags", AT(n_flags), true},
    {"JVMFlag", "_name", AT(flag_name), true},
    {"JVMFlag", "_addr", AT(flag_address), true},
    {"JVMFlag", NULL, AT(flag_bytes), true},
    {"GenericGrowableArray", "_len", AT(array_length), true},
    {"GrowableArrayBase", "_len", AT(array_length), true},
    {"GrowableArray<int>", "_data", .at = AT(array_data)},
    {"CodeHeap", "_memory", .at = AT(heap_memory)},
    {"CodeHeap", "_segmap", .at = AT(heap_segment_map)},
    {"CodeHeap", "_log2_segment_size", .at = AT(heap_log2_segment)},
    {"VirtualSpace", "_low", .at = AT(space_low)},
    {"VirtualSpace", "_high", .at = AT(space_high)},
    {"HeapBlock::Header", "_used", .at = AT(block_used)},
    {"HeapBlock", .at = AT(block_bytes)},
    {"CodeBlob", "_name", .at = AT(blob_name)},
    {"CodeBlob", "_size", .at = AT(blob_size)},
    {"CodeBlob", "_frame_complete_offset", .at = AT(blob_frame_complete)},
    {"CodeBlob", "_frame_size", .at = AT(blob_frame_words)},
    {"CodeBlob", "_code_begin", .at = AT(blob_code_begin)},
    {"CompiledMethod", "_method", .at = AT(nmethod_method)},
    {"CompiledMethod", "_scopes_data_begin", .at = AT(nmethod_scopes)},
    {"CompiledMethod", "_deopt_handler_begin", .at = AT(nmethod_deopt_handler)},
    {"CompiledMethod", "_deopt_mh_handler_begin", .at = AT(nmethod_deopt_mh_handler)},
    {"nmethod", "_orig_pc_offset", .at = AT(nmethod_original_pc)},
    {"nmethod", "_stub_offset", .at = AT(nmethod_stubs)},
    {"nmethod", "_metadata_offset", .at = AT(nmethod_metadata)},
    {"nmethod", "_scopes_pcs_offset", .at = AT(nmethod_pcs)},
    {"nmethod", "_dependencies_offset", .at = AT(nmethod_pcs_end)},
    {"nmethod", "_verified_entry_point", .at = AT(nmethod_verified_entry)},
    {"nmethod", "_compile_id", .at = AT(nmethod_compile_id)},
    {"PcDesc", "_pc_offset", .at = AT(pc_offset)},
    {"PcDesc", "_scope_decode_offset", .at = AT(pc_scope)},
    {"PcDesc", .at = AT(pc_bytes)},
    {"Method", "_constMethod", .at = AT(method_const)},
    {"ConstMethod", "_constants", .at = AT(const_pool)},
    {"ConstMethod", "_constMethod_size", .at = AT(const_words)},
    {"ConstMethod", "_flags", AT(const_flags), true},
    {"ConstMethod", "_flags._flags", AT(const_flags), true},
    {"ConstMethod", "_code_size", .at = AT(const_code_size)},
    {"ConstMethod", "_name_index", .at = AT(const_name)},
    {"ConstMethod", .at = AT(const_bytes)},
    {"ConstantPool", "_pool_holder", .at = AT(pool_holder)},
    {"ConstantPool", "_source_file_name_index", AT(pool_source_file), true},
    {"InstanceKlass", "_source_file_name_index", AT(class_source_file), true},
    {"ConstantPool", .at = AT(pool_bytes)},
    {"Klass", "_name", .at = AT(class_name)},
    {"Symbol", "_length", .at = AT(symbol_length)},
    {"Symbol", "_body", .at = AT(symbol_body)},
};

struct runtime_build *hotspot_build_study(const struct export_table *exports)
{
    struct hotspot_exports found = {export_table_find(exports, "gHotSpotVMStructs").address,
                                    .types = 0};
    if (!found.fields)
        return NULL;
    const struct {
        const char *name;
        uint64_t *address;
    } wanted[] = {
        {"gHotSpotVMStructEntryArrayStride", &found.field_stride},
        {"gHotSpotVMStructEntryTypeNameOffset", &found.field_type},
        {"gHotSpotVMStructEntryFieldNameOffset", &found.field_name},
        {"gHotSpotVMStructEntryIsStaticOffset", &found.field_is_static},
        {"gHotSpotVMStructEntryOffsetOffset", &found.field_offset},
        {"gHotSpotVMStructEntryAddressOffset", &found.field_address},
        {"gHotSpotVMTypes", &found.types},
        {"gHotSpotVMTypeEntryArrayStride", &found.type_stride},
        {"gHotSpotVMTypeEntryTypeNameOffset", &found.type_name},
        {"gHotSpotVMTypeEntrySizeOffset", &found.type_size},
    };
    bool is_known = elf_image_architecture(exports->image) == &architecture_x86_64;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        is_known &= (*wanted[i].address = export_table_find(exports, wanted[i].name).address) != 0;
    struct hotspot_build *build = g_new0(struct hotspot_build, 1);
    build->exports = found;
    if (!is_known)
        error_set(&build->base.problem, ERROR_UNSUPPORTED, 0, BY_PERF_MAP,
                  "Java frames are missing: pcd cannot read this JVM");
    return &build->base;
}

struct reading {
    struct hotspot_layout *layout;
    struct target_memory *memory;
    struct hotspot_exports values;
    bool is_found[COUNT_OF(fields)];
};

/* False at the row that ends a table. */
static bool read_name(struct reading *r, uint64_t pointer_address, char *name)
{
    uint64_t address = target_memory_u64(r->memory, pointer_address);
    if (address)
        target_memory_text(r->memory, address, name, NAME_BYTES);
    return address;
}

static void take(struct reading *r, const char *type, const char *name, uint64_t value)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (strcmp(fields[i].type, type) == 0 && g_strcmp0(fields[i].name, name) == 0) {
            memcpy((char *)r->layout + fields[i].at, &value, sizeof value);
            r->is_found[i] = true;
        }
    }
}

static void read_tables(struct reading *r)
{
    const struct hotspot_exports *at = &r->values;
    char type[NAME_BYTES];
    char name[NAME_BYTES];
    uint64_t row = at->fields;
    for (int i = 0; i < MAX_ROWS && read_name(r, row + at->field_type, type) &&
                    read_name(r, row + at->field_name, name);
         i++, row += at->field_stride) {
        bool is_static = target_memory_u32(r->memory, row + at->field_is_static);
        take(
            r, type, name,
            target_memory_u64(r->memory, row + (is_static ? at->field_address : at->field_offset)));
    }
    row = at->types;
    for (int i = 0; i < MAX_ROWS && read_name(r, row + at->type_name, type);
         i++, row += at->type_stride)
        take(r, type, NULL, target_memory_u64(r->memory, row + at->type_size));
}

static bool has_flag(struct reading *r, const char *wanted)
{
    const struct hotspot_layout *at = r->layout;
    uint64_t row = target_memory_u64(r->memory, at->flags);
    uint64_t count = MIN(target_memory_u64(r->memory, at->n_flags), MAX_ROWS);
    char name[NAME_BYTES];
    for (; count-- && read_name(r, row + at->flag_name, name); row += at->flag_bytes)
        if (strcmp(name, wanted) == 0)
            return target_memory_u8(r->memory,
                                    target_memory_u64(r->memory, row + at->flag_address));
    return false;
}

bool hotspot_layout_read(struct hotspot_layout *layout, const struct hotspot_build *build,
                         uint64_t bias, struct target_memory *memory, struct error *err)
{
    *layout = (struct hotspot_layout){0};
    struct reading r = {.layout = layout, .memory = memory};
    unsigned n_failures = memory->n_failures;
    uint64_t words[sizeof r.values / sizeof(uint64_t)];
    memcpy(words, &build->exports, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = target_memory_u64(memory, words[i] + bias);
    memcpy(&r.values, words, sizeof words);
    if (r.values.field_stride && r.values.type_stride)
        read_tables(&r);
    if (memory->n_failures != n_failures || !r.values.field_stride || !r.values.type_stride)
        return error_set(err, ERROR_FAILED, 0, NULL, "the JVM's tables cannot be read");

    layout->major = target_memory_u32(memory, layout->version);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!r.is_found[i] && !fields[i].is_optional)
            return error_set(err, ERROR_UNSUPPORTED, 0, BY_PERF_MAP,
                             "Java frames are missing: pcd does not know the layout of JVM %u",
                             layout->major);
    layout->describes_every_pc = has_flag(&r, "DebugNonSafepoints");
    return true;
}
