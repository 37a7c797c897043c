#include "agent/nvml/library.h"

#include <dlfcn.h>
#include <stdio.h>

struct nvml nvml;

static void *find(void *library, const char *symbol, const char *older)
{
    void *function = dlsym(library, symbol);
    return function ? function : dlsym(library, older);
}

const char *nvml_load(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library)
        return "libnvidia-ml.so.1 cannot be loaded";
#define AS_LOOKUP(name, symbol, older) nvml.name = find(library, "nvml" symbol, "nvml" older);
    NVML_FUNCTIONS(AS_LOOKUP)
    return NULL;
}

const char *nvml_explain(nvmlReturn_t error)
{
    static char text[128];
    const char *words = nvml.ErrorString ? nvml.ErrorString(error) : NULL;
    snprintf(text, sizeof text, "%.100s (NVML error %d)", words ? words : "no text", (int)error);
    return text;
}
