/* view_table.c: the tables of threads, processes and containers. */
#include "analysis/task_table.h"
#include "export/summary.h"
#include "export/view.h"

#define THREADS (1U << VIEW_THREADS)
#define PROCESSES (1U << VIEW_PROCESSES)
#define CONTAINERS (1U << VIEW_CONTAINERS)

/* Gives a text for g_free, or NULL if it is unknown. */
typedef char *cell_fn(const struct analysis *analysis, const struct task_row *row);

static char *text_or_null(const char *text)
{
    return text && *text ? g_strdup(text) : NULL;
}

static char *id_or_null(uint32_t id)
{
    return id ? g_strdup_printf("%u", id) : NULL;
}

static char *share(const struct analysis *analysis, const struct task_row *row)
{
    return g_strdup_printf("%.1f%%", 100 * row->total / analysis->total);
}

static char *weight(const struct analysis *analysis, const struct task_row *row)
{
    return g_strdup(summary_weight(analysis, row->total).text);
}

static char *host(const struct analysis *analysis, const struct task_row *row)
{
    return profile_has_several_hosts(analysis->profile)
               ? text_or_null(row->process->stint->target->host)
               : NULL;
}

static char *container(const struct analysis *analysis, const struct task_row *row)
{
    const char *name = row->process->stint->target->container.name;
    return text_or_null(name || analysis->view != VIEW_CONTAINERS ? name : "[host]");
}

static char *image(G_GNUC_UNUSED const struct analysis *analysis, const struct task_row *row)
{
    return text_or_null(row->process->stint->target->container.image);
}

static char *pid(G_GNUC_UNUSED const struct analysis *analysis, const struct task_row *row)
{
    return id_or_null(row->process->pid);
}

static char *container_pid(G_GNUC_UNUSED const struct analysis *analysis,
                           const struct task_row *row)
{
    return id_or_null(profile_container_pid(row->process));
}

static char *process(G_GNUC_UNUSED const struct analysis *analysis, const struct task_row *row)
{
    return text_or_null(row->process->name);
}

static char *tid(G_GNUC_UNUSED const struct analysis *analysis, const struct task_row *row)
{
    return id_or_null(row->thread->tid);
}

static char *thread(G_GNUC_UNUSED const struct analysis *analysis, const struct task_row *row)
{
    return text_or_null(row->thread->name);
}

static char *hottest(const struct analysis *analysis, const struct task_row *row)
{
    const struct function *function = task_row_hottest(row, analysis->profile, analysis->functions);
    return function ? summary_function_name(function) : NULL;
}

static const struct column {
    const char *heading; /* NULL for the unit */
    char alignment;
    unsigned views;
    cell_fn *cell;
} columns[] = {
    {" share", 'r', THREADS | PROCESSES | CONTAINERS, share},
    {NULL, 'r', THREADS | PROCESSES | CONTAINERS, weight},
    {"host", 'l', THREADS | PROCESSES | CONTAINERS, host},
    {"container", 'l', THREADS | PROCESSES | CONTAINERS, container},
    {"image", 'l', CONTAINERS, image},
    {"pid", 'r', THREADS | PROCESSES, pid},
    {"container pid", 'r', PROCESSES, container_pid},
    {"process", 'l', THREADS | PROCESSES, process},
    {"tid", 'r', THREADS, tid},
    {"thread", 'l', THREADS, thread},
    {"hottest function", 'l', THREADS | PROCESSES | CONTAINERS, hottest},
};

/* A column of which nothing is known is left out. */
static void add_column(struct view_table *table, const struct column *column,
                       const struct analysis *analysis, const struct task_table *tasks)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cells,
                    g_strdup(column->heading ? column->heading : summary_weight_heading(analysis)));
    bool is_known = false;
    for (guint i = 0; i < tasks->rows->len; i++) {
        char *cell = column->cell(analysis, task_table_row(tasks, i));
        is_known |= cell != NULL;
        g_ptr_array_add(cells, cell ? cell : g_strdup("-"));
    }
    if (!is_known)
        return;
    for (guint i = 0; i < cells->len; i++)
        ((char **)table->rows->pdata[i])[table->alignments->len] = MOVE(cells->pdata[i]);
    g_string_append_c(table->alignments, column->alignment);
}

struct view_table *view_table_new(const struct analysis *analysis)
{
    enum task_level level = analysis->view == VIEW_THREADS     ? TASK_THREAD
                            : analysis->view == VIEW_PROCESSES ? TASK_PROCESS
                                                               : TASK_CONTAINER;
    OWNED(task_table) tasks = task_table_new(analysis->profile, analysis->weights, level);
    struct view_table *table = g_new0(struct view_table, 1);
    table->alignments = g_string_new(NULL);
    table->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (guint i = 0; i <= tasks->rows->len; i++)
        g_ptr_array_add(table->rows, g_new0(char *, COUNT_OF(columns) + 1));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (columns[i].views & 1U << analysis->view)
            add_column(table, &columns[i], analysis, tasks);
    return table;
}

void view_table_free(struct view_table *table)
{
    if (!table)
        return;
    g_string_free(table->alignments, true);
    g_ptr_array_unref(table->rows);
    g_free(table);
}
