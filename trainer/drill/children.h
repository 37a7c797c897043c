/* A drill's processes and its scratch folder. A janitor process removes both when the drill ends,
 * however it ends. Should the janitor be killed too, the kernel still ends the processes. */
#ifndef TRAINER_DRILL_CHILDREN_H
#define TRAINER_DRILL_CHILDREN_H

#include "common/files.h"

/* Makes the folder, inside `parent`. */
bool children_begin(const char *parent, struct path *scratch, struct error *err);

/* Returns once everything is gone. */
void children_finish(void);

/* As fork. The child leads a process group, and is the first that the OOM killer takes. */
pid_t child_fork(struct error *err);

/* Runs a program from the PATH, with its output in the file `log`. Returns -1 on failure. */
pid_t child_run(const char *const *argv, const char *log, struct error *err);

/* Fails with the last words in its log, if it has ended. */
bool child_lives(pid_t pid, const char *name, const char *log, struct error *err);

/* Kills its whole group, and sets `pid` to 0. Does nothing if that is below 1. */
void child_kill(pid_t *pid);

/* Null unless the program is in the PATH or in sbin. Points into `found`. */
const char *program_find(const char *name, struct path *found);

#endif
