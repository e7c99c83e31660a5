/* The sink that writes tasks to a worker's input, reads its answers, and starts it again. */
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "scheduler/buffer.h"
#include "scheduler/child.h"
#include "scheduler/json.h"
#include "scheduler/sink.h"
#include "scheduler/unanswered.h"

enum {
    LOOK_MS = 20,  /* How often it looks at what the worker has read, and at the timeouts. */
    EXIT_MS = 500, /* How long a worker has to exit, once it is useless or has been asked to. */
    FIRST_PAUSE_MS = 50,
    MAX_PAUSE_MS = 5 * MS_PER_S,
    LONG_LIFE_MS = 10 * MS_PER_S,
    ANSWER_BYTES = BYTES_PER_MB, /* An answer may be this long, beside a copy of a task's line. */
    QUOTED_BYTES = 200,
    REPORTS_PER_S = 10,
};

static struct window *window;
static const struct options *options;
static struct child child;
static int64_t started_ms, restart_ms, pause_ms;
static int64_t kill_ms; /* When to end a worker that has closed a pipe, or 0. */

static struct batch batch; /* The tasks whose lines have not begun. */
static struct line line;
static char text[MAX_BATCH];
static size_t text_size, text_sent;
static uint64_t bytes_written, bytes_read;

static struct buffer heard; /* The start of the next answer. */
static bool is_too_long;    /* Whether the rest of that line is skipped. */
static size_t longest_task;

static void report_stray(const char *stray, size_t size) {
    static int64_t second, reports;
    if (second != steady_ms() / MS_PER_S)
        reports = 0;
    second = steady_ms() / MS_PER_S;
    if (++reports > REPORTS_PER_S)
        return;
    flockfile(stderr);
    fprintf(stderr, "%s: the worker wrote a line that is no answer: \"",
            program_invocation_short_name);
    json_print(stderr, stray, size < QUOTED_BYTES ? size : QUOTED_BYTES);
    fprintf(stderr, "\"%s\n", reports == REPORTS_PER_S ? "; more may go unreported" : "");
    funlockfile(stderr);
}

static void hear_line(const char *start, size_t size, struct chain *finished) {
    struct answer answer;
    if (is_too_long)
        is_too_long = false;
    else if (!answer_parse(start, size, &answer))
        report_stray(start, size);
    else if (unanswered_settle(&answer, finished))
        pause_ms = 0;
}

static void give_up_on_child(void) {
    if (!kill_ms)
        kill_ms = steady_ms() + EXIT_MS;
}

/* Reads once, and returns whether there was anything. */
static bool hear(struct chain *finished) {
    char *from = buffer_reserve(&heard, MAX_BATCH);
    const ssize_t size = read(child.output, from, MAX_BATCH);
    if (size == 0) {
        child_close(&child.output);
        give_up_on_child();
    }
    if (size <= 0)
        return false;
    char *start = heard.bytes, *const end = from + size;
    for (char *newline; (newline = memchr(from, '\n', (size_t)(end - from))); start = from) {
        hear_line(start, (size_t)(newline - start), finished);
        from = newline + 1;
    }
    heard.size = (size_t)(end - start);
    if (start != heard.bytes)
        memmove(heard.bytes, start, heard.size);
    if (!is_too_long && heard.size > ANSWER_BYTES + MAX_ESCAPE * longest_task) {
        report_stray(heard.bytes, heard.size);
        is_too_long = true;
    }
    if (is_too_long || (!heard.size && heard.capacity > ANSWER_BYTES))
        buffer_free(&heard);
    return true;
}

/* All that a worker wrote before it exited counts, even a last line with no end. The bound is for a
 * process that it left behind, which could write for ever. */
static void hear_last_words(struct chain *finished) {
    for (int i = 0; i < ANSWER_BYTES / MAX_BATCH + 1 && hear(finished); i++)
        continue;
    if (heard.size)
        hear_line(heard.bytes, heard.size, finished);
    buffer_free(&heard);
    is_too_long = false;
}

static void look_at_input(void) {
    int unread;
    if (bytes_read == bytes_written || ioctl(child.input, FIONREAD, &unread) != 0)
        return;
    bytes_read = bytes_written - (uint64_t)unread;
    unanswered_read(bytes_read);
}

static void fill_text(void) {
    text_size = text_sent = 0;
    while (line.task || batch.tasks.first) {
        if (!line.task) {
            struct task *task = chain_pop(&batch.tasks);
            char receipt[MAX_RECEIPT];
            unanswered_add(task, bytes_written + text_size, receipt);
            line_begin(&line, task, batch.fired_ms, receipt);
            if (task->id_size + task->payload_size > longest_task)
                longest_task = task->id_size + task->payload_size;
        }
        text_size += line_fill(&line, text + text_size, sizeof text - text_size);
        if (line.task)
            return;
        unanswered_end_line(bytes_written + text_size);
    }
}

static bool is_writing(void) {
    return text_sent < text_size || line.task || batch.tasks.first;
}

static void speak(bool is_stopping, struct wait *wait) {
    if (!is_writing() && !is_stopping)
        batch = unanswered_take(window, sizeof text / 2);
    if (text_sent == text_size)
        fill_text();
    if (text_sent == text_size)
        return;
    const ssize_t written = write(child.input, text + text_sent, text_size - text_sent);
    if (written < 0 && errno != EAGAIN) {
        give_up_on_child();
        return;
    }
    if (written > 0) {
        text_sent += (size_t)written;
        bytes_written += (uint64_t)written;
    }
    if (is_writing() || batch.has_more)
        wait->output = (struct pollfd){.fd = child.input, .events = POLLOUT};
}

static void plan_restart(void) {
    if (steady_ms() - started_ms > LONG_LIFE_MS)
        pause_ms = 0;
    restart_ms = steady_ms() + pause_ms;
    pause_ms = smaller(larger(2 * pause_ms, FIRST_PAUSE_MS), MAX_PAUSE_MS);
}

/* A signal that stops the scheduler may have reached the worker too, which is no task's fault. */
static void bury(const char *cause, bool is_stopping, struct chain *finished) {
    hear_last_words(finished);
    look_at_input();
    if (is_stopping)
        unanswered_read(0);
    else
        warnx("%s; starting it again", cause);
    unanswered_return(&batch.tasks);
    unanswered_after_death(cause, steady_ms() - started_ms, finished);
    child_close(&child.input);
    child_close(&child.output);
    line.task = NULL;
    text_size = text_sent = 0;
    bytes_written = bytes_read = 0;
    kill_ms = 0;
    plan_restart();
}

static bool start(void) {
    started_ms = steady_ms();
    return child_start(&child, options->command);
}

static bool step(bool is_stopping, struct wait *wait) {
    struct chain finished = {0};
    char cause[MAX_CAUSE];
    if (child_reap(&child, cause))
        bury(cause, is_stopping, &finished);
    if (!child.pid && !is_stopping && steady_ms() >= restart_ms && !start())
        plan_restart();
    if (child.pid) {
        const uint64_t was_read = bytes_read;
        hear(&finished);
        look_at_input();
        if (options->timeout_ms)
            unanswered_time_out(options->timeout_ms, &finished);
        if (!kill_ms)
            speak(is_stopping, wait);
        else if (steady_ms() >= kill_ms)
            child_signal(&child, SIGKILL);
        sink_state.progress += bytes_read != was_read;
        wait->input = (struct pollfd){.fd = child.output, .events = POLLIN};
    }
    sink_state.progress += finished.count;
    sink_state.is_blocked = !child.pid || (unanswered_count() && !unanswered_is_at_work());
    window_finish(window, &finished);
    if (!child.pid || kill_ms || unanswered_count())
        wait_at_most(wait, LOOK_MS);
    return unanswered_count() > 0;
}

static bool open_worker(struct window *source, const struct options *settings) {
    window = source;
    options = settings;
    return start();
}

/* The end of its input asks it to exit. Then come SIGTERM and SIGKILL. */
static void close_worker(void) {
    static const int signals[] = {0, SIGTERM, SIGKILL};
    struct chain finished = {0};
    char cause[MAX_CAUSE];
    child_close(&child.input);
    for (size_t i = 0; i < sizeof signals / sizeof *signals && child.pid; i++) {
        child_signal(&child, signals[i]);
        const int64_t end_ms = steady_ms() + EXIT_MS;
        while (!child_reap(&child, cause) && steady_ms() < end_ms)
            if (!hear(&finished))
                sleep_ms(1);
    }
    hear_last_words(&finished);
    window_finish(window, &finished);
    if (unanswered_count())
        warnx("%zu tasks are unanswered, and will be delivered again", unanswered_count());
}

const struct sink worker_sink = {
    .open = open_worker, .step = step, .close = close_worker, .stop_ms = 5 * MS_PER_S};
