/* The file of roles, and the guess at a role from any name. */
#include "tests/fuzz/fuzz.h"

#include "trainer/learn/role_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct role_list list = {0};
    role_list_read(&list, fuzz_file(data, size), &(struct error){0});
    for (size_t i = 0; i < list.count; i++)
        if (!role_row_matches(&list.rows[i], list.rows[i].metric) ||
            mrt_guess_meaning(list.rows[i].metric).role >= MRT_ROLES)
            abort();
    role_list_free(&list);
    return 0;
}
