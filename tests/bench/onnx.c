/* usage: bench-onnx SECONDS PHASE_MS MODEL
 * Times ONNX Runtime on one thread, through its C interface, with every input and output bound
 * beforehand. Each output after the first is the next step's input in the same place. */
#include <onnxruntime_c_api.h>

#include "tests/bench/pace.h"

enum { MOST = 16 };

static const OrtApi *ort;
static OrtSession *session;
static OrtIoBinding *bindings[2];
static float *sample;

static void must(OrtStatus *status)
{
    if (status) {
        fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(EXIT_FAILURE);
    }
}

static void step(void)
{
    static unsigned ticks;
    ticks++;
    sample[ticks % 64] = (float)(ticks % 7) - 3;
    must(ort->RunWithBinding(session, NULL, bindings[ticks % 2]));
}

static OrtValue *zeros_like_input(OrtAllocator *allocator, size_t index, float **data)
{
    OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *about;
    OrtValue *value;
    int64_t shape[MOST];
    size_t rank, count;
    must(ort->SessionGetInputTypeInfo(session, index, &type));
    must(ort->CastTypeInfoToTensorInfo(type, &about));
    must(ort->GetDimensionsCount(about, &rank));
    must(ort->GetDimensions(about, shape, rank));
    must(ort->GetTensorShapeElementCount(about, &count));
    must(ort->CreateTensorAsOrtValue(allocator, shape, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                     &value));
    must(ort->GetTensorMutableData(value, (void **)data));
    memset(*data, 0, count * sizeof **data);
    return value;
}

static void bind(void)
{
    OrtAllocator *allocator;
    size_t count;
    must(ort->GetAllocatorWithDefaultOptions(&allocator));
    must(ort->SessionGetInputCount(session, &count));
    for (size_t side = 0; side < 2; side++)
        must(ort->CreateIoBinding(session, &bindings[side]));
    for (size_t i = 0; i < count; i++) {
        char *input, *output;
        float *data;
        OrtValue *values[] = {zeros_like_input(allocator, i, i ? &data : &sample),
                              zeros_like_input(allocator, i, &data)};
        must(ort->SessionGetInputName(session, i, allocator, &input));
        must(ort->SessionGetOutputName(session, i, allocator, &output));
        for (size_t side = 0; side < 2; side++) {
            must(ort->BindInput(bindings[side], input, values[i && side]));
            must(ort->BindOutput(bindings[side], output, values[!(i && side)]));
        }
    }
}

int main(int argc, char **argv)
{
    OrtEnv *environment;
    OrtSessionOptions *options;
    if (argc != 4)
        return EXIT_FAILURE;
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    must(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment));
    must(ort->DisableTelemetryEvents(environment));
    must(ort->CreateSessionOptions(&options));
    must(ort->SetIntraOpNumThreads(options, 1));
    must(ort->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    must(ort->CreateSession(environment, argv[3], options, &session));
    bind();
    printf("%s\n", OrtGetApiBase()->GetVersionString());
    pace(step, strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    return EXIT_SUCCESS;
}
