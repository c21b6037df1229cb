#include "server/queue/cpus.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Number `place`, from 0, in a one-line file; 0 if the file or the number is not there. */
static double number_in(const char *folder, const char *name, int place) {
    char path[PATH_MAX + 32], line[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    char *at = fgets(line, sizeof line, file);
    fclose(file);
    double number = 0;
    for (int i = 0; at && i <= place; i++) number = strtod(at, &at);
    return number;
}

static double quota_of(const char *folder, bool unified) {
    double quota = number_in(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    double period = number_in(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified ? 1 : 0);
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

/* A container may see its own group at the mount itself, so folders on the way can be missing. */
static double quota_up_from(const char *mount, char *group, bool unified) {
    double least = INFINITY;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s%s", mount, unified ? "" : "/cpu", group);
        least = fmin(least, quota_of(folder, unified));
    }
    return least;
}

double cgroup_cpu_quota(const char *membership, const char *mount) {
    FILE *file = fopen(membership, "re");
    if (!file) return INFINITY;
    double least = INFINITY;
    for (char line[1024]; fgets(line, sizeof line, file);) { /* number:controllers:group */
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group) continue;
        bool unified = !*controllers, limits_cpu = unified;
        while (controllers) limits_cpu |= !strcmp(strsep(&controllers, ","), "cpu");
        if (limits_cpu) least = fmin(least, quota_up_from(mount, group, unified));
    }
    fclose(file);
    return least;
}

int usable_cpus(void) {
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    double cpus = known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, fmin(cpus, ceil(cgroup_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"))));
}
