/* The sink for standard output that is a pipe, a socket or a device. A line in a pipe or a socket
 * is delivered once it has been read.
 *
 * Instances that share a pipe take turns, by a lock on it. A write of up to PIPE_BUF bytes needs
 * only some room. For a longer line, an instance waits until the pipe is empty: then a line of up
 * to the pipe's size goes in one write, which neither blocks nor is torn by a kill. */
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scheduler/line.h"
#include "scheduler/sink.h"
#include "scheduler/support.h"

enum { TURN_POLL_MS = 1, READ_POLL_MS = 20 };

static struct window *window;
static unsigned long unread_request; /* For ioctl, or 0 if the kernel keeps nothing back. */
static size_t capacity = PIPE_BUF;   /* What one write can put in while it is empty. */
static struct batch batch;           /* The tasks whose lines are not yet all written. */
static struct line line;             /* Of the first of them. */
static struct chain unread;
static uint64_t bytes_written, bytes_read;
static bool awaits_turn;  /* Whether it waits for the lock. */
static bool awaits_empty; /* Whether the next line is long, and needs an empty pipe. */
static int64_t next_turn_ms;

/* A peer's bytes count too, which only makes ours seem to be read later. */
static uint64_t count_unread(void) {
    int count = 0;
    if (unread_request)
        ioctl(STDOUT_FILENO, unread_request, &count);
    return (uint64_t)count;
}

static bool lock(short type) {
    const struct flock whole = {.l_type = type};
    return !unread_request || fcntl(STDOUT_FILENO, F_SETLK, &whole) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

/* Hands back the tasks that have been read. Returns whether there is room to write. */
static bool look(void) {
    const uint64_t left = count_unread();
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    poll(&output, 1, 0);
    const bool is_closed = output.revents & (POLLERR | POLLHUP);
    /* A socket that is closed drops what was in it. A pipe keeps it. */
    if ((!is_closed || unread_request == FIONREAD) && bytes_written > bytes_read + left)
        bytes_read = bytes_written - left;
    struct chain delivered = {0};
    while (unread.first && unread.first->line_end <= bytes_read) {
        chain_push(&delivered, chain_pop(&unread));
        delivered.last->retry = NULL;
    }
    window_finish(window, &delivered);
    const bool has_room = is_closed ? sink_fail(EPIPE) : output.revents & POLLOUT;
    sink_state.progress = bytes_written + bytes_read;
    sink_state.is_blocked = !has_room || (awaits_empty && left > 0);
    return has_room;
}

/* Writes up to `room` bytes of the batch. */
static void write_some(size_t room) {
    static char text[MAX_BATCH];
    size_t size = 0;
    while (batch.tasks.first) {
        if (!line.task)
            line_begin(&line, batch.tasks.first, batch.fired_ms, NULL);
        size += line_fill(&line, text + size, room - size);
        if (line.task)
            break;
        chain_push(&unread, chain_pop(&batch.tasks));
        unread.last->line_end = bytes_written + size;
    }
    for (size_t done = 0; done < size && !sink_state.has_failed;) {
        const ssize_t written = write(STDOUT_FILENO, text + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
            bytes_written += (uint64_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else {
            sink_fail(errno);
        }
    }
    if (!batch.tasks.first)
        lock(F_UNLCK);
}

/* Takes the next batch if it is our turn, and returns how much may be written at once. */
static size_t take_turn(void) {
    awaits_turn = steady_ms() < next_turn_ms || !lock(F_WRLCK);
    if (awaits_turn)
        return 0;
    size_t room = PIPE_BUF;
    if (!awaits_empty) {
        batch = window_take(window, SIZE_MAX, room, false);
        awaits_empty = batch.has_more && !batch.tasks.first;
    }
    if (awaits_empty) {
        if (count_unread() > 0)
            return 0;
        awaits_empty = false;
        room = capacity;
        batch = window_take(window, SIZE_MAX, room, true);
    }
    if (!batch.tasks.first)
        lock(F_UNLCK);
    return room;
}

static bool step(bool is_stopping, struct wait *wait) {
    const bool has_room = look();
    if (has_room && (batch.tasks.first || !is_stopping)) {
        const size_t room = batch.tasks.first ? PIPE_BUF : take_turn();
        const bool has_lines = batch.tasks.first != NULL;
        if (has_lines)
            write_some(room);
        if (has_lines && room > PIPE_BUF) /* A peer that polls for its turn gets it meanwhile. */
            next_turn_ms = steady_ms() + TURN_POLL_MS;
        if (has_lines && (batch.tasks.first || batch.has_more || !unread_request))
            wait_at_most(wait, 0);
        if (awaits_turn || awaits_empty)
            wait_at_most(wait, TURN_POLL_MS);
    }
    /* Even with no event asked for, poll tells when the reader has gone. */
    wait->output = (struct pollfd){.fd = STDOUT_FILENO, .events = has_room ? 0 : POLLOUT};
    if (unread.first)
        wait_at_most(wait, READ_POLL_MS);
    return unread.first || batch.tasks.first;
}

static bool open_stream(struct window *source, const struct options *options) {
    (void)options;
    window = source;
    struct stat status;
    fstat(STDOUT_FILENO, &status);
    if (S_ISFIFO(status.st_mode)) {
        unread_request = FIONREAD;
        capacity = (size_t)larger(PIPE_BUF, smaller(MAX_BATCH, fcntl(STDOUT_FILENO, F_GETPIPE_SZ)));
    } else if (S_ISSOCK(status.st_mode)) {
        unread_request = TIOCOUTQ;
    }
    return true;
}

static void close_stream(void) {
    look();
    lock(F_UNLCK);
    if (line.task && !sink_state.has_failed) {
        warnx("standard output is blocked in the middle of a line, which will repeat");
        sink_state.has_failed = true;
    }
}

const struct sink stream_sink = {
    .open = open_stream, .step = step, .close = close_stream, .stop_ms = 2 * MS_PER_S};
