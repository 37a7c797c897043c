/* A guard's report, into findings. */
#include "tests/fuzz/fuzz.h"

#include "agent/control/guard_socket.h"
#include "agent/state/findings.h"
#include "common/clock.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static int64_t now_ms;
    char *text = strndup((const char *)data, size);
    findings_start(SECOND_MS);
    guard_take(text, (uint32_t)size % 4, 1, now_ms += MINUTE_MS);
    free(text);
    if (size % 16 == 0)
        findings_clear(0);
    for (struct finding finding; findings_take_pending(&finding);)
        if (finding.critical)
            abort();
    return 0;
}
