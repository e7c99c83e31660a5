/* CPU quotas, under versions 1 and 2 of cgroups. A group's quota also limits every group below
 * it. Each function named *_tighten returns `limit`, or a lower quota if it finds one.
 *
 * /proc/self/cgroup names the process's group, and /proc/self/mountinfo says where a hierarchy is
 * mounted, and which group is the root of that mount: a container often sees only its own. */
#include "platform/linux/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Lines are read into fixed buffers. In the static library `free` is the private jemalloc's, which
 * cannot free a buffer that the C library's getline allocated. */
enum { TEXT_SIZE = 2048, NUMBERS_SIZE = 64, DECIMAL_BASE = 10, MOUNT_ROOT_FIELD = 3 };

/* Reads the two numbers that a file starts with. One that is missing, or is "max", reads as 0. */
static void numbers_read(const char *folder, const char *name, long long numbers[2]) {
    char path[TEXT_SIZE];
    char text[NUMBERS_SIZE] = "";
    FILE *file =
        snprintf(path, sizeof path, "%s/%s", folder, name) < TEXT_SIZE ? fopen(path, "re") : NULL;
    if (file != NULL) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    char *rest = text;
    numbers[0] = strtoll(rest, &rest, DECIMAL_BASE);
    numbers[1] = strtoll(rest, &rest, DECIMAL_BASE);
}

static int folder_tighten(int limit, const char *folder) {
    long long numbers[2];
    numbers_read(folder, "cpu.max", numbers);
    long long quota = numbers[0];
    long long period = numbers[1];
    if (quota == 0) {
        numbers_read(folder, "cpu.cfs_quota_us", numbers);
        quota = numbers[0];
        numbers_read(folder, "cpu.cfs_period_us", numbers);
        period = numbers[0];
    }
    return quota > 0 && period > 0 && (quota - 1) / period < limit ? (int)((quota - 1) / period + 1)
                                                                   : limit;
}

/* Looks at `group` and its ancestors, up to `root`, the group that is mounted at `mount`. */
static int mount_tighten(int limit, const char *mount, const char *root, const char *group) {
    const size_t hidden = strcmp(root, "/") != 0 ? strlen(root) : 0;
    const char *below = strncmp(group, root, hidden) == 0 ? group + hidden : "";
    char folder[TEXT_SIZE];
    if (snprintf(folder, sizeof folder, "%s%s/", mount,
                 *below == '/' && below[1] != '\0' ? below : "") < TEXT_SIZE) {
        for (char *slash = NULL; (slash = strrchr(folder + strlen(mount), '/')) != NULL;) {
            *slash = '\0';
            limit = folder_tighten(limit, folder);
        }
    }
    return limit;
}

static bool names_cpu_controller(char *list) {
    for (const char *name = NULL; (name = strsep(&list, ",\n")) != NULL;) {
        if (strcmp(name, "cpu") == 0) {
            return true;
        }
    }
    return false;
}

/* Decodes a path in place. mountinfo writes a space, a backslash and the like as a backslash and
 * three octal digits. */
static char *path_unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from != '\0'; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

/* A line of mountinfo is: ID PARENT DEVICE ROOT MOUNT OPTIONS... - TYPE SOURCE OPTIONS. */
static int mounts_tighten(int limit, const char *group, bool is_version_2) {
    FILE *mounts = fopen("/proc/self/mountinfo", "re");
    if (mounts == NULL) {
        return limit;
    }
    for (char line[TEXT_SIZE]; fgets(line, sizeof line, mounts) != NULL;) {
        char *type = strstr(line, is_version_2 ? " - cgroup2 " : " - cgroup ");
        if (type == NULL || !(is_version_2 || names_cpu_controller(strrchr(type, ' ') + 1))) {
            continue;
        }
        char *rest = line;
        char *root = NULL;
        for (int field = 0; field <= MOUNT_ROOT_FIELD; field++) {
            root = strsep(&rest, " ");
        }
        if (rest != NULL) {
            char *mount = path_unescape(strsep(&rest, " "));
            limit = mount_tighten(limit, mount, path_unescape(root), group);
        }
    }
    fclose(mounts);
    return limit;
}

/* A line of /proc/self/cgroup is ID:CONTROLLERS:GROUP, with no controllers under version 2. The
 * usual mount point is read first, since a sandbox may have no /proc. */
int cgroup_cpu_limit(void) {
    int limit = folder_tighten(INT_MAX, "/sys/fs/cgroup");
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (groups == NULL) {
        return limit;
    }
    for (char line[TEXT_SIZE]; fgets(line, sizeof line, groups) != NULL;) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        const bool is_version_2 = group != NULL && *controllers == '\0';
        if (group != NULL && (is_version_2 || names_cpu_controller(controllers))) {
            limit = mounts_tighten(limit, group, is_version_2);
        }
    }
    fclose(groups);
    return limit;
}
