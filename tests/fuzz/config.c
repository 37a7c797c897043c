/* Configuration files, the notations within their values, and the agent's saved findings. */
#include "tests/fuzz/fuzz.h"

#include "agent/rules/xid.h"
#include "agent/state/findings.h"
#include "agent/state/persist.h"
#include "common/config.h"
#include "common/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = "";
    int64_t count, ms;
    double number;
    bool on;
    uint8_t key[4];
    struct error err;
    struct option options[] = {
        {"text", OPTION_TEXT, &text},
        {"count", OPTION_COUNT, &count, .most = 1000},
        {"interval", OPTION_DURATION, &ms, .most = INT64_MAX},
        {"share", OPTION_NUMBER, &number, .most = 1},
        {"auto-train", OPTION_SWITCH, &on},
        {0},
    };
    char *config = config_load(options, fuzz_file(data, size), &err);
    if (config) {
        text_to_endpoint(text, &(struct endpoint){0});
        text_to_bytes(text, key, sizeof key);
        xid_override(text, &err);
        if (rules_silence(text, &err))
            rule_is_silenced(RULE_xid, "0000:1a:00.0");
        rules_silence(NULL, &err);
    }
    free(config);

    char *saved = strndup((const char *)data, size);
    persist_take(saved);
    free(saved);
    findings_clear(0);
    while (findings_take_pending(&(struct finding){0})) {
    }
    return 0;
}
