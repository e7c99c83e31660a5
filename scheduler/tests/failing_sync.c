/* Preloaded, this fails the first sync of standard output. As on Linux, the next one succeeds,
 * although the lines never reached the disk. */
#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fildes) {
    static bool has_failed;
    if (fildes != STDOUT_FILENO || has_failed)
        return (int)syscall(SYS_fdatasync, fildes);
    has_failed = true;
    errno = EIO;
    return -1;
}
