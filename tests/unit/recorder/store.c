#include "../unit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "recorder/store.h"

#define HOUR_NS ((int64_t)NS_PER_S * 3600)
#define NEW_YEAR_NS ((int64_t)NS_PER_S * 1767225600)

static int64_t wall_ns;
static int64_t boot_ns;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): in place of the library's */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int64_t ns = clock == CLOCK_REALTIME ? wall_ns : boot_ns;
    *now = (struct timespec){ns / (int64_t)NS_PER_S, ns % (int64_t)NS_PER_S};
    return 0;
}

static void pass(int64_t ns)
{
    wall_ns += ns;
    boot_ns += ns;
}

struct site {
    char *path;
    int folder;
    Ipc__Recorder settings;
};

static struct site new_site(void)
{
    wall_ns = NEW_YEAR_NS;
    boot_ns = HOUR_NS;
    struct site site = {g_dir_make_tmp(NULL, NULL), .settings = IPC__RECORDER__INIT};
    site.folder = open(site.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    site.settings.max_bytes = 1 << 20;
    site.settings.max_age_ns = 24 * HOUR_NS;
    return site;
}

static void clear_site(struct site *site)
{
    g_autoptr(GPtrArray) names = io_list_at(site->folder, ".");
    for (guint i = 0; i < names->len; i++)
        unlinkat(site->folder, names->pdata[i], 0);
    close(site->folder);
    rmdir(site->path);
    g_free(site->path);
}

#define SITE __attribute__((cleanup(clear_site))) struct site

static bool save(struct store *store, guint size)
{
    Pcd__Segment segment = PCD__SEGMENT__INIT;
    segment.start_unix_ns = wall_ns;
    g_autoptr(GByteArray) noise = g_byte_array_set_size(g_byte_array_new(), size);
    for (guint i = 0; i < size; i++)
        noise->data[i] = (uint8_t)g_random_int();
    struct store_page *page = store_open(store, &segment, false);
    bool ok = store_page_append(page, noise, true);
    store_page_close(page);
    return ok;
}

/* How many hours ago each file began, as a reader works it out. */
static char *ages(const struct site *site)
{
    g_autoptr(GArray) files = store_file_list(site->folder);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < files->len; i++) {
        struct store_file newest = g_array_index(files, struct store_file, files->len - 1);
        int64_t start_ns =
            newest.unix_ns - newest.store_ns + g_array_index(files, struct store_file, i).store_ns;
        g_string_append_printf(text, "%s%.0f", i ? " " : "",
                               (double)(wall_ns - start_ns) / HOUR_NS);
    }
    return g_string_free(text, false);
}

TEST(a_step_of_the_clock_either_way_loses_nothing_and_ages_nothing)
{
    for (int64_t sign = -1; sign <= 1; sign += 2) {
        SITE site = new_site();
        OWNED(store) store = store_new(site.folder, &site.settings);
        for (int i = 0; i < 2; i++, pass(HOUR_NS))
            assert_true(save(store, 100));
        wall_ns += sign * 9000 * HOUR_NS;
        store_tend(store);
        assert_new_text(ages(&site), "2 1");

        /* Nor after a reboot, which takes an hour. */
        store_free(MOVE(store));
        pass(HOUR_NS);
        boot_ns = 0;
        g_autoptr(GPtrArray) names = io_list_at(site.folder, ".");
        struct timespec written[2] = {{0, UTIME_OMIT},
                                      {(wall_ns - 2 * HOUR_NS) / (int64_t)NS_PER_S, 0}};
        for (guint i = 0; i < names->len; i++)
            assert_int_equal(utimensat(site.folder, names->pdata[i], written, 0), 0);
        store = store_new(site.folder, &site.settings);
        assert_true(save(store, 100));
        assert_new_text(ages(&site), "3 2 0");
        pass(43 * HOUR_NS / 2);
        store_tend(store);
        pass(HOUR_NS / 2);
        assert_new_text(ages(&site), "24 22");
    }
}

TEST(a_clock_set_back_while_pcd_was_away_keeps_the_files_in_order)
{
    SITE site = new_site();
    OWNED(store) store = store_new(site.folder, &site.settings);
    assert_true(save(store, 100));
    store_free(MOVE(store));
    wall_ns -= 500 * HOUR_NS;
    store = store_new(site.folder, &site.settings);
    pass(HOUR_NS);
    assert_true(save(store, 100));
    assert_new_text(ages(&site), "1 0");
}

TEST(the_oldest_make_room_but_not_for_what_could_never_fit)
{
    SITE site = new_site();
    OWNED(store) store = store_new(site.folder, &site.settings);
    for (int i = 0; i < 5; i++, pass(HOUR_NS))
        assert_true(save(store, 300 << 10));
    assert_new_text(ages(&site), "3 2 1");
    assert_false(save(store, 2 << 20));
    assert_new_text(ages(&site), "3 2 1");
    assert_true(save(store, 100));
    assert_new_text(store_take_fault(store),
                    "the flight recorder could not save from 2026-01-01T05:00:00Z on: one segment "
                    "is larger than the store may be");
    assert_null(store_take_fault(store));
}

TEST(only_a_name_as_the_recorder_writes_it_is_the_stores)
{
    struct store_file file;
    assert_true(store_file_parse("20260101T000001.250Z_60000_burst.pcprof", &file));
    assert_int_equal(file.unix_ns, NEW_YEAR_NS + 1250 * NS_PER_MS);
    assert_true(file.store_ns == 60 * NS_PER_S && file.is_burst);
    const char *others[] = {"api-20260101-000001.pcprof", "20260101T000001.250Z_60000.pcprof~",
                            "20260101T000001.250Z_-1.pcprof", "99990101T000001.250Z_1.pcprof", ""};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(store_file_parse(others[i], &file));
}
