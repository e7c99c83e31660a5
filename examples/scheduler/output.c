/* Writes firings to standard output, and notices when that is blocked, closed or full. */
#include "examples/scheduler/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

#include "examples/scheduler/support.h"

enum {
    PIPE_CHUNK = 64 * 1024, /* So that a slow reader of a long line still shows progress. */
    LAST_CODE_POINT = 0x10FFFF,
};

static bool is_file;
static atomic_bool has_failed;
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

/* One write per line, which is what keeps the lines of several processes apart. */
static bool write_all(const char *text, size_t size) {
    while (size > 0 && !has_failed) {
        const size_t chunk = is_file || size < PIPE_CHUNK ? size : PIPE_CHUNK;
        const ssize_t written = write(STDOUT_FILENO, text, chunk);
        if (written >= 0) {
            text += written;
            size -= (size_t)written;
            bytes_written += (uint64_t)written;
        } else if (errno == EAGAIN || errno == EINTR) {
            is_ready(-1);
        } else {
            fail(errno);
        }
    }
    return size == 0;
}

/* A full disk or a crash can leave part of a line, which must not swallow the next one. */
static bool ends_in_torn_line(off_t size) {
    char last = '\n';
    const int file = open("/dev/stdout", O_RDONLY);
    if (file < 0)
        return false;
    const bool torn = pread(file, &last, 1, size - 1) == 1 && last != '\n';
    close(file);
    return torn;
}

bool output_open(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        errx(EXIT_FAILURE, "the C.UTF-8 locale is missing");
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) != 0)
        return fail(errno);
    is_file = S_ISREG(status.st_mode);
    return !is_file || !ends_in_torn_line(status.st_size) || write_all("\n", 1);
}

bool output_wait(int timeout_ms) {
    return is_file || is_ready(timeout_ms);
}

/* Returns the length of the longest prefix that is valid UTF-8. */
static size_t valid_prefix(const char *text, size_t size) {
    size_t length = 0;
    while (length < size) {
        wchar_t character = 0;
        const size_t step =
            (signed char)text[length] >= 0
                ? 1
                : mbrtowc(&character, text + length, size - length, &(mbstate_t){0});
        if (step > size - length || character > LAST_CODE_POINT)
            break;
        length += step;
    }
    return length;
}

/* SQLite may hold bytes that are not UTF-8, but JSON may not: each becomes U+FFFD. */
static bool write_as_utf8(const char *line, size_t size) {
    if (valid_prefix(line, size) == size)
        return write_all(line, size);
    static const char replacement[] = "\xEF\xBF\xBD";
    char *const mended = must_have(malloc(size * strlen(replacement) + 1));
    char *end = mended;
    for (size_t done = 0; done < size; done++) {
        const size_t valid = valid_prefix(line + done, size - done);
        end = mempcpy(end, line + done, valid);
        done += valid;
        if (done < size)
            end = stpcpy(end, replacement);
    }
    const bool written = write_all(mended, (size_t)(end - mended));
    free(mended);
    return written;
}

bool output_write(const char *id, int64_t due_ms, int64_t fired_ms, const char *payload) {
    char *line;
    const int size = asprintf(
        &line, "{\"id\":%s,\"due_ms\":%" PRId64 ",\"fired_ms\":%" PRId64 ",\"payload\":%s}\n", id,
        due_ms, fired_ms, payload);
    if (size < 0)
        return fail(ENOMEM);
    const bool written = write_as_utf8(line, (size_t)size);
    free(line);
    return written;
}

bool output_sync(void) {
    if (is_file)
        return fdatasync(STDOUT_FILENO) == 0 || fail(errno);
    return !output_has_failed();
}

bool output_has_failed(void) {
    output_wait(0);
    return has_failed;
}

uint64_t output_progress(void) {
    return bytes_written;
}
