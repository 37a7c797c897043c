#include "agent/outputs/recording.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "proto/catalogue.h"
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

int recording_start_history(const char *path, struct error *err)
{
    char header[48 * METRIC_COUNT];
    struct text out = TEXT_IN(header);
    rows_history_header(&out, catalogue_names, METRIC_COUNT);
    return start(path, header, err);
}

int recording_start_scores(const char *path, struct error *err)
{
    return start(path, ROWS_SCORE_HEADER, err);
}
