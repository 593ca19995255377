#include "worker/runtimes/python_weave.h"

#include <string.h>

static bool is_in_evaluator(const struct python_loom *loom, const struct site *site)
{
    return site->module == loom->module &&
           site->offset - loom->build->evaluator_offset < loom->build->evaluator_bytes;
}

bool python_loom_is_running(const struct python_loom *loom, const struct woven_stack *stack)
{
    for (size_t i = 0; i < stack->n_frames; i++)
        if (is_in_evaluator(loom, stack->frames[i]))
            return true;
    return false;
}

static bool is_whole(const struct woven_stack *stack)
{
    return stack->walk <= PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS;
}

static uint64_t frame_bytes(const struct woven_stack *stack, size_t i)
{
    return i + 1 < stack->n_frames ? stack->sps[i + 1] - stack->sps[i] : 0;
}

/* The compiler moves the evaluator's rare paths outside its symbol. They have its frame, though. */
static size_t find_evaluators(struct python_loom *loom, const struct woven_stack *stack,
                              bool goes_by_size, uint32_t *found)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->n_frames && count <= LIVE_PYTHON_MAX_FRAMES; i++) {
        uint64_t size = frame_bytes(stack, i);
        bool is_evaluator = is_in_evaluator(loom, stack->frames[i]);
        if (is_evaluator && i && size)
            loom->evaluator_frame_bytes = size;
        if (is_evaluator || (goes_by_size && stack->frames[i]->module == loom->module && size &&
                             size == loom->evaluator_frame_bytes))
            found[count++] = (uint32_t)i;
    }
    return count;
}

/* Before 3.11 each frame has a call of its own. The innermost call may not have linked its frame
 * yet, so they are paired from the outside wherever that is in sight. */
static void pair_in_order(struct python_loom *loom, const struct woven_stack *stack,
                          size_t n_frames, bool are_cut, uint32_t *hosts)
{
    uint32_t calls[LIVE_PYTHON_MAX_FRAMES + 1];
    size_t n_calls = find_evaluators(loom, stack, false, calls);
    if (n_calls < n_frames)
        n_calls = find_evaluators(loom, stack, true, calls);
    size_t n_spare = is_whole(stack) && !are_cut && n_calls > n_frames ? n_calls - n_frames : 0;
    for (size_t i = 0; i < n_frames; i++)
        hosts[i] = i + n_spare < n_calls        ? calls[i + n_spare]
                   : is_whole(stack) && n_calls ? calls[n_calls - 1]
                                                : (uint32_t)stack->n_frames;
}

static void pair_by_anchor(const struct python_loom *loom, const struct woven_stack *stack,
                           const struct python_frame *frames, size_t n_frames, uint32_t *hosts)
{
    size_t host = 0;
    for (size_t first = 0, last = 0; last < n_frames; last++) {
        uint64_t anchor = frames[last].anchor;
        if (!anchor && last + 1 < n_frames)
            continue;
        size_t next = host;
        while (anchor && next + 1 < stack->n_frames && stack->sps[next + 1] <= anchor)
            next++;
        if (!anchor || next + 1 >= stack->n_frames || stack->frames[next]->module != loom->module) {
            /* The anchor is missing, or on another stack. */
            next = host + (first > 0);
            while (next < stack->n_frames && !is_in_evaluator(loom, stack->frames[next]))
                next++;
            next = next >= stack->n_frames && is_whole(stack) ? host : MIN(next, stack->n_frames);
        }
        for (host = next; first <= last; first++)
            hosts[first] = (uint32_t)host;
    }
}

static bool is_plumbing(const struct python_loom *loom, const struct site *site)
{
    /* The second is a trampoline of `python -X perf`, which would repeat the frame. */
    return site->module == loom->module ||
           (site->module->language && site->name &&
            g_str_has_prefix(site->name->lines[0].function, "py::"));
}

void python_weave(struct python_loom *loom, const struct python_frame *frames, size_t n_frames,
                  bool are_cut, struct woven_stack *stack)
{
    if (!n_frames || stack->n_frames + n_frames > stack->max_frames)
        return;
    uint32_t hosts[LIVE_PYTHON_MAX_FRAMES]; /* the native frame of each, in rising order */
    if (loom->build->program.layout.minor < 11)
        pair_in_order(loom, stack, n_frames, are_cut, hosts);
    else
        pair_by_anchor(loom, stack, frames, n_frames, hosts);

    /* The native frames are moved out of the way, so that the result never catches up with them. */
    size_t n_native = stack->n_frames;
    struct site **native =
        memmove(stack->frames + n_frames, stack->frames, n_native * sizeof(struct site *));
    size_t n_woven = 0;
    size_t next = 0;
    bool is_too_deep = are_cut && n_frames == LIVE_PYTHON_MAX_FRAMES;
    for (size_t i = 0; i <= n_native && !(is_too_deep && next == n_frames); i++) {
        struct site *site = i < n_native ? native[i] : NULL;
        bool is_host = next < n_frames && hosts[next] == i;
        for (; next < n_frames && hosts[next] == i; next++)
            if (frames[next].site)
                stack->frames[n_woven++] = frames[next].site;
        bool is_between = next && next < n_frames;
        if (site && !((is_host || is_between || site->module->language) && is_plumbing(loom, site)))
            stack->frames[n_woven++] = site;
    }
    stack->n_frames = n_woven;
    if (is_too_deep)
        stack->walk = PCD__WALK__WALK_CUT_COPY_ENDED;
}
