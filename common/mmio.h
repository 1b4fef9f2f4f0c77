/*
 * Ordering between this CPU and an adapter, and stores to its registers. Each barrier is named for
 * what it separates; a caller says in a comment what it pairs with.
 */
#ifndef VB_COMMON_MMIO_H
#define VB_COMMON_MMIO_H

#include <linux/types.h>
#include <stdint.h>
#include <string.h>

#include "common/compiler.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it must be a bare string. */
#define VB_BARRIER(instruction) __asm__ volatile(instruction ::: "memory")

#if defined(__x86_64__)
/* Only write-combining memory is reordered, and only sfence drains its buffers. */
#define VB_TO_DEVICE() VB_BARRIER("")
#define VB_FROM_DEVICE() VB_BARRIER("")
#define VB_TO_REGISTERS() VB_BARRIER("sfence")
#elif defined(__aarch64__)
/* An adapter is in the outer shareable domain. */
#define VB_TO_DEVICE() VB_BARRIER("dmb oshst")
#define VB_FROM_DEVICE() VB_BARRIER("dmb oshld")
#define VB_TO_REGISTERS() VB_BARRIER("dsb st")
#elif defined(__powerpc64__)
/* lwsync orders no access to a register. */
#define VB_TO_DEVICE() VB_BARRIER("sync")
#define VB_FROM_DEVICE() VB_BARRIER("lwsync")
#define VB_TO_REGISTERS() VB_BARRIER("sync")
#define VB_FROM_REGISTERS() VB_BARRIER("sync")
#elif defined(__riscv)
/* The compiler's full fence leaves out I/O. */
#define VB_TO_DEVICE() VB_BARRIER("fence iorw, iorw")
#define VB_FROM_DEVICE() VB_BARRIER("fence iorw, iorw")
#define VB_TO_REGISTERS() VB_BARRIER("fence iorw, iorw")
#else
#define VB_TO_DEVICE() __sync_synchronize()
#define VB_FROM_DEVICE() __sync_synchronize()
#define VB_TO_REGISTERS() __sync_synchronize()
#endif

#ifndef VB_FROM_REGISTERS
#define VB_FROM_REGISTERS() VB_FROM_DEVICE()
#endif

/* The adapter sees earlier stores to memory before later ones: a descriptor, then its record. */
VB_INLINE void vb_dma_publish(void)
{
	VB_TO_DEVICE();
}

/* Earlier loads are done before later loads and stores: an owner bit, then its entry. */
VB_INLINE void vb_dma_consume(void)
{
	VB_FROM_DEVICE();
}

/* Earlier stores to memory reach the adapter before later stores to its registers. */
VB_INLINE void vb_mmio_begin(void)
{
	VB_TO_REGISTERS();
}

/* Sends write-combined stores on their way, before a lock lets another CPU use the register. */
VB_INLINE void vb_mmio_flush(void)
{
	VB_TO_REGISTERS();
}

VB_INLINE void vb_mmio_write32(void *reg, __be32 value)
{
	*(volatile __be32 *)reg = value;
}

/* A 32-bit CPU stores the halves in address order, and its caller must hold a lock. */
VB_INLINE void vb_mmio_write64(void *reg, __be64 value)
{
#if UINTPTR_MAX > UINT32_MAX
	*(volatile __be64 *)reg = value;
#else
	__be32 halves[2];

	memcpy(halves, &value, sizeof(halves));
	vb_mmio_write32(reg, halves[0]);
	vb_mmio_write32((char *)reg + sizeof(halves[0]), halves[1]);
#endif
}

/* It is done before later loads, of registers too, as the kernel's readl() is. */
VB_INLINE __be32 vb_mmio_read32(const void *reg)
{
	__be32 value = *(const volatile __be32 *)reg;

	VB_FROM_REGISTERS();
	return value;
}

/* One aligned block of 64 bytes, each stored once and in ascending order, unlike memcpy(). */
VB_INLINE void vb_mmio_write_block(void *reg, const void *block)
{
#if defined(__x86_64__) || defined(__aarch64__)
	typedef uint64_t word __attribute__((vector_size(16)));
#else
	typedef uintptr_t word;
#endif

#pragma GCC unroll 16
	for (size_t i = 0; i < 64 / sizeof(word); i++)
		((volatile word *)reg)[i] = ((const word *)block)[i];
}

#endif
