/* ARMv5 has no atomic instructions, so clang calls these. GCC's libatomic picks its own at load
 * time, which a static musl program cannot do; libgcc's __sync functions ask the kernel instead. */
#if defined(__arm__) && __ARM_ARCH < 6
#include <stddef.h>
#include <stdint.h>

#define NAMED(declaration, name)                                                                   \
    declaration __asm__(name);                                                                     \
    declaration

uint32_t sync_add(void *at, uint32_t value) __asm__("__sync_fetch_and_add_4");
uint8_t sync_add_byte(void *at, uint8_t value) __asm__("__sync_fetch_and_add_1");
uint32_t sync_swap(void *at, uint32_t value) __asm__("__sync_lock_test_and_set_4");
uint8_t sync_swap_byte(void *at, uint8_t value) __asm__("__sync_lock_test_and_set_1");

NAMED(uint32_t add(void *at, uint32_t value), "__atomic_fetch_add_4")
{
    return sync_add(at, value);
}

/* The agent's atomics have one byte or four. */
NAMED(void load(size_t size, void *at, void *to), "__atomic_load")
{
    if (size == 1)
        *(uint8_t *)to = sync_add_byte(at, 0);
    else
        *(uint32_t *)to = sync_add(at, 0);
}

NAMED(void exchange(size_t size, void *at, const void *from, void *to), "__atomic_exchange")
{
    if (size == 1)
        *(uint8_t *)to = sync_swap_byte(at, *(const uint8_t *)from);
    else
        *(uint32_t *)to = sync_swap(at, *(const uint32_t *)from);
}

NAMED(void store(size_t size, void *at, const void *from), "__atomic_store")
{
    exchange(size, at, from, &(uint32_t){0});
}

NAMED(uint32_t exchange_word(void *at, uint32_t value), "__atomic_exchange_4")
{
    return sync_swap(at, value);
}

NAMED(uint8_t exchange_byte(void *at, uint8_t value), "__atomic_exchange_1")
{
    return sync_swap_byte(at, value);
}
#endif
