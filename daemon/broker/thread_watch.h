/* thread_watch.h: looks at a target's threads again and again, and stops none of them, to learn
 * what they wait for. */
#pragma once

#include "broker/target.h"

struct thread_watch;
/* Borrows the target. */
struct thread_watch *thread_watch_new(const struct target *target);
void thread_watch_free(struct thread_watch *watch);

void thread_watch_look(struct thread_watch *watch);
/* Fills in what is about threads. There must have been a look. */
void thread_watch_describe(const struct thread_watch *watch, Pcd__Vitals *vitals);

/* `text` is the system call that a thread sleeps in: its number, then its arguments. */
bool thread_watch_is_lock_wait(const char *text, uint64_t *address);
