#include "unit.h"

#include "worker/os_release.h"

static char *distribution_in(const char *text)
{
    OWNED_FD fd = file_of_text(text);
    return os_release_distribution(fd);
}

TEST(id_and_version_are_read_in_any_quotes)
{
    assert_new_text(distribution_in("VERSION_ID=\"12\"\nID=debian\nID_LIKE=x\n"), "debian 12");
    assert_new_text(distribution_in("ID='opensuse-leap'\r\nVERSION_ID=15.6"), "opensuse-leap 15.6");
}

TEST(rolling_release_has_no_version)
{
    assert_new_text(distribution_in("ID=arch\nBUILD_ID=rolling\n"), "arch");
}

TEST(value_that_a_shell_would_act_on_is_dropped)
{
    assert_new_text(distribution_in("ID=\"a; reboot\"\nVERSION_ID=1\n"), NULL);
    assert_new_text(distribution_in("ID=-rf\n"), NULL);
    assert_new_text(distribution_in("ID=debian\nVERSION_ID=$(reboot)\n"), "debian");
    assert_new_text(distribution_in("ID=\"debian\n"), NULL);
    assert_new_text(distribution_in(""), NULL);
}
