#include "ui/curses/busy.h"

#include "ui/curses/terminal.h"

#include <locale.h>
#include <pthread.h>
#include <signal.h>

enum { TICKS_A_SECOND = 5, NANOSECONDS = 1000000000, LONGEST_TEXT = 256 };

struct busy {
    struct canvas *canvas;
    locale_t locale;
    pthread_t thread;
    pthread_mutex_t lock; // guards the rest, and the terminal while there is work
    pthread_cond_t changed;
    bool working, ending;
    size_t ticks;        // of this work so far
    struct timespec due; // the next one
    char task[LONGEST_TEXT], progress[LONGEST_TEXT];
};

static void set_next_tick(struct busy *busy) {
    clock_gettime(CLOCK_MONOTONIC, &busy->due);
    long nanoseconds = busy->due.tv_nsec + NANOSECONDS / TICKS_A_SECOND;
    busy->due = (struct timespec){busy->due.tv_sec + nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS};
}

static bool is_due(const struct busy *busy) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec > busy->due.tv_sec || (now.tv_sec == busy->due.tv_sec && now.tv_nsec >= busy->due.tv_nsec);
}

static void draw(const struct busy *busy) {
    static const char advice[] = " Ctrl-C cancels ";
    terminal_catch_up();
    struct area screen = canvas_whole(), line = area_cut_bottom(&screen, 1);
    canvas_text(busy->canvas, area_cut_right(&line, strlen(advice)), STYLE_HEADING, TONE_CURSOR, advice);
    SCOPED(row) row = {0};
    row_add(&row, STYLE_HEADING, " %c ", "|/-\\"[busy->ticks % 4]);
    if (*busy->progress)
        row_add(&row, STYLE_PLAIN, "%s", busy->progress);
    else
        row_add(&row, STYLE_PLAIN, "%s, %zu s", *busy->task ? busy->task : "working", busy->ticks / TICKS_A_SECOND);
    canvas_row(busy->canvas, line, &row, (struct look){TONE_CURSOR});
    canvas_show((struct area){0});
}

static void *tick(void *context) {
    struct busy *busy = context;
    uselocale(busy->locale);
    pthread_mutex_lock(&busy->lock);
    while (!busy->ending) {
        if (!busy->working) {
            pthread_cond_wait(&busy->changed, &busy->lock);
        } else if (!is_due(busy)) {
            struct timespec due = busy->due;
            pthread_cond_clockwait(&busy->changed, &busy->lock, CLOCK_MONOTONIC, &due);
        } else {
            busy->ticks++;
            draw(busy);
            set_next_tick(busy);
        }
    }
    pthread_mutex_unlock(&busy->lock);
    return NULL;
}

gdbg_status *busy_new(struct canvas *canvas, struct busy **out) {
    AUTO_FREE struct busy *busy = NULL;
    TRY(NEW(busy, 1));
    *busy = (struct busy){canvas, uselocale((locale_t)0), .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    int error = pthread_create(&busy->thread, NULL, tick, busy);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (error) return status_errno(error, "a thread could not be started");
    *out = STEAL(busy);
    return NULL;
}

void busy_free(struct busy *busy) {
    if (!busy) return;
    pthread_mutex_lock(&busy->lock);
    busy->ending = true;
    pthread_cond_signal(&busy->changed);
    pthread_mutex_unlock(&busy->lock);
    pthread_join(busy->thread, NULL);
    free(busy);
}

void busy_begin(struct busy *busy) {
    pthread_mutex_lock(&busy->lock);
    busy->working = true;
    busy->ticks = 0;
    *busy->task = *busy->progress = '\0';
    set_next_tick(busy);
    pthread_mutex_unlock(&busy->lock);
    pthread_cond_signal(&busy->changed);
}

static void set_text(struct busy *busy, char *field, const char *text) {
    pthread_mutex_lock(&busy->lock);
    snprintf(field, LONGEST_TEXT, "%s", text ? text : "");
    pthread_mutex_unlock(&busy->lock);
}

void busy_set_task(struct busy *busy, const char *task) { set_text(busy, busy->task, task); }

void busy_set_progress(struct busy *busy, const char *progress) { set_text(busy, busy->progress, progress); }

void busy_end(struct busy *busy) {
    pthread_mutex_lock(&busy->lock);
    busy->working = false;
    if (busy->ticks) terminal_forget_screen(); // Ctrl-C discards output that the terminal has not yet taken
    pthread_mutex_unlock(&busy->lock);
}
