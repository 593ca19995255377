/* hotspot_layout.h: where a HotSpot JVM keeps what is needed, by the tables that it exports about
 * itself. They are filled in as it starts, so they come from its memory. */
#pragma once

#include "worker/runtimes/runtime_kind.h"

/* The addresses, in the file, of the variables that lead to those tables. */
struct hotspot_build {
    struct runtime_build base;
    struct hotspot_exports {
        uint64_t fields;
        uint64_t field_stride;
        uint64_t field_type;
        uint64_t field_name;
        uint64_t field_is_static;
        uint64_t field_offset;
        uint64_t field_address;
        uint64_t types;
        uint64_t type_stride;
        uint64_t type_name;
        uint64_t type_size;
    } exports;
};

/* Each is an offset in the structure that its name begins with, or a size. */
struct hotspot_layout {
    /* The addresses of variables: */
    uint64_t heaps;
    uint64_t call_stub_return;
    uint64_t version;
    uint64_t flags;
    uint64_t n_flags;

    uint64_t array_length;
    uint64_t array_data;
    uint64_t heap_memory;
    uint64_t heap_segment_map;
    uint64_t heap_log2_segment;
    uint64_t space_low;
    uint64_t space_high;
    uint64_t block_used;
    uint64_t block_bytes;
    uint64_t blob_name;
    uint64_t blob_size;
    uint64_t blob_frame_complete;
    uint64_t blob_frame_words;
    uint64_t blob_code_begin;
    uint64_t nmethod_method;
    uint64_t nmethod_scopes;
    uint64_t nmethod_deopt_handler;
    uint64_t nmethod_deopt_mh_handler;
    uint64_t nmethod_original_pc;
    uint64_t nmethod_stubs;
    uint64_t nmethod_metadata;
    uint64_t nmethod_pcs;
    uint64_t nmethod_pcs_end;
    uint64_t nmethod_verified_entry;
    uint64_t nmethod_compile_id;
    uint64_t pc_offset;
    uint64_t pc_scope;
    uint64_t pc_bytes;
    uint64_t method_const;
    uint64_t const_pool;
    uint64_t const_words;
    uint64_t const_flags;
    uint64_t const_code_size;
    uint64_t const_name;
    uint64_t const_bytes;
    uint64_t pool_holder;
    uint64_t pool_source_file; /* either this or the next is 0 */
    uint64_t class_source_file;
    uint64_t pool_bytes;
    uint64_t class_name;
    uint64_t symbol_length;
    uint64_t symbol_body;
    uint64_t flag_name;
    uint64_t flag_address;
    uint64_t flag_bytes;

    unsigned major;          /* of its version */
    bool describes_every_pc; /* -XX:+DebugNonSafepoints */
};

struct runtime_build *hotspot_build_study(const struct export_table *exports);
/* Fails with ERROR_UNSUPPORTED for a JVM that lacks something, and otherwise may succeed later. */
bool hotspot_layout_read(struct hotspot_layout *layout, const struct hotspot_build *build,
                         uint64_t bias, struct target_memory *memory, struct error *err);
