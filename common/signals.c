#include "common/signals.h"

#include <pthread.h>
#include <signal.h>

#include "common/clock.h"

static sigset_t stop_signals;

void signals_hold(void)
{
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not under nohup */
        sigaddset(&stop_signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static pthread_t waiter;

static void pass_to_waiter(int number)
{
    pthread_kill(waiter, number);
}

void signals_take_from_earlier_threads(void)
{
    const struct sigaction pass_on = {.sa_handler = pass_to_waiter, .sa_flags = SA_RESTART};
    waiter = pthread_self();
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&stop_signals, number) == 1)
            sigaction(number, &pass_on, NULL);
}

bool signals_wait(int64_t ns)
{
    const struct timespec timeout = clock_timespec(ns > 0 ? ns : 0);
    return sigtimedwait(&stop_signals, NULL, &timeout) > 0;
}
