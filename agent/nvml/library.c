#include "agent/nvml/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>

struct nvml nvml;

static const char *path; /* null if it is not known */
static struct stat loaded;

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
    AS_LOOKUP(DeviceGetGpuFabricInfo, "DeviceGetGpuFabricInfo", "")
    AS_LOOKUP(DeviceGetGpuFabricInfoV, "DeviceGetGpuFabricInfoV", "")
    const struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0 && stat(map->l_name, &loaded) == 0)
        path = map->l_name;
    return NULL;
}

bool nvml_is_outdated(void)
{
    struct stat now;
    return path && stat(path, &now) == 0 &&
           (now.st_dev != loaded.st_dev || now.st_ino != loaded.st_ino);
}

const char *nvml_explain(nvmlReturn_t error)
{
    static char text[128];
    const char *words = nvml.ErrorString ? nvml.ErrorString(error) : NULL;
    snprintf(text, sizeof text, "%.100s (NVML error %d)", words ? words : "no text", (int)error);
    return text;
}
