#include "worker/modes/pages.h"

#include "base/clock.h"

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
#define PAGE_IS_OF_A_FILE (UINT64_C(1) << 61)
#define PAGE_IS_EXCLUSIVE (UINT64_C(1) << 56)

enum {
    REGION_PAGES = 1 << LIVE_REGION_PAGES_LOG2,
    FIRST_STRIDE_LOG2 = 4,
    MOST_FAULTS_PER_S = 4000,
    MOST_PAGES = 65536,
    MOST_READS_AT_ONCE = 512,
};

struct page {
    struct glimpse *glimpse;
    uint64_t time_ns;
    uint16_t index; /* in its region */
    /* A process that is being killed loses its pages a moment before it ends. So a page counts as
     * given back only when a later look still finds the process. */
    bool is_missing;
    bool is_shared_zero; /* it was only read, and takes no memory */
    bool is_checked;
};

/* As many pages as a huge one holds. */
struct region {
    GArray *pages;
    /* The first to touch it, who also gets what came with no fault of its own; or NULL. */
    struct glimpse *opener;
    uint64_t touched_ns;
    uint64_t due_ns;
};

struct pages {
    struct desk *desk;
    struct estates *estates;
    uint32_t stride_log2;
    /* Since the last look: */
    uint64_t looked_ns;
    uint64_t n_faults;
};

static void clear_page(void *page)
{
    glimpse_free(((struct page *)page)->glimpse);
}

void pages_free_item(void *item)
{
    struct region *region = item;
    g_array_unref(region->pages);
    glimpse_free(region->opener);
    g_free(region);
}

static void set_stride(struct pages *pages, uint32_t log2)
{
    pages->stride_log2 = MIN(log2, LIVE_REGION_PAGES_LOG2);
    drain_live_control(pages->desk->drain)->trace.page_stride_log2 = pages->stride_log2;
}

struct pages *pages_new(struct desk *desk, struct estates *estates)
{
    struct pages pages = {desk, estates, .looked_ns = clock_now_ns()};
    set_stride(&pages, FIRST_STRIDE_LOG2);
    return g_memdup2(&pages, sizeof pages);
}

void pages_free(struct pages *pages)
{
    g_free(pages);
}

static struct page *page_at(const struct region *region, guint i)
{
    return &g_array_index(region->pages, struct page, i);
}

static struct region *region_of(struct estate *estate, uint64_t page)
{
    void *key = GSIZE_TO_POINTER(page >> LIVE_REGION_PAGES_LOG2);
    struct region *region = g_hash_table_lookup(estate->items, key);
    if (!region) {
        region = g_new0(struct region, 1);
        region->pages = g_array_new(false, false, sizeof(struct page));
        g_array_set_clear_func(region->pages, clear_page);
        g_hash_table_insert(estate->items, key, region);
    }
    return region;
}

static void open_page_map(struct pages *pages, struct estate *estate, const struct thread *thread)
{
    struct error err;
    estate->fd = desk_open(pages->desk, IPC__QUERY__KIND__PAGEMAP, thread, &err);
    if (estate->fd < 0 && err.kind == ERROR_DENIED)
        desk_warn(pages->desk, "no_page_map", "run pcd as root, with CAP_SYS_PTRACE",
                  "memory that was given back counts as growth: %s", err.cause);
}

void pages_take(struct pages *pages, const struct sign *sign)
{
    struct estate *estate = estates_of(pages->estates, sign->thread->process);
    if (estate->fd < 0 && !g_hash_table_size(estate->items))
        open_page_map(pages, estate, sign->thread);
    uint64_t number = sign->trace.address;
    bool opens = sign->trace.kind == LIVE_TRACE_REGION;
    bool is_picked = live_page_is_picked(number, pages->stride_log2);
    if (!opens && !is_picked)
        return;
    pages->n_faults += !opens;
    OWNED(glimpse) glimpse = desk_walk(pages->desk, sign);
    struct region *region = region_of(estate, number);
    region->touched_ns = sign->record->time_ns;
    region->due_ns = 0;
    if (opens)
        glimpse_set(&region->opener, glimpse);
    if (!is_picked)
        return;
    struct page page = {MOVE(glimpse), region->touched_ns, .index = number % REGION_PAGES};
    for (guint i = region->pages->len; i-- > 0;)
        if (page_at(region, i)->index == page.index)
            g_array_remove_index_fast(region->pages, i);
    g_array_append_val(region->pages, page);
}

static bool takes_memory(uint64_t bits)
{
    return bits & (PAGE_IS_SWAPPED | PAGE_IS_OF_A_FILE | PAGE_IS_EXCLUSIVE);
}

static bool is_all_there(const uint64_t *map)
{
    bool is_there = true;
    for (size_t i = 0; i < REGION_PAGES; i++)
        is_there &= takes_memory(map[i]);
    return is_there;
}

static void check(const struct pages *pages, struct region *region, uint64_t first, uint64_t *map)
{
    bool may_be_huge = region->opener && is_all_there(map);
    for (guint i = region->pages->len; i-- > 0;) {
        struct page *page = page_at(region, i);
        uint64_t bits = map[page->index];
        bool is_there = bits & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED);
        map[page->index] = 0;
        if ((page->is_missing && !is_there) ||
            !live_page_is_picked(first + page->index, pages->stride_log2)) {
            g_array_remove_index_fast(region->pages, i);
            continue;
        }
        page->is_shared_zero =
            is_there && !takes_memory(bits) && (!page->is_checked || page->is_shared_zero);
        page->is_checked |= is_there;
        page->is_missing = !is_there;
    }
    for (uint16_t i = 0; may_be_huge && i < REGION_PAGES; i++) {
        if (!takes_memory(map[i]) || !live_page_is_picked(first + i, pages->stride_log2))
            continue;
        struct page page = {glimpse_ref(region->opener), region->touched_ns, i, .is_checked = true};
        g_array_append_val(region->pages, page);
    }
}

/* Reads the regions that are due, while `n_reads` lasts. Gives false if the process has gone. */
static bool check_estate(const struct pages *pages, struct estate *estate, uint64_t now_ns,
                         size_t *n_reads)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, estate->items);
    void *key;
    uint64_t map[REGION_PAGES];
    for (struct region *region;
         *n_reads && g_hash_table_iter_next(&each, &key, (void **)&region);) {
        if (region->due_ns > now_ns)
            continue;
        uint64_t first = GPOINTER_TO_SIZE(key) << LIVE_REGION_PAGES_LOG2;
        --*n_reads;
        /* A fault on an address that no process can have reads as nothing too. */
        if (pread(estate->fd, map, sizeof map, (off_t)(first * sizeof *map)) != sizeof map) {
            if (pread(estate->fd, map, sizeof *map, 0) <= 0)
                return false;
            memset(map, 0, sizeof map);
        }
        check(pages, region, first, map);
        /* What has stayed for long is likely to stay. */
        bool is_in_doubt = false;
        for (guint i = 0; i < region->pages->len; i++)
            is_in_doubt |= page_at(region, i)->is_missing;
        uint64_t age_ns = clock_since(region->touched_ns, clock_now_ns());
        region->due_ns = is_in_doubt ? 0 : clock_now_ns() + age_ns / 2;
        if (!region->pages->len && age_ns > NS_PER_S)
            g_hash_table_iter_remove(&each);
    }
    return true;
}

static size_t count_pages(const struct pages *pages, const struct estate *estate)
{
    size_t count = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, estate->items);
    for (const struct region *region; g_hash_table_iter_next(&each, NULL, (void **)&region);)
        count += MIN(region->pages->len, (guint)REGION_PAGES >> pages->stride_log2);
    return count;
}

void pages_look(struct pages *pages, uint64_t now_ns)
{
    const GPtrArray *all = estates_all(pages->estates);
    size_t n_reads = MOST_READS_AT_ONCE;
    size_t n_pages = 0;
    for (guint i = 0; i < all->len; i++) {
        struct estate *estate = all->pdata[i];
        if (estate->fd >= 0 && (estate->gone_ns || !check_estate(pages, estate, now_ns, &n_reads)))
            fd_close(&estate->fd);
        n_pages += count_pages(pages, estate);
    }
    /* A short burst is let pass. */
    double span_s = MAX(clock_seconds(now_ns - pages->looked_ns), 0.25);
    uint32_t n_doublings = n_pages > MOST_PAGES;
    while ((double)(pages->n_faults >> n_doublings) > MOST_FAULTS_PER_S * span_s)
        n_doublings++;
    if (n_doublings || now_ns - pages->looked_ns > NS_PER_S / 4) {
        pages->looked_ns = now_ns;
        pages->n_faults = 0;
    }
    set_stride(pages, pages->stride_log2 + n_doublings);
}

static void put_estate(const struct pages *pages, struct estate *estate, bool is_alive)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, estate->items);
    void *key;
    for (struct region *region; g_hash_table_iter_next(&each, &key, (void **)&region);) {
        uint64_t first = GPOINTER_TO_SIZE(key) << LIVE_REGION_PAGES_LOG2;
        for (guint i = 0; i < region->pages->len; i++) {
            const struct page *page = page_at(region, i);
            if (!page->is_shared_zero && !(page->is_missing && is_alive) &&
                live_page_is_picked(first + page->index, pages->stride_log2))
                desk_put(pages->desk,
                         &(struct entry){page->glimpse, .time_ns = page->time_ns,
                                         .weight = (uint64_t)getpagesize() << pages->stride_log2});
        }
        g_hash_table_iter_remove(&each);
    }
}

void pages_close(struct pages *pages)
{
    const GPtrArray *all = estates_all(pages->estates);
    for (guint i = 0; i < all->len; i++) {
        struct estate *estate = all->pdata[i];
        put_estate(pages, estate,
                   estate->fd >= 0 && !estate->gone_ns &&
                       check_estate(pages, estate, UINT64_MAX, &(size_t){SIZE_MAX}));
    }
}
