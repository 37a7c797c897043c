#include "trainer/forecast/trees.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xgboost/c_api.h>

#include "common/log.h"

enum { ROUNDS = 100 };

/* The input is checked, so as in alloc.h, what is left is not a state to recover from. */
static void must(int status)
{
    if (status != 0) {
        log_line("error: XGBoost failed: %.300s", XGBGetLastError());
        exit(EXIT_FAILURE);
    }
}

void *trees_fit(const float *rows, size_t count, size_t width, const float *labels)
{
    static const char *const settings[][2] = {{"objective", "binary:logistic"},
                                              {"tree_method", "hist"},
                                              {"max_bin", "32"},
                                              {"max_depth", "4"},
                                              {"eta", "0.05"},
                                              {"min_child_weight", "5"},
                                              {"base_score", "0.1"},
                                              {"nthread", "1"},
                                              {"verbosity", "0"}};
    DMatrixHandle data;
    BoosterHandle trees;
    must(XGDMatrixCreateFromMat(rows, count, width, NAN, &data));
    must(XGDMatrixSetFloatInfo(data, "label", labels, count));
    must(XGBoosterCreate(&data, 1, &trees));
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        must(XGBoosterSetParam(trees, settings[i][0], settings[i][1]));
    for (int round = 0; round < ROUNDS; round++)
        must(XGBoosterUpdateOneIter(trees, round, data));
    must(XGDMatrixFree(data));
    return trees;
}

void trees_score(void *trees, const float *rows, size_t count, size_t width, float *logits)
{
    DMatrixHandle data;
    bst_ulong length;
    const float *result;
    must(XGDMatrixCreateFromMat(rows, count, width, NAN, &data));
    must(XGBoosterPredict(trees, data, 1, 0, 0, &length, &result));
    memcpy(logits, result, count * sizeof *logits);
    must(XGDMatrixFree(data));
}

void trees_free(void *trees)
{
    if (trees)
        must(XGBoosterFree(trees));
}
