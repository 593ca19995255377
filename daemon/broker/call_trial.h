/* call_trial.h: tries system calls in a child, since a seccomp filter may kill whoever makes one.
 */
#pragma once

enum {
    CALL_KILLED = -1
};

/* `attempt` gives 0 or an errno. So does this, or CALL_KILLED if a filter ended the child. */
int call_trial(int (*attempt)(void));
