#include "tests/support/test_node.h"

#include <stdlib.h>

#include "trainer/util/alloc.h"

struct test_node *test_node_new(void)
{
    struct test_node *node = must_alloc(1, sizeof *node);
    rules_init(&node->rules, &node->state);
    node->state.findings.interval_ms = SECOND_MS;
    node->ctx = (struct rule_context){&node->rules, {INT64_C(1767225600000), DAY_MS}};
    return node;
}

void test_node_free(struct test_node *node)
{
    node_state_free(&node->state);
    free(node);
}

void test_node_wait(struct test_node *node, int64_t ms)
{
    node->ctx.now.wall_ms += ms;
    node->ctx.now.steady_ms += ms;
    findings_expire(&node->state.findings, node->ctx.now);
}

const struct finding *test_node_finding(struct test_node *node, enum rule rule)
{
    while (findings_take_pending(&node->state.findings, &(struct finding){0})) {
    }
    EACH_FINDING (f, &node->state.findings.list)
        if (f->rule == rule)
            return f;
    return NULL;
}
