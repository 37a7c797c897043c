/* A site's file of kernel messages. The input is the file, a form feed, and a message. */
#include "tests/fuzz/fuzz.h"

#include "agent/rules/message_pattern.h"
#include "agent/rules/site_messages.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *feed = memchr(data, '\f', size);
    const size_t file_size = feed ? (size_t)(feed - data) : size;
    struct error err;
    struct message_table *table = site_messages_parse((const char *)data, file_size, "rows", &err);
    char *message = feed ? strndup((const char *)feed + 1, size - file_size - 1) : NULL;
    for (size_t i = 0; table && message && i < table->count; i++) {
        struct word device;
        if (message_pattern_fits(table->rows[i].pattern, message, &device) && device.length &&
            device.chars + device.length > message + strlen(message))
            abort();
    }
    free(message);
    free(table);
    return 0;
}
