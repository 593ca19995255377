#include "broker/call_trial.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/child.h"

int call_trial(int (*attempt)(void))
{
    pid_t child = fork();
    if (child < 0)
        return errno;
    if (!child) {
        child_follow_parent();
        prctl(PR_SET_DUMPABLE, 0); /* a filter's SIGSYS would leave a core file */
        _exit(attempt());
    }
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return errno;
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGSYS ? CALL_KILLED : EINTR;
    return WEXITSTATUS(status);
}
