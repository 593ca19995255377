#include "broker/bpf/trace_settings.h"

#include <sys/syscall.h>
#include <unistd.h>

/* These have one number on every architecture, and the headers may be older than they are. */
enum {
    CALL_IO_URING_ENTER = 426,
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
};

struct call {
    unsigned number;
    unsigned kind; /* of enum live_state, or of enum live_call */
};

static const struct call own_calls[] = {
    {SYS_futex, LIVE_CALL_FUTEX},
    {CALL_FUTEX_WAITV, LIVE_CONDITION},
    {CALL_FUTEX_WAIT, LIVE_CONDITION},
    {SYS_flock, LIVE_LOCK},
    {SYS_fcntl, LIVE_LOCK},
    {SYS_semop, LIVE_LOCK},
    {SYS_semtimedop, LIVE_LOCK},
    {SYS_read, LIVE_CALL_ON_FILE},
    {SYS_write, LIVE_CALL_ON_FILE},
    {SYS_readv, LIVE_CALL_ON_FILE},
    {SYS_writev, LIVE_CALL_ON_FILE},
    {SYS_pread64, LIVE_CALL_ON_FILE},
    {SYS_pwrite64, LIVE_CALL_ON_FILE},
    {SYS_preadv, LIVE_CALL_ON_FILE},
    {SYS_pwritev, LIVE_CALL_ON_FILE},
    {SYS_preadv2, LIVE_CALL_ON_FILE},
    {SYS_pwritev2, LIVE_CALL_ON_FILE},
    {SYS_sendfile, LIVE_CALL_ON_FILE},
    {SYS_accept, LIVE_CALL_ON_FILE},
    {SYS_accept4, LIVE_CALL_ON_FILE},
    {SYS_connect, LIVE_CALL_ON_FILE},
    {SYS_sendto, LIVE_CALL_ON_FILE},
    {SYS_recvfrom, LIVE_CALL_ON_FILE},
    {SYS_sendmsg, LIVE_CALL_ON_FILE},
    {SYS_recvmsg, LIVE_CALL_ON_FILE},
    {SYS_sendmmsg, LIVE_CALL_ON_FILE},
    {SYS_recvmmsg, LIVE_CALL_ON_FILE},
    {SYS_fsync, LIVE_DISK},
    {SYS_fdatasync, LIVE_DISK},
    {SYS_sync, LIVE_DISK},
    {SYS_syncfs, LIVE_DISK},
    {SYS_msync, LIVE_DISK},
    {SYS_sync_file_range, LIVE_DISK},
    {SYS_fallocate, LIVE_DISK},
    {SYS_io_getevents, LIVE_DISK},
    {SYS_ppoll, LIVE_CALL_ON_FILES},
    {SYS_pselect6, LIVE_POLL},
    {SYS_epoll_pwait, LIVE_POLL},
    {CALL_EPOLL_PWAIT2, LIVE_POLL},
    {CALL_IO_URING_ENTER, LIVE_POLL},
    {SYS_nanosleep, LIVE_SLEEP},
    {SYS_clock_nanosleep, LIVE_SLEEP},
    {SYS_restart_syscall, LIVE_SLEEP},
    {SYS_rt_sigsuspend, LIVE_SLEEP},
    {SYS_rt_sigtimedwait, LIVE_SLEEP},
#ifdef __x86_64__
    {SYS_poll, LIVE_CALL_ON_FILES},
    {SYS_select, LIVE_POLL},
    {SYS_epoll_wait, LIVE_POLL},
    {SYS_pause, LIVE_SLEEP},
#endif
};

#ifdef __x86_64__
static const struct call i386_calls[] = {
    {240, LIVE_CALL_FUTEX},    /* futex */
    {422, LIVE_CALL_FUTEX},    /* futex_time64 */
    {3, LIVE_CALL_ON_FILE},    /* read */
    {4, LIVE_CALL_ON_FILE},    /* write */
    {145, LIVE_CALL_ON_FILE},  /* readv */
    {146, LIVE_CALL_ON_FILE},  /* writev */
    {102, LIVE_NETWORK},       /* socketcall */
    {362, LIVE_CALL_ON_FILE},  /* connect */
    {364, LIVE_CALL_ON_FILE},  /* accept4 */
    {371, LIVE_CALL_ON_FILE},  /* recvfrom */
    {372, LIVE_CALL_ON_FILE},  /* recvmsg */
    {118, LIVE_DISK},          /* fsync */
    {148, LIVE_DISK},          /* fdatasync */
    {168, LIVE_CALL_ON_FILES}, /* poll */
    {309, LIVE_CALL_ON_FILES}, /* ppoll */
    {142, LIVE_POLL},          /* _newselect */
    {308, LIVE_POLL},          /* pselect6 */
    {256, LIVE_POLL},          /* epoll_wait */
    {319, LIVE_POLL},          /* epoll_pwait */
    {29, LIVE_SLEEP},          /* pause */
    {162, LIVE_SLEEP},         /* nanosleep */
    {267, LIVE_SLEEP},         /* clock_nanosleep */
    {407, LIVE_SLEEP},         /* clock_nanosleep_time64 */
};
#endif

struct live_trace_settings trace_settings_of(const struct mode *mode)
{
    const uint32_t all = (1U << LIVE_STATES) - 1;
    bool needs_running = mode->kind == MODE_WALL || mode->kind == MODE_STACKS;
    struct live_trace_settings settings = {
        .followed_states = mode->kind == MODE_LOCKS ? 1U << LIVE_LOCK | 1U << LIVE_CONDITION
                           : needs_running          ? all
                                                    : all & ~(1U << LIVE_RUNNING),
        .page_log2 = g_bit_storage((gulong)getpagesize() - 1),
        .only_in_calls = mode->kind == MODE_LATENCY,
        .counts_running = mode->kind == MODE_LOCKS,
        .looks_at_all = mode->kind == MODE_STACKS,
    };
    for (size_t i = 0; i < COUNT_OF(own_calls); i++)
        settings.calls[0][own_calls[i].number] = (uint8_t)own_calls[i].kind;
#ifdef __x86_64__
    for (size_t i = 0; i < COUNT_OF(i386_calls); i++)
        settings.calls[1][i386_calls[i].number] = (uint8_t)i386_calls[i].kind;
#endif
    return settings;
}
