/* cpus.h: how many CPUs this process may really use. */
#pragma once

/* The least of its affinity mask and its cgroups' quotas, rounded up. At least 1. */
int usable_cpus(void);

/* The tightest quota, in CPUs, on the cgroups that `membership` lists and on their ancestors, in
 * either version of cgroups; infinite if there is none. The usual arguments are /proc/self/cgroup
 * and /sys/fs/cgroup. */
double cgroup_cpu_quota(const char *membership, const char *mount);
