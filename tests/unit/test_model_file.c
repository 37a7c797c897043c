#include "tests/support/unit.h"

#include "model_rt/format/file.h"
#include "model_rt/format/part.h"
#include "tests/support/toy_model.h"

enum { N = 7 };

static uint8_t *bytes;
static size_t size;

static void make_file(void)
{
    const struct mrt_model *model = toy_model(N);
    struct mrt_detector *detector = toy_detector(model, NULL, mrt_kernel_pick(0));
    toy_feed(detector, &(struct random){0}, 300);
    struct mrt_baseline baselines[2];
    mrt_detector_baseline(detector, "a", &baselines[0]);
    mrt_detector_baseline(detector, "gpu07", &baselines[1]);
    size = mrt_file_write(model, baselines, 2, NULL);
    bytes = realloc(bytes, size);
    assert_int_equal(mrt_file_write(model, baselines, 2, bytes), size);
    free(detector);
}

static void assert_refused(size_t length, const char *cause)
{
    struct mrt_file file;
    struct error err;
    uint8_t *exact = memcpy(malloc(length + !length), bytes, length);
    assert_false(mrt_file_read(&file, exact, length, &err));
    assert_contains(err.cause, cause);
    free(exact);
}

TEST(a_file_reads_back_as_it_was_written)
{
    make_file();
    struct mrt_file file;
    struct error err;
    struct mrt_baseline baselines[2];
    assert_true(mrt_file_read(&file, bytes, size, &err));
    assert_int_equal(mrt_file_find(&file, "gpu0", &baselines[0]).size, 0);
    assert_true(mrt_file_find(&file, "a", &baselines[0]).size &&
                mrt_file_find(&file, "gpu07", &baselines[1]).size);
    uint8_t *again = malloc(size);
    assert_int_equal(mrt_file_write(&file.model, baselines, 2, again), size);
    assert_memory_equal(again, bytes, size);
    free(again);

    struct mrt_detector *read = toy_detector(&file.model, &baselines[1], mrt_kernel_pick(0));
    struct mrt_detector *original = toy_detector(toy_model(N), &baselines[1], mrt_kernel_pick(0));
    assert_near(toy_feed(read, &(struct random){1}, 50).score,
                toy_feed(original, &(struct random){1}, 50).score, 0);
    free(read), free(original);
}

TEST(a_cut_file_is_refused)
{
    make_file();
    for (size_t length = 0; length < size; length += length < 64 ? 1 : 997)
        assert_refused(length, "cut short");
}

TEST(a_flipped_bit_is_refused)
{
    make_file();
    for (size_t at = 0; at < size; at += at < 64 ? 1 : 499) {
        bytes[at] ^= 0x10;
        assert_refused(size, at < 4    ? "not a Picket model"
                             : at < 8  ? "version"
                             : at < 12 ? "header says"
                                       : "checksum");
        bytes[at] ^= 0x10;
    }
}

/* Past the checksum, which anyone can recompute: whatever is accepted must also run. */
TEST(a_resealed_part_with_wild_fields_is_refused_or_safe)
{
    static const uint32_t wild[] = {0, 1, 5, 513, 0x7F7FFFFF, 0x7FC00000, 0xFFFFFFFF};
    const struct mrt_model *sound = toy_model(N);
    const size_t length = mrt_model_write(sound, NULL);
    uint8_t *part = malloc(length);
    size_t refused = 0;
    for (size_t at = MRT_PART_HEADER_BYTES; at < 500; at += 4) {
        for (size_t i = 0; i < sizeof wild / sizeof *wild; i++) {
            mrt_model_write(sound, part);
            memcpy(part + at, &wild[i], 4);
            mrt_part_seal(&(struct mrt_cursor){.out = part, .at = length}, MRT_PART_SHARED);
            struct mrt_model model;
            struct error err;
            if (!mrt_model_read(&model, part, length, &err)) {
                refused++;
                continue;
            }
            struct mrt_detector *detector =
                toy_detector(&model, NULL, mrt_kernel_pick(mrt_cpu_features()));
            toy_feed(detector, &(struct random){0}, MRT_WARM_UP_SAMPLES / 3);
            free(detector);
        }
    }
    assert_true(refused > 80);
    free(part);
}

/* Puts `more` bytes in at `at`, and reads the result. `size_at` is where the size of the section
 * that grows stands, or 0. */
static bool read_with(const void *more, size_t count, size_t at, size_t size_at,
                      struct mrt_model *model)
{
    size = mrt_model_write(toy_model(N), NULL);
    bytes = realloc(bytes, size + count);
    mrt_model_write(toy_model(N), bytes);
    memmove(bytes + at + count, bytes + at, size - at);
    memcpy(bytes + at, more, count);
    if (size_at)
        bytes[size_at] += (uint8_t)count;
    mrt_part_seal(&(struct mrt_cursor){.out = bytes, .at = size += count}, MRT_PART_SHARED);
    return mrt_model_read(model, bytes, size, &(struct error){0});
}

TEST(a_later_versions_sections_and_settings_are_passed_over)
{
    struct mrt_model model;
    assert_true(read_with("NEWS\4\0\0\0abcd", 12, MRT_PART_HEADER_BYTES, 0, &model));
    const size_t tuning = (size_t)((uint8_t *)memmem(bytes, size, "TUNE", 4) - bytes) - 12;
    assert_true(read_with("more", 4, tuning + 8 + sizeof model.tuning, tuning + 4, &model));
    assert_memory_equal(&model.tuning, &toy_model(N)->tuning, sizeof model.tuning);
    assert_false(read_with("NEWS\xff\xff\xff\x7f", 8, MRT_PART_HEADER_BYTES, 0, &model));
}

TEST(another_models_baseline_is_refused)
{
    make_file();
    struct mrt_file file;
    struct mrt_baseline baseline;
    struct error err;
    assert_true(mrt_file_read(&file, bytes, size, &err));
    const struct mrt_span part = mrt_file_find(&file, "a", &baseline);
    file.model.id++;
    assert_false(mrt_baseline_read(&baseline, &file.model, part.bytes, part.size, &err));
    assert_contains(err.cause, "another model");
}

RUN_TESTS(CASE(a_file_reads_back_as_it_was_written), CASE(a_cut_file_is_refused),
          CASE(a_flipped_bit_is_refused), CASE(a_resealed_part_with_wild_fields_is_refused_or_safe),
          CASE(a_later_versions_sections_and_settings_are_passed_over),
          CASE(another_models_baseline_is_refused))
