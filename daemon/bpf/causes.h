/* causes.h: why a thread is blocked, and on what, from its system call. */
#pragma once

#include <bpf/bpf_endian.h>

#include "threads.h"

enum {
    TASK_UNINTERRUPTIBLE = 2,
    TASK_DEAD = 0x80,
    FILE_TYPE = 0170000,
    FILE_SOCKET = 0140000,
    FILE_REGULAR = 0100000,
    FILE_BLOCKS = 0060000,
    FUTEX_COMMAND = 0x7f,
    FUTEX_WAIT = 0,
    FUTEX_LOCK_PI = 6,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_LOCK_PI2 = 13,
    FUTEX_TID_MASK = 0x3fffffff,
    /* What glibc and Rust leave in a mutex that has waiters. musl sets the top bit. */
    CONTENDED = 2,
    GLIBC_MUTEX_OWNER = 8,
    FAMILY_UNIX = 1,
    FAMILY_INET = 2,
    FAMILY_INET6 = 10,
    SOCKET_LISTENING = 10,
};

static inline __u32 kind_of_call(const struct system_call *call)
{
    __u64 number = call->number;
    barrier_var(number);
    return number < LIVE_CALL_NUMBERS ? settings.trace.calls[call->is_narrow & 1][number] : 0;
}

static inline __u64 file_of(__u64 task, __u32 fd)
{
    __u64 table = kernel_word(kernel_word(task, trace_at->task_files), trace_at->files_table);
    return fd < kernel_int(table, trace_at->table_size)
               ? kernel_word(kernel_word(table, trace_at->table_files) + fd * sizeof(__u64), 0)
               : 0;
}

static inline __u32 type_of_file(__u64 file)
{
    return file ? kernel_short(kernel_word(file, trace_at->file_inode), trace_at->inode_mode) &
                      FILE_TYPE
                : 0;
}

static inline bool inherits_priority(const struct system_call *call)
{
    __u32 command = call->arguments[1] & FUTEX_COMMAND;
    return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

/* A guess, which the client corrects once it has the names of the stack. */
static inline bool futex_seems_a_lock(const struct system_call *call)
{
    __u32 command = call->arguments[1] & FUTEX_COMMAND;
    __u32 expected = call->arguments[2];
    return inherits_priority(call) || (command == FUTEX_WAIT && expected >> 31) ||
           ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && expected == CONTENDED);
}

static __noinline enum live_state cause_of_block(const struct turn *turn, __u64 task,
                                                 __u32 task_state)
{
    struct system_call call = system_call_of(turn->task);
    __u32 kind = kind_of_call(&call);
    __u32 bit = trace_at->task_in_iowait_bit;
    if (task_state & TASK_UNINTERRUPTIBLE && kernel_byte(task, bit / 8) >> bit % 8 & 1)
        return LIVE_DISK;
    switch (kind) {
    case LIVE_CALL_FUTEX:
        return futex_seems_a_lock(&call) ? LIVE_LOCK : LIVE_CONDITION;
    case LIVE_CALL_ON_FILES:
        return LIVE_POLL;
    case LIVE_CALL_ON_FILE: {
        __u32 type = type_of_file(file_of(task, call.arguments[0]));
        return type == FILE_SOCKET                           ? LIVE_NETWORK
               : type == FILE_REGULAR || type == FILE_BLOCKS ? LIVE_DISK
                                                             : LIVE_OTHER;
    }
    default:
        return kind ? kind : LIVE_OTHER;
    }
}

/* A client's peer has the path. A server's own is the nearest thing. */
static inline void describe_unix_peer(struct live_peer *peer, __u64 sock)
{
    __u64 other = kernel_word(sock, trace_at->unix_peer);
    __u64 address = other ? kernel_word(other, trace_at->unix_address) : 0;
    address = address ? address : kernel_word(sock, trace_at->unix_address);
    __u64 size = kernel_int(address, trace_at->address_bytes) - sizeof peer->family;
    barrier_var(size);
    if (size > LIVE_PEER_BYTES)
        size = LIVE_PEER_BYTES;
    if (address)
        bpf_probe_read_kernel(peer->bytes, size,
                              (void *)(address + trace_at->address_name + sizeof peer->family));
}

/* Only what the thread could learn by getpeername. */
static __noinline void describe_peer(struct live_peer *peer, __u64 file)
{
    if (type_of_file(file) != FILE_SOCKET)
        return;
    __u64 sock = kernel_word(kernel_word(file, trace_at->file_private), trace_at->socket_sock);
    peer->family = kernel_short(sock, trace_at->sock_family);
    peer->is_listening = kernel_byte(sock, trace_at->sock_state) == SOCKET_LISTENING;
    if (peer->family == FAMILY_UNIX && trace_at->unix_peer)
        describe_unix_peer(peer, sock);
    if (peer->family != FAMILY_INET && peer->family != FAMILY_INET6)
        return;
    peer->port = bpf_ntohs(kernel_short(sock, trace_at->sock_peer_port));
    peer->is_listening = !peer->port; /* as is a datagram socket that has no one peer */
    if (peer->is_listening)
        peer->port = kernel_short(sock, trace_at->sock_port);
    else if (peer->family == FAMILY_INET)
        bpf_probe_read_kernel(peer->bytes, 4, (void *)(sock + trace_at->sock_peer));
    else
        bpf_probe_read_kernel(peer->bytes, 16, (void *)(sock + trace_at->sock_peer6));
}

/* Fills in what the draft's thread is blocked on. */
static __noinline void describe_block(const struct turn *turn, __u64 task)
{
    struct live_trace *trace = &turn->draft->trace;
    struct system_call call = system_call_of(turn->task);
    __u64 first = call.arguments[0];
    if (trace->state <= LIVE_THROTTLED)
        return;
    switch (kind_of_call(&call)) {
    case LIVE_CALL_FUTEX:
        trace->address = first;
        if (inherits_priority(&call))
            trace->holder_tid = user_int(turn, first, 0) & FUTEX_TID_MASK;
        else if ((__u32)call.arguments[2] == CONTENDED)
            trace->holder_tid = user_int(turn, first, GLIBC_MUTEX_OWNER);
        break;
    case LIVE_CALL_ON_FILES: /* the usual way to read one socket with a time limit */
        if (call.arguments[1] == 1)
            describe_peer(&trace->peer, file_of(task, user_int(turn, first, 0)));
        break;
    case LIVE_CALL_ON_FILE:
        describe_peer(&trace->peer, file_of(task, first));
        break;
    default:
        break;
    }
}
