/* live_trace.h: what the BPF programs of the modes other than `cpu` add to a live_sample, and how
 * the broker and the worker steer them. */
#pragma once

#include <linux/types.h>

enum {
    LIVE_CALL_NUMBERS = 512,
    LIVE_STACKS_PER_S = 1000, /* of waits or allocations, on each CPU */
    LIVE_PEER_BYTES = 64,
    LIVE_RUNNING_LEVELS = 65,   /* the last stands for so many threads or more */
    LIVE_REGION_PAGES_LOG2 = 9, /* a huge page */
};

/* In the order of the wire's State, less one. */
enum live_state {
    LIVE_RUNNING,
    LIVE_RUNQUEUE,
    LIVE_THROTTLED,
    LIVE_LOCK,
    LIVE_CONDITION,
    LIVE_DISK,
    LIVE_NETWORK,
    LIVE_POLL,
    LIVE_SLEEP,
    LIVE_OTHER,
    LIVE_STATES,
};

/* A system call is of one of those states, or of these, which its arguments decide. */
enum live_call {
    LIVE_CALL_FUTEX = LIVE_STATES,
    LIVE_CALL_ON_FILE,
    LIVE_CALL_ON_FILES, /* poll */
};

/* A wait lasts from a thread's leaving a CPU to its getting one, and has these parts in turn. */
enum live_part {
    LIVE_PART_BLOCKED,
    LIVE_PART_THROTTLED,
    LIVE_PART_QUEUED,
    LIVE_PARTS,
};

enum live_trace_kind {
    /* With a stack: */
    LIVE_TRACE_WAITING = 1,
    LIVE_TRACE_RELEASE,    /* it wakes other_tid from the wait of this serial */
    LIVE_TRACE_PAGE,       /* the first touch of a page */
    LIVE_TRACE_REGION,     /* the same, and no page of its region seemed to be there */
    LIVE_TRACE_ALLOCATION, /* its address is 0 if its end cannot be watched for */
    /* With none: */
    LIVE_TRACE_TIMES,    /* of the wait of this serial, so far; or of a running thread */
    LIVE_TRACE_LEFTOVER, /* only carried time, of waits that no stack stands for */
    LIVE_TRACE_FREE,
    LIVE_TRACE_ENTRY, /* address: the goroutine, or 0. size: grows with the depth of the stack */
    LIVE_TRACE_EXIT,
};

struct live_peer {
    __u16 family; /* 0 for none */
    __u16 port;   /* in the host's byte order */
    __u32 is_listening;
    __u8 bytes[LIVE_PEER_BYTES]; /* an address, or the start of a path */
};

/* What held a CPU. */
struct live_occupant {
    __u64 until_ns; /* 0 if it is unknown */
    __u64 cgroup;   /* 0 for an idle CPU */
    __u64 target;   /* or 0 */
};

struct live_trace {
    __u32 kind;
    __u32 state;
    __u64 serial; /* tells a thread's waits apart, and only grows */
    __u64 ran_ns; /* by the thread, since it was first seen */
    __u64 left_ns;
    __u64 parts_ns[LIVE_PARTS];
    __u64 carried_ns[LIVE_PARTS]; /* of waits like this one whose stacks were not taken */
    __u64 n_carried;
    __u64 address; /* of a futex, a page or a block */
    __u64 size;
    __u32 container_tid;
    __u32 holder_tid; /* as the container numbers it; a guess, from the memory of the lock */
    __u32 other_pid;
    __u32 other_tid;
    struct live_occupant occupant; /* at a random moment of the queued part */
    struct live_peer peer;
};

/* The part of live_control that is for these programs. */
struct live_trace_control {
    __u64 closing_ns; /* the recording's end, for the last look */
    __u64 paced_ns;   /* about when a wait last went without its stack */
    __u64 running;    /* since when so many threads have been running, packed */
    __u64 running_ns[LIVE_RUNNING_LEVELS];
    __u32 page_stride_log2;
};

enum {
    LIVE_RUNNING_COUNT_BITS = 14,
    LIVE_RUNNING_TICK_LOG2 = 6, /* its time is in such nanoseconds */
};

/* Where the running kernel keeps the fields that they read. 0 for one that it may lack, and does.
 */
struct live_trace_layout {
    __u32 task_state;
    __u32 task_on_cpu;
    __u32 task_cpu;
    __u32 task_waits;
    __u32 task_preemptions;
    __u32 task_in_iowait_bit;
    __u32 task_cgroups;
    __u32 task_files;
    __u32 task_queue;
    __u32 task_throttled;
    __u32 cgroups_unified;
    __u32 cgroup_parent;
    __u32 cgroup_node;
    __u32 node_id;
    __u32 files_table;
    __u32 table_size;
    __u32 table_files;
    __u32 file_inode;
    __u32 file_private;
    __u32 inode_mode;
    __u32 socket_sock;
    __u32 sock_family;
    __u32 sock_state;
    __u32 sock_port;
    __u32 sock_peer_port;
    __u32 sock_peer;
    __u32 sock_peer6;
    __u32 unix_peer;
    __u32 unix_address;
    __u32 address_bytes;
    __u32 address_name;
    __u32 queue_cpu;
    __u32 queue_throttles;
    __u32 queue_stopped_at; /* these two are by cpu_clock, */
    __u32 queue_stopped_for;
    __u32 queue_pelt_stopped_at; /* and these by cpu_pelt_clock */
    __u32 queue_pelt_stopped_for;
    __u32 cpu_clock;
    __u32 cpu_pelt_clock;
    __u32 cpu_pelt_lost;
};

struct live_trace_settings {
    __u32 followed_states; /* a bit for each live_state */
    __u32 page_log2;
    __u8 only_in_calls;
    __u8 counts_running;
    __u8 looks_at_all; /* even at waits that have only just begun, or whose stacks were sent */
    struct live_trace_layout layout;
    __u8 calls[2][LIVE_CALL_NUMBERS]; /* of a 64-bit task, and of a 32-bit one */
};

/* Which tasks belong to a target: the key is a cgroup's ID, or a number with one of these. */
#define LIVE_MEMBER_PID (1ULL << 63)
#define LIVE_MEMBER_TID (1ULL << 62)

enum live_heirs {
    LIVE_HEIRS_NONE,
    LIVE_HEIRS_THREADS,
    LIVE_HEIRS_ALL,
    LIVE_HEIRS_BY_CGROUP,
};

struct live_member {
    __u32 target;
    __u32 heirs;
};

/* What a probe is on. */
enum live_role {
    LIVE_ROLE_ENTRY,
    LIVE_ROLE_GO_ENTRY,
    LIVE_ROLE_EXIT,
    LIVE_ROLE_GO_EXIT,
    LIVE_ROLE_MALLOC,
    LIVE_ROLE_CALLOC,
    LIVE_ROLE_REALLOC,
    LIVE_ROLE_MEMALIGN,
    LIVE_ROLE_POSIX_MEMALIGN,
    LIVE_ROLE_FREE,
    LIVE_ROLES,
};

/* A probe's cookie. Only `tid` is to begin calls, unless that is 0. */
static inline __u64 live_probe_cookie(__u32 target, __u32 tid, __u32 role)
{
    return (__u64)target << 32 | tid << 8 | role;
}

/* Each stride's pages are among those of a shorter one, and are evenly spread over a region. */
static inline int live_page_is_picked(__u64 page, __u32 stride_log2)
{
    __u64 start = (page >> LIVE_REGION_PAGES_LOG2) * 0x9e3779b97f4a7c15ULL >> 40;
    return !((page + start) & ((1ULL << (stride_log2 & 15)) - 1));
}
