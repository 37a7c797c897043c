/* Small networks that give a logit for a row of features and a sequence of samples. */
#ifndef TRAINER_NN_CLASSIFIER_H
#define TRAINER_NN_CLASSIFIER_H

#include "trainer/nn/weights.h"

/* The MLP reads only the features: 64 and 32 units. The others read the sequence, with 32 LSTM
 * units or two convolutions of 16 channels and width 3, and join the features in a layer of 32. */
enum classifier_kind { CLASSIFIER_MLP, CLASSIFIER_LSTM, CLASSIFIER_CNN };

struct classifier {
    enum classifier_kind kind;
    size_t features, length, channels;
    struct weights weights;
    struct dense first, second, join, side, head;
};

/* Fill in the fields up to `channels` first. Free `weights` afterwards. */
void classifier_init(struct classifier *net, struct random *random);

/* Each `length` rows of `samples` belong to a row of `features`. Both are constants. */
struct tensor *classifier_run(const struct classifier *net, struct tape *tape,
                              const struct tensor *features, const struct tensor *samples);

#endif
