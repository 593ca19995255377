#include "broker/bpf/kernel_release.h"

#include <string.h>

#include "base/owned.h"

#define RELEASE(major, minor, patch) ((guint64)(major) << 32 | (guint64)(minor) << 16 | (patch))

static guint64 parse(const char *text)
{
    guint64 release = 0;
    char *at = (char *)text;
    for (int i = 0; i < 3; i++, at += *at == '.') {
        guint64 number = g_ascii_isdigit(*at) ? g_ascii_strtoull(at, &at, 10) : 0;
        release = release << 16 | (number & G_MAXUINT16);
    }
    return release;
}

bool kernel_release_can_deadlock(const struct utsname *system)
{
    /* Debian calls every update 6.1.0, and gives the real number here. */
    static const char debian[] = "Debian ";
    const char *real = strstr(system->version, debian);
    guint64 release = parse(real ? real + strlen(debian) : system->release);
    return (release >= RELEASE(5, 19, 0) && release < RELEASE(6, 1, 36)) ||
           (release >= RELEASE(6, 2, 0) && release < RELEASE(6, 3, 10));
}
