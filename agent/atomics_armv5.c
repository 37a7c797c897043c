/* ARMv5 has no atomic instructions, so clang calls these. GCC's libatomic picks its own at load
 * time, which a static musl program cannot do; libgcc's __sync functions ask the kernel instead. */
#if defined(__arm__) && __ARM_ARCH < 6
#include <stdint.h>

#define NAMED(declaration, name) declaration __asm__(name)

#define ATOMICS(type, bytes)                                                                       \
    NAMED(type add_##bytes(volatile void *, type), "__sync_fetch_and_add_" #bytes);                \
    NAMED(type swap_##bytes(volatile void *, type), "__sync_lock_test_and_set_" #bytes);           \
    NAMED(type load_##bytes(volatile void *at), "__atomic_load_" #bytes);                          \
    NAMED(void store_##bytes(volatile void *at, type value), "__atomic_store_" #bytes);            \
    NAMED(type exchange_##bytes(volatile void *at, type value), "__atomic_exchange_" #bytes);      \
    NAMED(type fetch_add_##bytes(volatile void *at, type value), "__atomic_fetch_add_" #bytes);    \
    type load_##bytes(volatile void *at)                                                           \
    {                                                                                              \
        return add_##bytes(at, 0);                                                                 \
    }                                                                                              \
    void store_##bytes(volatile void *at, type value)                                              \
    {                                                                                              \
        swap_##bytes(at, value);                                                                   \
    }                                                                                              \
    type exchange_##bytes(volatile void *at, type value)                                           \
    {                                                                                              \
        return swap_##bytes(at, value);                                                            \
    }                                                                                              \
    type fetch_add_##bytes(volatile void *at, type value)                                          \
    {                                                                                              \
        return add_##bytes(at, value);                                                             \
    }

ATOMICS(uint8_t, 1)
ATOMICS(uint32_t, 4)
#endif
