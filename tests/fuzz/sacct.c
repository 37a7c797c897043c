/* `sacct --parsable2`, with its host lists and times. */
#include "tests/fuzz/fuzz.h"

#include "trainer/import/jobs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stage stage;
    struct reading reading = {0, 1};
    struct error err;
    if (!stage_open(&stage, &err) || !stage_metric(&stage, "load", &(uint32_t){0}, &err))
        abort();
    for (int64_t i = 0; i < 4; i++)
        stage_add(&stage, i % 2 ? "n1" : "n02", (i / 2 + 1) * 1000000000000, &reading, 1, &err);
    jobs_import(&stage, fuzz_file(data, size), ORDER_UNKNOWN, &err);
    stage_close(&stage);
    return 0;
}
