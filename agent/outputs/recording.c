#include "agent/outputs/recording.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "proto/rows.h"

static int start(const char *path, const char *header, struct error *err)
{
    const int fd = strcmp(path, "-") == 0
                       ? dup(STDOUT_FILENO)
                       : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd >= 0 && file_write_all(fd, header, strlen(header)))
        return fd;
    file_error(err, "write", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

int recording_start_history(const char *path, const struct metric_table *metrics, struct error *err)
{
    char header[sizeof metrics->names + 16];
    struct text out = TEXT_IN(header);
    rows_history_header(&out, metrics->names, metrics->count);
    return start(path, header, err);
}

int recording_start_scores(const char *path, struct error *err)
{
    return start(path, ROWS_SCORE_HEADER, err);
}
