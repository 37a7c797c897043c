#include "trainer/util/subprocess.h"

#include <curl/curl.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "trainer/tasks/tasks.h"
#include "trainer/util/alloc.h"

enum { TIMEOUT_MS = 30000, MOST_OUTPUT = 64 << 20 };

static size_t discard(const char *bytes, size_t size, size_t count, void *unused)
{
    (void)bytes, (void)unused;
    return size * count;
}

static int give_up(void *unused, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)unused, (void)a, (void)b, (void)c, (void)d;
    return tasks_are_stopping();
}

enum call_result http_post(const char *name, const char *url, const char *json, struct error *err)
{
    CURL *curl = must_exist(curl_easy_init());
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    long status = 0;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, curl_slist_append(headers, "Expect:"));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, json);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, give_up);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    const CURLcode result = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    if (result == CURLE_OK && status / 100 == 2)
        return CALL_DONE;
    if (result == CURLE_OK)
        error_set(err, "check its URL and its log; it is tried again",
                  "the %s answers with HTTP %ld", name, status);
    else
        error_set(err, "check its URL; it is tried again", "cannot reach the %s: %s", name,
                  curl_easy_strerror(result));
    return status == 400 || status == 413 || status == 422 ? CALL_REFUSED : CALL_UNREACHED;
}

/* Its three streams are files in memory, so neither side can block the other. */
static int spawn(const char *const *argv, const int streams[3], pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&files);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&files, streams[i], i);
    const int error = posix_spawnp(pid, argv[0], &files, &attributes, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static int await(pid_t pid)
{
    int status = 0;
    for (const int64_t until_ms = clock_steady_ms() + TIMEOUT_MS; !waitpid(pid, &status, WNOHANG);
         usleep(2000))
        if (clock_steady_ms() > until_ms || tasks_are_stopping())
            kill(-pid, SIGKILL);
    return status;
}

enum call_result subprocess_run(const char *const *argv, const char *input, struct blob *output,
                                struct error *err)
{
    int streams[3];
    pid_t pid = 0;
    for (int i = 0; i < 3; i++)
        streams[i] = memfd_create("errand", MFD_CLOEXEC);
    const int error =
        pwrite(streams[0], input, strlen(input), 0) < 0 ? errno : spawn(argv, streams, &pid);
    const int status = error ? 0 : await(pid);
    enum call_result outcome = error ? CALL_UNREACHED : status ? CALL_REFUSED : CALL_DONE;
    char words[200] = "", path[32];
    if (error)
        error_set(err, "check the path and the PATH", "cannot run %.200s: %s", argv[0],
                  strerror(error));
    else if (status && pread(streams[2], words, sizeof words - 1, 0) >= 0)
        error_set(err, "run it by hand", "%.200s %s%.*s", argv[0],
                  WIFSIGNALED(status) ? "hung or crashed. " : "failed. ", (int)strcspn(words, "\n"),
                  words);
    snprintf(path, sizeof path, "/proc/self/fd/%d", streams[1]);
    if (output && !outcome && !file_read(path, MOST_OUTPUT, output, err))
        outcome = CALL_UNREACHED;
    for (int i = 0; i < 3; i++)
        close(streams[i]);
    return outcome;
}
