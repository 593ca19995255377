#include "namer/reading.h"

#include "base/clock.h"
#include "namer/reply.h"
#include "namer/venture.h"
#include "profile/name_detail.h"
#include "symbols/debug_link.h"
#include "symbols/symbolizer.h"

enum {
    MAX_TEXT_BYTES = 4 << 10,
    MAX_NAME_BYTES = 64 << 10,
    SEND_AT_BYTES = 256 << 10,
    SEND_WITHIN_MS = 500, /* lest slow work be taken for a hang */
};

struct attempt {
    const struct reading *reading;
    bool reads_dwarf;
};

/* The names that are yet to be sent. */
struct parcel {
    GPtrArray *names;
    size_t n_bytes;
    uint64_t due_ns;
};

struct split_search {
    const struct shelf *shelf;
    char *missing; /* the first that was not found */
};

static const char *path_of(const struct reading *reading)
{
    return (reading->debug ? reading->debug : reading->program)->path;
}

/* ---- In the child ---- */

/* The name is the debug file's word, so it only picks among the files of the shelf. */
static int open_split(void *context, const char *name, G_GNUC_UNUSED const char *folder,
                      unsigned attempt)
{
    struct split_search *search = context;
    int fd = shelf_file_open(shelf_with_name(search->shelf, basename(name), attempt));
    if (fd < 0 && !search->missing)
        search->missing = g_strndup(basename(name), MAX_TEXT_BYTES);
    return fd;
}

/* Gives 0 if it is unknown. */
static uint64_t address_of(const struct symbolizer *symbolizer, const struct order_place *place)
{
    uint64_t address = place->address;
    if (!address && symbolizer_has_code_at(symbolizer, place->offset))
        symbolizer_address_of(symbolizer, place->offset, &address);
    return address;
}

static char *function_at(struct symbolizer *symbolizer, uint64_t address)
{
    g_autoptr(GArray) frames = symbolizer_find(symbolizer, address);
    return frames->len ? MOVE(g_array_index(frames, struct source_frame, frames->len - 1).function)
                       : NULL;
}

/* A tool that moves code, such as BOLT or patchelf, may leave the build ID as it was. The profile
 * knows where its nameless functions start, and most of them must start there in this file too. */
static bool has_same_layout(struct symbolizer *symbolizer, const struct order_file *wanted)
{
    enum {
        MAX_VOTES = 64
    };
    int n_votes = 0;
    int n_against = 0;
    uint64_t last_start = 0;
    for (size_t i = 0; i < wanted->n_places && n_votes < MAX_VOTES; i++) {
        const struct order_place *place = &wanted->places[i];
        uint64_t address = address_of(symbolizer, place);
        if (!address || !place->function_offset || place->function_offset == last_start)
            continue;
        last_start = place->function_offset;
        uint64_t start = address - (place->offset - place->function_offset);
        g_autofree char *here = function_at(symbolizer, address);
        if (!here || g_str_has_suffix(here, "@plt")) /* all stubs share one unwind entry */
            continue;
        g_autofree char *first = function_at(symbolizer, start);
        g_autofree char *before = function_at(symbolizer, start - 1);
        n_votes++;
        n_against += g_strcmp0(here, first) != 0 || g_strcmp0(here, before) == 0;
    }
    /* One may be innocent: some assembly, such as clone's, begins a new entry half-way through. */
    return n_against <= (n_votes > 1) || 2 * n_against < n_votes;
}

static char *text_for_the_wire(const char *text)
{
    char *valid = g_utf8_make_valid(text ? text : "", -1);
    if (strlen(valid) > MAX_TEXT_BYTES) {
        static const char ellipsis[] = "…";
        memcpy(g_utf8_find_prev_char(valid, valid + MAX_TEXT_BYTES - sizeof ellipsis), ellipsis,
               sizeof ellipsis);
    }
    return valid;
}

static void parcel_add(struct parcel *parcel, const struct order_place *place, const GArray *frames)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    Pcd__FoundLine lines[NAME_MAX_FRAMES];
    Pcd__FoundLine *pointers[NAME_MAX_FRAMES];
    Pcd__FoundName name = PCD__FOUND_NAME__INIT;
    name.offset = place->offset;
    name.address = place->address;
    /* From the outside in: what is left without the innermost calls is still true. */
    for (size_t n_bytes = 0;
         name.n_lines < MIN(frames->len, NAME_MAX_FRAMES) && n_bytes < MAX_NAME_BYTES;) {
        size_t depth = ++name.n_lines;
        const struct source_frame *frame =
            &g_array_index(frames, struct source_frame, frames->len - depth);
        Pcd__FoundLine *line = &lines[depth - 1];
        *line = (Pcd__FoundLine)PCD__FOUND_LINE__INIT;
        g_ptr_array_add(texts, line->function = text_for_the_wire(frame->function));
        g_ptr_array_add(texts, line->file = text_for_the_wire(frame->file));
        line->line = frame->line;
        line->start_line = frame->start_line;
        n_bytes += pcd__found_line__get_packed_size(line);
        name.lines = pointers + NAME_MAX_FRAMES - depth;
        *name.lines = line;
    }
    parcel->n_bytes += pcd__found_name__get_packed_size(&name) + FRAME_HEADER_BYTES;
    g_ptr_array_add(parcel->names, message_copy(&name.base));
}

static void parcel_send(struct parcel *parcel, const char *build_id)
{
    Pcd__FoundNames names = PCD__FOUND_NAMES__INIT;
    names.build_id = (char *)build_id;
    names.names = (Pcd__FoundName **)parcel->names->pdata;
    names.n_names = parcel->names->len;
    reply_frame(
        &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_FOUND_NAMES, found_names, &names));
    g_ptr_array_set_size(parcel->names, 0);
    parcel->n_bytes = 0;
    parcel->due_ns = clock_now_ns() + SEND_WITHIN_MS * NS_PER_MS;
}

static void send_names(struct symbolizer *symbolizer, const struct order_file *wanted)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(message_free);
    struct parcel parcel = {.names = names};
    for (size_t i = 0; i < wanted->n_places; i++) {
        const struct order_place *place = &wanted->places[i];
        uint64_t address = address_of(symbolizer, place);
        g_autoptr(GArray) frames = address ? symbolizer_find(symbolizer, address) : NULL;
        if (frames && frames->len &&
            name_detail(frames->len, g_array_index(frames, struct source_frame, 0).line) >
                place->detail)
            parcel_add(&parcel, place, frames);
        if (parcel.n_bytes > SEND_AT_BYTES || clock_now_ns() > parcel.due_ns)
            parcel_send(&parcel, wanted->build_id);
    }
    parcel_send(&parcel, wanted->build_id);
}

static void read_names(const void *context)
{
    const struct attempt *attempt = context;
    const struct reading *reading = attempt->reading;
    OWNED_FD fd = shelf_file_open(reading->program);
    OWNED_FD debug_fd = shelf_file_open(reading->debug);
    OWNED_FD alt_fd = shelf_file_open(reading->alt);
    struct split_search search = {.shelf = reading->shelf};
    /* The other half is for symbol tables, and for what libdw makes of the DWARF. */
    struct symbolizer_files files = {
        fd,         debug_fd, alt_fd,
        open_split, &search,  attempt->reads_dwarf ? venture_memory_bytes() / 2 : 0,
        NULL,
    };
    /* Checked again, on what is now open: a build may have replaced the file since. */
    struct debug_link link = {.build_id = (char *)reading->wanted->build_id};
    struct error why;
    OWNED(symbolizer) symbolizer = debug_link_check(&link, fd >= 0 ? fd : debug_fd, &why)
                                       ? symbolizer_new(&files, &why)
                                       : NULL;
    if (!symbolizer || !has_same_layout(symbolizer, reading->wanted)) {
        reply_warning("bad_debug_file", "", "%s was refused for %s: %s", path_of(reading),
                      reading->wanted->path,
                      symbolizer ? "its code is laid out differently" : why.cause);
        return;
    }
    send_names(symbolizer, reading->wanted);
    if (symbolizer_problem(symbolizer))
        reply_warning("bad_debug_file", "", "%s may not give all the names of %s: %.*s",
                      path_of(reading), reading->wanted->path, MAX_TEXT_BYTES,
                      symbolizer_problem(symbolizer));
    if (search.missing)
        reply_warning("no_debug_file", "put the .dwo files of that build under a --symbol-dir",
                      "inlined calls are missing from %s, since %s was not found",
                      reading->wanted->path, search.missing);
    g_free(search.missing);
}

/* ---- In the parent ---- */

/* A child that a file has taken over can speak only of that file. */
static bool relay(const GByteArray *answer, const char *build_id)
{
    OWNED(frame_reader) reader = frame_reader_new(NULL);
    frame_reader_feed(reader, answer->data, answer->len);
    bool is_clean = true;
    struct frame bytes;
    struct error malformed;
    while (frame_reader_next(reader, &bytes, &malformed) == FRAME_READY) {
        OWNED_MESSAGE(Pcd__Frame) frame =
            message_unpack(&pcd__frame__descriptor, bytes.bytes, bytes.size, &malformed);
        bool has_names = frame && frame->body_case == PCD__FRAME__BODY_FOUND_NAMES &&
                         g_str_equal(frame->found_names->build_id, build_id);
        is_clean &= has_names;
        if (has_names ? frame->found_names->n_names
                      : frame && frame->body_case == PCD__FRAME__BODY_WARNING)
            reply_frame(frame);
    }
    return is_clean;
}

bool reading_run(const struct reading *reading)
{
    struct attempt attempt = {reading, .reads_dwarf = true};
    struct venture venture = {read_names, &attempt, VENTURE_PATIENCE_S, false};
    g_autoptr(GByteArray) answer = g_byte_array_new();
    struct error why;
    if (venture_run(&venture, answer, &why))
        return relay(answer, reading->wanted->build_id);

    /* It is nearly always the DWARF that is at fault, and the symbols are worth having. */
    attempt.reads_dwarf = false;
    struct error again;
    bool has_symbols = venture_run(&venture, g_byte_array_set_size(answer, 0), &again);
    if (has_symbols)
        relay(answer, reading->wanted->build_id);
    reply_warning("bad_debug_file", "", "%s gives no %s for %s: %s", path_of(reading),
                  has_symbols ? "lines" : "names", reading->wanted->path, why.cause);
    return false;
}
