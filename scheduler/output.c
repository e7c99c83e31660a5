/* Writes to standard output, and notices when that is blocked, closed, full or torn. */
#include "scheduler/output.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scheduler/support.h"

enum {
    PIPE_CHUNK = 64 * 1024, /* So that a slow reader of a long line still shows progress. */
    LINE_START = sizeof "{'id':'" - 1, /* A line's first bytes, which occur nowhere else in one. */
};

static bool is_file;
static int reader = -1;  /* The file, if it can be read. */
static bool is_mid_line; /* Whether our last write left its line unfinished. */
static bool is_broken;   /* Whether another process has written into that line. */
static off_t last_end;   /* Where our last write ended. */
static atomic_bool has_failed;
static atomic_bool has_lost_lines; /* Whether a sync has failed. */
static _Atomic uint64_t bytes_written;

static bool fail(int error) {
    if (!atomic_exchange(&has_failed, true))
        warnx("cannot write to standard output: %s", strerror(error));
    return false;
}

static bool is_ready(int timeout_ms) {
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    const bool ready = poll(&output, 1, timeout_ms) > 0;
    return output.revents & (POLLERR | POLLHUP) ? fail(EPIPE) : ready;
}

/* A file takes it in one write, which is what keeps the lines of several processes apart. */
static size_t write_all(const char *text, size_t size) {
    size_t done = 0;
    while (done < size && !has_failed) {
        const size_t chunk = is_file || size - done < PIPE_CHUNK ? size - done : PIPE_CHUNK;
        const ssize_t written = write(STDOUT_FILENO, text + done, chunk);
        if (written >= 0) {
            done += (size_t)written;
            bytes_written += (uint64_t)written;
        } else if (errno == EAGAIN || errno == EINTR) {
            is_ready(-1);
        } else {
            fail(errno);
        }
    }
    return done;
}

/* Every instance holds a read lock on the last byte that a file could have. */
static struct flock presence(short type) {
    return (struct flock){.l_type = type, .l_start = INT64_MAX - 1, .l_len = 1};
}

static bool is_shared(void) {
    struct flock lock = presence(F_WRLCK);
    return is_file && (fcntl(reader, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK);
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

bool output_open(void) {
    signal(SIGPIPE, SIG_IGN);
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) != 0)
        return fail(errno);
    is_file = S_ISREG(status.st_mode);
    if (!is_file)
        return true;
    reader = open("/dev/stdout", O_RDONLY);
    const struct flock lock = presence(F_RDLCK);
    fcntl(reader, F_SETLK, &lock);
    /* Asked in this order, a peer that is in the middle of a write has its lock. */
    return !ends_in_torn_line() || is_shared() || write_all("\n", 1) == 1;
}

bool output_wait(int timeout_ms) {
    return is_file || is_ready(timeout_ms);
}

size_t output_batch_size(void) {
    return is_file ? MAX_BATCH : PIPE_BUF;
}

bool output_begin_pieces(void) {
    if (is_shared())
        return false;
    if (is_file)
        flockfile(stderr); /* It may be the same file. */
    is_broken = false;
    return true;
}

bool output_end_pieces(void) {
    if (is_file)
        funlockfile(stderr);
    return !is_broken;
}

size_t output_write(const char *text, size_t size) {
    const size_t written = write_all(text, size);
    if (written < size || !is_file)
        return written;
    /* Write the line that was swallowed again. If it is still open, close it first. */
    for (size_t again = size; followed_torn_line(text, again);) {
        const char *end = memchr(text, '\n', size);
        again = end ? (size_t)(end + 1 - text) : size;
        if ((!end && write_all("\n", 1) < 1) || write_all(text, again) < again)
            return 0;
    }
    is_mid_line = text[size - 1] != '\n';
    return size;
}

/* Linux reports a failure to write back only once, so a later sync would vouch for lost lines. */
bool output_sync(void) {
    if (!is_file)
        return !output_has_failed();
    if (!has_lost_lines && fdatasync(STDOUT_FILENO) != 0) {
        has_lost_lines = true;
        fail(errno);
    }
    return !has_lost_lines;
}

bool output_has_failed(void) {
    output_wait(0);
    return has_failed;
}

uint64_t output_progress(void) {
    return bytes_written;
}
