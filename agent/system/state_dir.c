#include "agent/system/state_dir.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct path state_dir_default(void)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    if (geteuid() == 0 && access("/run", W_OK) == 0)
        return path_join("/run", "picket");
    if (runtime && runtime[0] == '/' && access(runtime, W_OK) == 0)
        return path_join(runtime, "picket");
    char name[32];
    snprintf(name, sizeof name, "picket-%u", (unsigned)geteuid());
    return path_join("/tmp", name);
}

struct path state_dir_find(const char *dir)
{
    struct path path = state_dir_default();
    if (dir)
        snprintf(path.text, sizeof path.text, "%s", dir);
    else if (access(path.text, F_OK) != 0 && access(STATE_DIR_OF_ROOT, F_OK) == 0)
        return path_join("/run", "picket");
    return path;
}

/* The descriptor stays open, and the lock held, until the process ends. */
bool state_dir_take(const char *dir, struct error *err)
{
    static bool taken;
    struct stat about;
    if (taken)
        return true;
    if (!file_make_dirs(dir, 0755, err))
        return false;
    if (lstat(dir, &about) != 0 ||
        (about.st_uid != geteuid() && about.st_uid != 0 && geteuid() != 0))
        return FAIL(err, "give a --state folder of your own", "%.300s belongs to another user",
                    dir);
    const struct path path = path_join(dir, STATE_LOCK);
    const int fd = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return FAIL_FILE(err, "write", path.text);
    if ((taken = flock(fd, LOCK_EX | LOCK_NB) == 0))
        return true;
    close(fd);
    return FAIL(err, "stop it, or give this one another --state",
                "another agent is running on %.300s", dir);
}
