/* What the process's control groups allow it. Any thread may call. */
#ifndef PLATFORM_LINUX_CGROUP_H
#define PLATFORM_LINUX_CGROUP_H

/* The tightest CPU quota, in processors and rounded up. INT_MAX if none can be read. */
int cgroup_cpu_limit(void);

#endif
