/* One node's state and rules, on a clock that the test owns. */
#ifndef TESTS_SUPPORT_TEST_NODE_H
#define TESTS_SUPPORT_TEST_NODE_H

#include "agent/rules/rules.h"

struct test_node {
    struct node_state state;
    struct rules rules;
    struct rule_context ctx;
};

/* It samples each second, and booted a day ago. */
struct test_node *test_node_new(void);
void test_node_free(struct test_node *node);

void test_node_wait(struct test_node *node, int64_t ms);

/* Reports all that is pending, to nobody, and returns the open finding of that rule or null. */
const struct finding *test_node_finding(struct test_node *node, enum rule rule);

#endif
