#include "unit.h"

#include "broker/rooted_path.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static char *random_path(GRand *random)
{
    static const char *const steps[] = {"a", "b", "c", "a", "b", "..", "..", ".", ""};
    GString *path = g_string_new(g_rand_boolean(random) ? "/" : "");
    for (int left = g_rand_int_range(random, 1, 6); left-- > 0;)
        g_string_append_printf(path, left ? "%s/" : "%s",
                               steps[g_rand_int_range(random, 0, COUNT_OF(steps))]);
    return g_string_free(path, false);
}

// NOLINTNEXTLINE(misc-no-recursion): three levels
static void plant(GRand *random, int folder, int depth)
{
    for (char name[] = "a"; *name <= 'c'; ++*name) {
        int kind = g_rand_int_range(random, 0, depth ? 6 : 3);
        g_autofree char *target = random_path(random);
        if (kind == 0) {
            assert_int_equal(mknodat(folder, name, S_IFREG | 0600, 0), 0);
        } else if (kind < 3) {
            assert_int_equal(symlinkat(*target ? target : "a", folder, name), 0);
        } else {
            assert_int_equal(mkdirat(folder, name, 0700), 0);
            OWNED_FD inner = openat(folder, name, O_PATH);
            plant(random, inner, depth - 1);
        }
    }
}

/* Takes over fd. Gives its inode, or less than 0 for an errno. */
static int64_t result_of(int fd)
{
    OWNED_FD owned = fd;
    struct stat file;
    return owned < 0 || fstat(owned, &file) < 0 ? -errno : (int64_t)file.st_ino;
}

static int64_t kernels_result(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH, .resolve = RESOLVE_IN_ROOT};
    int64_t result;
    do
        result = result_of((int)syscall(SYS_openat2, root, path, &how, sizeof how));
    while (result == -EAGAIN);
    return result;
}

static int remove_one(const char *path, G_GNUC_UNUSED const struct stat *file,
                      G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

TEST(walk_ends_where_the_kernels_does_in_any_tree_of_links)
{
    unsigned n_found = 0;
    for (uint32_t seed = 0; seed < 100; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree char *top = g_dir_make_tmp(NULL, NULL);
        OWNED_FD root = open(top, O_PATH);
        plant(random, root, 2);
        for (int i = 0; i < 200; i++) {
            g_autofree char *path = random_path(random);
            int64_t ours = result_of(rooted_path_walk(root, path));
            if (ours != kernels_result(root, path))
                fail_msg("seed %u: \"%s\" gives %" G_GINT64_FORMAT, seed, path, ours);
            n_found += ours > 0;
        }
        assert_int_equal(nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
    }
    assert_true(n_found > 5000);
}
