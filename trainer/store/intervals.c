#include "trainer/store/intervals.h"

struct intervals store_intervals(struct sql *sql)
{
    struct intervals intervals = {0};
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT interval_ms, count(*),"
                                  " row_number() OVER (ORDER BY count(*) DESC, interval_ms)"
                                  " FROM nodes WHERE interval_ms > 0 GROUP BY 1 ORDER BY 1",
                                  NULL);
    while (sql_next(sql, row)) {
        if (sqlite3_column_int64(row, 2) <= MOST_INTERVALS)
            intervals.ms[intervals.count++] = sqlite3_column_int64(row, 0);
        else
            intervals.left_out += (size_t)sqlite3_column_int64(row, 1);
    }
    return intervals;
}
