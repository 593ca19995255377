/* exam.h: what several of the doctor's checks build on, tried once; and a check's verdict. */
#pragma once

#include "broker/brief.h"
#include "broker/doctor/standing.h"
#include "broker/plan.h"

/* What keeps pcd from opening an event. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NO_SUPPORT,
    OBSTACLE_SECCOMP,
    OBSTACLE_PARANOID,
    OBSTACLE_SECURITY_MODULE,
    OBSTACLE_OTHER,
};

/* The highest kernel.perf_event_paranoid at which anyone may open each kind of event. */
enum event_kind {
    EVENT_ON_CGROUP = 0,
    EVENT_IN_KERNEL = 1,
    EVENT_IN_USER_SPACE = 2,
};

#define PARANOID_UNKNOWN LONG_MIN

struct exam {
    const struct brief *brief;
    struct standing standing;
    long paranoid;
    struct plan *plan;      /* that of a default recording, or NULL */
    enum obstacle obstacle; /* why there is none */
    struct error failure;   /* the same, in the plan's words */
};

/* Borrows the brief. */
struct exam *exam_new(const struct brief *brief);
void exam_free(struct exam *exam);
DEFINE_OWNED(exam);

/* Whether kernel.perf_event_paranoid forbids pcd that kind of event. */
bool exam_is_forbidden(const struct exam *exam, enum event_kind kind);
/* Why an event of that kind was refused with this errno. */
enum obstacle exam_diagnose(const struct exam *exam, enum event_kind kind, int os_errno);

struct verdict {
    Pcd__Check__Status status;
    char *message;
    char *hint; /* or NULL */
};

#define OK PCD__CHECK__STATUS__OK
#define WARN PCD__CHECK__STATUS__WARN
#define FAIL PCD__CHECK__STATUS__FAIL

/* Copies the hint, which may be NULL. The caller frees both strings. */
struct verdict verdict(Pcd__Check__Status status, const char *hint, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The verdict on an obstacle: `loss`, then its cause, with its cure. */
struct verdict exam_explain(const struct exam *exam, Pcd__Check__Status status, const char *loss,
                            enum obstacle obstacle, int os_errno);
