/* Fields of firmware commands, by a program's own struct mlx5_ifc_NAME_bits: a byte per bit. */
#ifndef VERBENA_MLX5DV_COMMANDS_H
#define VERBENA_MLX5DV_COMMANDS_H

#include <infiniband/mlx5dv/base.h>

#ifdef __cplusplus
extern "C" {
#endif

#define __devx_nullp(type) ((struct mlx5_ifc_##type##_bits *)NULL)
#define __devx_st_sz_bits(type) sizeof(struct mlx5_ifc_##type##_bits)
#define __devx_bit_sz(type, field) sizeof(__devx_nullp(type)->field)
#define __devx_bit_off(type, field) offsetof(struct mlx5_ifc_##type##_bits, field)

#define DEVX_ST_SZ_BYTES(type) (__devx_st_sz_bits(type) / 8)
#define DEVX_ST_SZ_DW(type) (DEVX_ST_SZ_BYTES(type) / 4)
#define DEVX_ST_SZ_QW(type) (DEVX_ST_SZ_BYTES(type) / 8)
#define DEVX_UN_SZ_BYTES(type) (sizeof(union mlx5_ifc_##type##_bits) / 8)
#define DEVX_UN_SZ_DW(type) (DEVX_UN_SZ_BYTES(type) / 4)
#define DEVX_FLD_SZ_BYTES(type, field) (__devx_bit_sz(type, field) / 8)
#define DEVX_BYTE_OFF(type, field) (__devx_bit_off(type, field) / 8)
#define DEVX_ADDR_OF(type, command, field)                                                         \
	(&((unsigned char *)(command))[DEVX_BYTE_OFF(type, field)])

/* A narrow field lies within one big-endian word, whose bits are counted from the top. */
static inline uint32_t _devx_get(const void *command, size_t offset, size_t width)
{
	uint32_t word;

	memcpy(&word, (const char *)command + offset / 32 * 4, sizeof(word));
	return VERBENA_BE(32, word) << offset % 32 >> (32 - width);
}

static inline void _devx_set(void *command, uint32_t value, size_t offset, size_t width)
{
	uint32_t change =
		(value ^ _devx_get(command, offset, width)) << (32 - width) >> offset % 32;
	char *place = (char *)command + offset / 32 * 4;
	uint32_t word;

	memcpy(&word, place, sizeof(word));
	word ^= VERBENA_BE(32, change);
	memcpy(place, &word, sizeof(word));
}

static inline uint64_t _devx_get64(const void *command, size_t offset)
{
	uint64_t word;

	memcpy(&word, (const char *)command + offset / 64 * 8, sizeof(word));
	return VERBENA_BE(64, word);
}

static inline void _devx_set64(void *command, uint64_t value, size_t offset)
{
	uint64_t word = VERBENA_BE(64, value);

	memcpy((char *)command + offset / 64 * 8, &word, sizeof(word));
}

#define VERBENA_DEVX_FIELD(type, field) __devx_bit_off(type, field), __devx_bit_sz(type, field)
#define DEVX_GET(type, command, field) _devx_get(command, VERBENA_DEVX_FIELD(type, field))
#define DEVX_SET(type, command, field, value)                                                      \
	_devx_set(command, value, VERBENA_DEVX_FIELD(type, field))
#define DEVX_GET64(type, command, field) _devx_get64(command, __devx_bit_off(type, field))
#define DEVX_SET64(type, command, field, value)                                                    \
	_devx_set64(command, value, __devx_bit_off(type, field))
/* NOLINTBEGIN(bugprone-macro-parentheses): `field` is a member's name. */
#define DEVX_ARRAY_SET64(type, command, field, index, value)                                       \
	DEVX_SET64(type, command, field[index], value)
/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __cplusplus
}
#endif

#endif
