#include "top/screen.h"

#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/text.h"
#include "top/xterm_entry.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <term.h>

#define KEYS_LINE "q quit  Enter callers  Left back  o order  p pause  s save  ? help"
#define CONTROL(letter) ((letter) - '@')

enum {
    ESCAPE_DELAY_MS = 100,
    LEAST_TABLE_ROWS = 5,
    MAX_WARNING_ROWS = 4,
};

static const struct binding {
    int codes[5];
    int key;
    const char *help;
} bindings[] = {
    {{KEY_UP, 'k'}, VIEW_UP, "Up, k             select the row above"},
    {{KEY_DOWN, 'j'}, VIEW_DOWN, "Down, j           select the row below"},
    {{KEY_PPAGE}, VIEW_PAGE_UP, "PgUp, PgDn        move by ten rows"},
    {{KEY_NPAGE}, VIEW_PAGE_DOWN, NULL},
    {{KEY_HOME, 'g'}, VIEW_FIRST, "Home, End         go to the first row, or the last"},
    {{KEY_END, 'G'}, VIEW_LAST, NULL},
    {{'\n', '\r', KEY_ENTER, KEY_RIGHT, 'l'},
     VIEW_INTO_CALLERS,
     "Enter, Right      show who calls the selected function"},
    {{KEY_LEFT, CONTROL('['), KEY_BACKSPACE, 0x7f, 'h'}, VIEW_BACK, "Left, Esc         go back"},
    {{'o'}, VIEW_NEXT_ORDER, "o                 order by self, total or name; * marks which"},
    {{'p', ' '}, SCREEN_KEY_PAUSE, "p, Space          pause the view, or go on"},
    {{'s'}, SCREEN_KEY_SAVE, "s                 save what is shown, as .pcprof and .html"},
    {{'?', KEY_F(1)}, SCREEN_KEY_HELP, NULL},
    {{'q'}, SCREEN_KEY_QUIT, "q, Ctrl-C         quit"},
};

static const int fatal_signals[] = {SIGABRT, SIGALRM, SIGBUS,  SIGFPE,  SIGILL, SIGQUIT,
                                    SIGSEGV, SIGTRAP, SIGUSR1, SIGUSR2, SIGXCPU};

struct screen {
    SCREEN *terminal;
    bool is_utf8;
    size_t first_row; /* that is in view */
    struct sigaction earlier[COUNT_OF(fatal_signals)];
};

/* All that a signal's handler needs, since it cannot call endwin. */
static struct termios first_modes;
static char farewell[256];

static void die_tidily(int number)
{
    G_GNUC_UNUSED ssize_t n_written = write(STDOUT_FILENO, farewell, strlen(farewell));
    tcsetattr(STDOUT_FILENO, TCSANOW, &first_modes);
    raise(number);
}

static void prepare_for_signals(struct screen *screen)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    *farewell = '\0';
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        const char *sequence = tigetstr(capabilities[i]);
        if (sequence && !strstr(sequence, "$<")) /* a delay, which only tputs understands */
            g_strlcat(farewell, sequence, sizeof farewell);
    }
    struct sigaction action = {.sa_handler = die_tidily, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &screen->earlier[i]);
}

bool screen_is_wanted(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb");
}

/* newterm would tell too, but it leaks when it fails. */
static bool has_terminfo(void)
{
    int problem;
    if (setupterm(NULL, STDOUT_FILENO, &problem) != OK)
        return false;
    del_curterm(cur_term);
    return true;
}

/* A server often lacks the entry of a newer terminal, and an image may have none at all. They all
 * speak xterm, whose entry is built in: ncurses 6.1 and later take one, in base 64, as TERMINFO. */
static SCREEN *open_as_xterm(void)
{
    g_autofree char *earlier = g_strdup(g_getenv("TERMINFO"));
    g_setenv("TERMINFO", XTERM_ENTRY, true);
    SCREEN *terminal = newterm("xterm", stdout, stdin);
    if (earlier)
        g_setenv("TERMINFO", earlier, true);
    else
        g_unsetenv("TERMINFO");
    return terminal;
}

struct screen *screen_open(struct error *err)
{
    setlocale(LC_CTYPE, "");
    tcgetattr(STDOUT_FILENO, &first_modes);
    SCREEN *terminal = has_terminfo() ? newterm(NULL, stdout, stdin) : open_as_xterm();
    if (!terminal) {
        error_set(err, ERROR_UNSUPPORTED, 0, "install ncurses-base, or set TERMINFO",
                  "this terminal has no terminfo entry, so top prints plain refreshes");
        return NULL;
    }
    struct screen *screen = g_new0(struct screen, 1);
    screen->terminal = terminal;
    screen->is_utf8 = g_str_equal(nl_langinfo(CODESET), "UTF-8");
    prepare_for_signals(screen);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    return screen;
}

void screen_free(struct screen *screen)
{
    if (!screen)
        return;
    endwin();
    delscreen(screen->terminal);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &screen->earlier[i], NULL);
    g_free(screen);
}

void screen_resize(G_GNUC_UNUSED struct screen *screen)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
}

enum screen_key screen_read_key(struct screen *screen)
{
    int code = getch();
    if (code == ERR)
        return SCREEN_KEY_NONE;
    if (code == CONTROL('L'))
        screen_resize(screen);
    for (size_t i = 0; code && i < COUNT_OF(bindings); i++)
        for (size_t k = 0; k < COUNT_OF(bindings[i].codes); k++)
            if (bindings[i].codes[k] == code)
                return bindings[i].key;
    return SCREEN_KEY_OTHER;
}

/* Cut at the edge, since curses would go on in the next row. */
static void put_line(const struct screen *screen, int row, attr_t look, const char *untrusted)
{
    if (row < 0 || row >= LINES)
        return;
    g_autofree char *printable = text_printable(untrusted);
    g_autofree char *text = screen->is_utf8 ? MOVE(printable) : g_str_to_ascii(printable, "C");
    const char *end = text;
    for (int width = 0; *end; end = g_utf8_next_char(end)) {
        gunichar c = g_utf8_get_char(end);
        width += g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
        if (width > COLS)
            break;
    }
    mvhline(row, 0, ' ' | look, COLS);
    attrset((int)look);
    mvaddnstr(row, 0, text, (int)(end - text));
    attrset(A_NORMAL);
}

/* In a small terminal the warnings give way first, and then the head, from its end. */
static void draw_view(struct screen *screen, const struct view_text *text, int height)
{
    int spare = MAX(height - 2 - LEAST_TABLE_ROWS, 0);
    int n_head = MIN((int)text->head->len - 1, MIN(spare, height / 3));
    int n_warnings = MIN((int)text->warnings->len, MIN(spare - n_head, MAX_WARNING_ROWS));
    int row = 0;
    for (; row < n_head; row++)
        put_line(screen, row, A_NORMAL, text->head->pdata[row]);
    put_line(screen, row++, A_BOLD, text->head->pdata[text->head->len - 1]);
    put_line(screen, row++, A_BOLD | A_UNDERLINE, text->table[0]);

    size_t room = (size_t)MAX(height - row - n_warnings, 1);
    size_t last_first = MIN(text->selected, text->n_rows - MIN(room, text->n_rows));
    size_t least_first = text->selected - MIN(room - 1, text->selected);
    screen->first_row = CLAMP(screen->first_row, least_first, last_first);
    for (size_t i = screen->first_row; i < MIN(text->n_rows, screen->first_row + room); i++)
        put_line(screen, row++, i == text->selected ? A_REVERSE : A_NORMAL, text->table[i + 1]);
    for (int i = 0; i < n_warnings; i++)
        put_line(screen, height - n_warnings + i, A_NORMAL, text->warnings->pdata[i]);
}

void screen_draw(struct screen *screen, struct view *view, const struct analysis *analysis,
                 const char *status)
{
    erase();
    g_auto(GStrv) notes = g_strsplit(status, "\n", -1);
    int n_notes = (int)g_strv_length(notes);
    if (analysis)
        draw_view(screen, view_compose(view, analysis, (size_t)COLS), LINES - 1 - n_notes);
    else
        put_line(screen, 0, A_NORMAL, "Waiting for the first samples");
    for (int i = 0; i < n_notes; i++)
        put_line(screen, LINES - 1 - n_notes + i, A_BOLD, notes[i]);
    put_line(screen, LINES - 1, A_DIM, KEYS_LINE);
    refresh();
}

void screen_draw_help(struct screen *screen)
{
    erase();
    int row = 0;
    put_line(screen, row++, A_NORMAL, "self is the share of recent samples in a function itself;");
    put_line(screen, row++, A_NORMAL, "total also counts what it calls.");
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (bindings[i].help)
            put_line(screen, ++row, A_NORMAL, bindings[i].help);
    put_line(screen, LINES - 1, A_DIM, "Any key goes back");
    refresh();
}
