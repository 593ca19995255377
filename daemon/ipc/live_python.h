/* live_python.h: what the worker tells the BPF sampler of CPython, and what it gets back. Python's
 * frames are on the heap and change at once, so only the sampler can read them in time. */
#pragma once

#include <linux/types.h>

enum {
    LIVE_PYTHON_SLOTS = 1024,
    LIVE_PYTHON_WAYS = 8, /* a program is in one of so many slots, from its key onward */
    LIVE_PYTHON_TOLD = 32768,
    LIVE_PYTHON_MAX_FRAMES = 2000,
    LIVE_PYTHON_NAME_BYTES = 1 << 10,
    LIVE_PYTHON_FILE_BYTES = 2 << 10,
    LIVE_PYTHON_TABLE_BYTES = 12 << 10,
};

/* Where an interpreter keeps each field, within the structure that its name begins with. */
struct live_python_layout {
    __u16 minor; /* of its version */
    __u16 interpreter_next;
    __u16 interpreter_threads;
    __u16 thread_next;
    __u16 thread_id;
    __u16 thread_frame; /* in 3.11 and 3.12, its innermost cframe */
    __u16 cframe_frame;
    __u16 cframe_previous;
    __u16 frame_previous;
    __u16 frame_code;
    __u16 frame_position;
    __u16 frame_mark; /* is_entry in 3.11, and then owner */
    __u16 code_first_line;
    __u16 code_file;
    __u16 code_name;
    __u16 code_table;
    __u16 code_bytecode;
    __u16 string_ascii; /* the text of a compact string */
    __u16 string_other;
};

/* Processes that were forked from one share it. */
struct live_python_program {
    __u64 key;          /* a live_program_key, or 0 for a free slot */
    __u64 interpreters; /* the address of the pointer to the first */
    __u64 code_type;
    struct live_python_layout layout;
};

struct live_python_control {
    __u32 n_programs;
    struct live_python_program programs[LIVE_PYTHON_SLOTS];
    /* The upper half of each fingerprint that has been described, by its lower half. */
    __u32 told[LIVE_PYTHON_TOLD];
};

struct live_python_frame {
    __u64 fingerprint; /* of its code object, in its process; 0 if that could not be read */
    __s32 position;    /* in bytes of bytecode; negative before the first instruction */
    /* On the outermost of the frames that one native call of the interpreter runs: how far above
     * the sample's SP that call has its own data, plus one. Always 0 before 3.11. */
    __u32 anchor;
};

/* Describes a code object, before its first sample. The three strings follow it. */
struct live_python_code {
    __u64 fingerprint;
    __s32 first_line;
    __u16 name_bytes;
    __u16 file_bytes;
    __u16 table_bytes;
    __u8 name_width; /* bytes for each character */
    __u8 file_width;
    __u32 unused;
};

/* Tells one run of a program from another. A fork keeps it, and an exec changes it. */
static inline __u64 live_program_key(__u64 start_stack, __u64 end_code)
{
    return start_stack ? start_stack ^ (end_code << 29 | end_code >> 35) : 0;
}

static inline __u32 live_python_slot(__u64 key, __u32 way)
{
    return (__u32)((key * 0x9e3779b97f4a7c15ULL >> 40) + way) % LIVE_PYTHON_SLOTS;
}
