/* Model files. The input is a list of edits to a sound one, whose checksums are then mended, since
 * no random bytes would get past those. What is accepted must also score. */
#include "tests/fuzz/fuzz.h"

#include "model_rt/format/file.h"
#include "model_rt/format/part.h"
#include "tests/support/toy_model.h"

enum { METRICS = 5, EDIT_BYTES = 3 };

static size_t write_sound(uint8_t *out)
{
    struct mrt_model *model = toy_model(METRICS);
    model->shape = (struct mrt_shape){METRICS, 1, .width = 16, 2, 2, .hidden = 16, .window = 4};
    model->meanings[1] = (struct mrt_meaning){MRT_OVERHEAD, MRT_CPU};
    model->meanings[2] = (struct mrt_meaning){MRT_RESPONSE, MRT_FAN, true};
    model->predictor.metrics = (const uint16_t[]){0, 2};
    model->predictor.outputs = 1;
    model->predictor.direct = model->predictor.down = model->patterns[0].network.embed;
    struct mrt_detector *detector = toy_detector(model, NULL, mrt_kernel_pick(0));
    toy_feed(detector, &(struct random){0}, 200);
    struct mrt_baseline baseline;
    mrt_detector_baseline(detector, "n1", &baseline);
    const size_t size = mrt_file_write(model, &baseline, 1, out);
    free(detector);
    return size;
}

static void score(const struct mrt_file *file)
{
    struct mrt_baseline baseline;
    static float values[MRT_MAX_METRICS];
    const bool known = mrt_file_find(file, "n1", &baseline).size != 0;
    struct mrt_detector *detector =
        toy_detector(&file->model, known ? &baseline : NULL, mrt_kernel_pick(mrt_cpu_features()));
    for (int64_t i = 0; i < 40; i++) {
        values[i % METRICS] = (float)i;
        mrt_detector_step(detector, 1000 * i, i > 1, values);
    }
    for (enum mrt_term term = 0; term < MRT_TERMS; term++)
        mrt_detector_explain(detector, term);
    free(detector);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static _Alignas(8) uint8_t sound[256 << 10];
    static size_t total;
    struct mrt_file file;
    struct error err;
    total = total ? total : write_sound(sound);
    const size_t head = MRT_PART_HEADER_BYTES, shared = mrt_part_size(sound + head);
    uint8_t *bytes = memcpy(malloc(total), sound, total);
    for (const uint8_t *edit = data; edit + EDIT_BYTES <= data + size; edit += EDIT_BYTES)
        bytes[((size_t)edit[0] << 8 | edit[1]) % total] = edit[2];
    mrt_file_read(&file, bytes, total, &err);
    mrt_part_seal(&(struct mrt_cursor){.out = bytes + head, .at = shared}, MRT_PART_SHARED);
    mrt_part_seal(&(struct mrt_cursor){.out = bytes + head + shared, .at = total - head - shared},
                  MRT_PART_BASELINE);
    mrt_part_seal(&(struct mrt_cursor){.out = bytes, .at = total}, MRT_PART_FILE);
    if (mrt_file_read(&file, bytes, total, &err))
        score(&file);
    free(bytes);
    return 0;
}
