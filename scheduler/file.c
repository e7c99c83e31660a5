/* The sink for standard output that is a file. It follows the file's name through a rotation, and
 * notices lines that a crash or another writer has torn. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scheduler/line.h"
#include "scheduler/sink.h"
#include "scheduler/support.h"

enum {
    PIECE_SIZE = 1 << 20,
    LINE_START = sizeof "{'id':'" - 1, /* A line's first bytes, which occur nowhere else in one. */
    ROTATION_TRIES = 500,              /* For the rotating program to create the next file. */
    ROTATION_PAUSE_MS = 2,
};

static struct window *window;
static char path[PATH_MAX]; /* Empty if the file had no name at the start. */
static struct stat opened;
static int reader = -1;  /* The file, if it can be read. */
static bool is_mid_line; /* Whether our last write left its line unfinished. */
static bool is_broken;   /* Whether another process has written into that line. */
static off_t last_end;   /* Where our last write ended. */

static pthread_mutex_t sync_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_lost_lines; /* Whether a sync has failed. Guarded by sync_lock. */

/* Linux reports a failure to write back only once, so a later sync would vouch for lost lines. */
static bool sync_file(void) {
    pthread_mutex_lock(&sync_lock);
    if (!has_lost_lines && fdatasync(STDOUT_FILENO) != 0)
        has_lost_lines = !sink_fail(errno);
    const bool is_synced = !has_lost_lines;
    pthread_mutex_unlock(&sync_lock);
    return is_synced;
}

/* A file takes it in one write, which is what keeps the lines of several processes apart. */
static bool write_all(const char *text, size_t size) {
    for (ssize_t written; size > 0; text += written, size -= (size_t)written)
        if ((written = write(STDOUT_FILENO, text, size)) < 0)
            return sink_fail(errno);
    return true;
}

/* Every instance holds a read lock on the last byte that a file could have. */
static struct flock presence(short type) {
    return (struct flock){.l_type = type, .l_start = INT64_MAX - 1, .l_len = 1};
}

static bool is_shared(void) {
    struct flock lock = presence(F_WRLCK);
    return fcntl(reader, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

/* A full disk or a crash can leave part of a line, which must not swallow the next one. */
static bool ends_in_torn_line(void) {
    char last;
    return pread(reader, &last, 1, lseek(reader, 0, SEEK_END) - 1) == 1 && last != '\n';
}

/* So can a peer that is killed while it appends. Only after our own write can that be told from a
 * peer that is still writing. */
static bool followed_torn_line(const char *text, size_t size) {
    const off_t expected = last_end;
    last_end = lseek(STDOUT_FILENO, 0, SEEK_CUR);
    const off_t start = last_end - (off_t)size;
    is_broken |= is_mid_line && start != expected;
    char seam[1 + LINE_START];
    return start != expected && !is_mid_line &&
           pread(reader, seam, sizeof seam, start - 1) == sizeof seam && seam[0] != '\n' &&
           memcmp(seam + 1, text, LINE_START) == 0;
}

static bool append(const char *text, size_t size) {
    if (!write_all(text, size))
        return false;
    /* Write the line that was swallowed again. If it is still open, close it first. */
    for (size_t again = size; followed_torn_line(text, again);) {
        const char *end = memchr(text, '\n', size);
        again = end ? (size_t)(end + 1 - text) : size;
        if ((!end && !write_all("\n", 1)) || !write_all(text, again))
            return false;
    }
    is_mid_line = text[size - 1] != '\n';
    return true;
}

static bool start_file(void) {
    fstat(STDOUT_FILENO, &opened);
    if (reader >= 0)
        close(reader);
    reader = open("/dev/stdout", O_RDONLY | O_CLOEXEC);
    last_end = 0;
    const struct flock lock = presence(F_RDLCK);
    fcntl(reader, F_SETLK, &lock);
    /* Asked in this order, a peer that is in the middle of a write has its lock. */
    return !ends_in_torn_line() || is_shared() || write_all("\n", 1);
}

/* In a folder that may not be searched, the name cannot be followed, but a deletion still shows. */
static bool has_moved(void) {
    struct stat named;
    if (!*path)
        return false;
    if (stat(path, &named) == 0)
        return named.st_dev != opened.st_dev || named.st_ino != opened.st_ino;
    char now[PATH_MAX] = "";
    return readlink("/proc/self/fd/1", now, sizeof now - 1) > 0 && strcmp(now, path) != 0;
}

/* A new file's name must be on disk before its lines count as saved. */
static void sync_folder(void) {
    char copy[PATH_MAX];
    const int folder = open(dirname(memcpy(copy, path, sizeof copy)), O_RDONLY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

/* It waits before it creates the file, because logrotate sets aside one that it did not create. */
static bool reopen(void) {
    int file = -1;
    for (int tries = ROTATION_TRIES; tries >= 0 && file < 0; tries--) {
        file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | (tries ? 0 : O_CREAT),
                    opened.st_mode & ACCESSPERMS);
        if (file < 0 && tries)
            sleep_ms(ROTATION_PAUSE_MS);
    }
    if (file < 0) {
        warn("the output was rotated, and %s cannot be opened", path);
        sink_state.has_failed = true;
        return false;
    }
    sync_folder();
    const bool is_switched = sync_file() && (dup2(file, STDOUT_FILENO) >= 0 || sink_fail(errno));
    close(file);
    return is_switched && start_file();
}

static bool write_lines(const struct batch *batch, size_t capacity) {
    static char usual[MAX_BATCH];
    char *text = capacity > sizeof usual ? must_have(malloc(capacity)) : usual;
    size_t size = 0;
    bool is_written = true;
    for (const struct task *task = batch->tasks.first; task && is_written; task = task->next[0]) {
        struct line line;
        line_begin(&line, task, batch->fired_ms, NULL);
        while (line.task && is_written) {
            size += line_fill(&line, text + size, capacity - size);
            if (line.task || !task->next[0]) {
                is_written = append(text, size);
                size = 0;
            }
        }
    }
    if (text != usual)
        free(text);
    return is_written;
}

/* A long line goes in pieces, to save memory, unless another process writes between them. */
static bool write_batch(const struct batch *batch) {
    const size_t size = line_size(batch->tasks.first);
    if (size > PIECE_SIZE && !is_shared()) {
        flockfile(stderr); /* It may be the same file. */
        is_broken = false;
        const bool is_written = write_lines(batch, PIECE_SIZE);
        funlockfile(stderr);
        if (!is_written || !is_broken)
            return is_written;
    }
    return write_lines(batch, size > MAX_BATCH ? size : MAX_BATCH);
}

static bool step(bool is_stopping, struct wait *wait) {
    if (is_stopping)
        return false;
    struct batch batch = window_take(window, SIZE_MAX, MAX_BATCH, true);
    if (!batch.tasks.first)
        return false;
    /* Lines that land in a file after its rotation may miss its compression, so they go again. */
    for (bool is_rotated = has_moved();; is_rotated = true) {
        if ((is_rotated && !reopen()) || !write_batch(&batch))
            return false;
        if (!has_moved())
            break;
    }
    window_finish(window, &batch.tasks);
    if (batch.has_more)
        wait_at_most(wait, 0);
    return false;
}

static bool open_file(struct window *source, const struct options *options) {
    (void)options;
    window = source;
    signal(SIGHUP, SIG_IGN); /* A rotating program may send it. */
    if (!start_file())
        return false;
    if (opened.st_nlink == 0 || readlink("/proc/self/fd/1", path, sizeof path - 1) < 0 ||
        has_moved())
        *path = '\0';
    return true;
}

const struct sink file_sink = {.open = open_file, .step = step, .sync = sync_file};
