/* /dev/kmsg, through the rules and into findings. */
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>

#include "agent/sources/core/probe.h"
#include "common/files.h"
#include "tests/support/test_node.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct probe_settings settings = {.root = "", .interval_ms = 1000};
    static struct probe probe = {&settings, {&source_kernel_log}};
    static struct test_node *node;
    static int log;
    struct error err;
    if (!log) {
        file_make_dirs(path_join(fuzz_folder(), "dev").text, 0700, &err);
        settings.root_fd = open(fuzz_folder(), O_PATH);
        log = openat(settings.root_fd, "dev/kmsg", O_WRONLY | O_CREAT, 0600);
        node = test_node_new();
        settings.rules = &node->rules;
        settings.privileged.root_fd = settings.root_fd;
    }
    for (size_t pass = 0; pass < 2; pass++) { /* a log that shrinks is read from its start */
        fuzz_fill(log, data, pass * size);
        test_node_wait(node, SECOND_MS);
        probe_run(&probe, node->ctx.now);
    }
    findings_clear(&node->state.findings, node->ctx.now, 0, false);
    for (struct finding finding; findings_take_pending(&node->state.findings, &finding);) {
        char line[4096];
        struct text out = TEXT_IN(line);
        finding_add_json(&out, &finding, &(picket_Finding){0});
    }
    return 0;
}
