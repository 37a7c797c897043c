/* Frames, and reports all the way into the store. */
#include "tests/fuzz/fuzz.h"

#include "common/clock.h"
#include "proto/wire.h"
#include "trainer/store/reports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct store store;
    static uint8_t raw[WIRE_MAX_REPORT];
    struct error err;
    if (!store.sql.db && !store_create(&store, fuzz_folder(), &err))
        abort();
    wire_unpack((struct slice){data, size}, raw, sizeof raw, picket_Report_fields,
                &(picket_Report){0}, &err);
    wire_decode((struct slice){data, size}, picket_Ack_fields, &(picket_Ack){0}, &err);
    wire_decode((struct slice){data, size}, picket_SignedModel_fields, &(picket_SignedModel){0},
                &err);
    picket_Report report = {0};
    if (!wire_decode((struct slice){data, size}, picket_Report_fields, &report, &err))
        return 0;
    sql_script(&store.sql, "BEGIN");
    store_report(&store, &report, &(struct sender){clock_wall_ms()}, &err);
    if (!sql_check(&store.sql, &err))
        abort(); /* no report may make the store fail, or it would take others with it */
    sql_script(&store.sql, "ROLLBACK");
    return 0;
}
