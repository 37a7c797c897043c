#include "common/signals.h"

#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/clock.h"

static sigset_t stop_signals;
static pthread_t waiter;

static void pass_to_waiter(int number)
{
    pthread_kill(waiter, number);
}

static void take_from_earlier_threads(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = pass_to_waiter, .sa_flags = SA_RESTART},
              NULL);
}

int signals_open_reloads(void)
{
    sigset_t hangup;
    sigemptyset(&hangup);
    sigaddset(&hangup, SIGHUP);
    sigprocmask(SIG_BLOCK, &hangup, NULL);
    waiter = pthread_self();
    take_from_earlier_threads(SIGHUP);
    return signalfd(-1, &hangup, SFD_NONBLOCK | SFD_CLOEXEC);
}

bool signals_take_reload(int fd)
{
    struct signalfd_siginfo about;
    return read(fd, &about, sizeof about) > 0;
}

void signals_hold(void)
{
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_DFL)
        sigaddset(&stop_signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
}

void signals_take_from_earlier_threads(void)
{
    waiter = pthread_self();
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&stop_signals, number) == 1)
            take_from_earlier_threads(number);
}

bool signals_wait(int64_t ns)
{
    const struct timespec timeout = clock_timespec(ns > 0 ? ns : 0);
    return sigtimedwait(&stop_signals, NULL, &timeout) > 0;
}
