/* `sacct --parsable2`, with its host lists and times. */
#include "tests/fuzz/fuzz.h"

#include "trainer/import/jobs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stage stage;
    struct reading reading = {0, 1};
    struct fault why;
    if (!stage_open(&stage, &why) || !stage_metric(&stage, "load", &(uint32_t){0}, &why))
        abort();
    for (int64_t i = 0; i < 4; i++)
        stage_add(&stage, i % 2 ? "n1" : "n02", (i / 2 + 1) * 1000000000000, &reading, 1, &why);
    jobs_import(&stage, fuzz_file(data, size), ORDER_UNKNOWN, &why);
    stage_close(&stage);
    return 0;
}
