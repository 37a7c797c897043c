#include "trainer/util/shutdown.h"

static _Atomic bool requested;

void shutdown_request(void)
{
    requested = true;
}

bool shutdown_requested(void)
{
    return requested;
}
