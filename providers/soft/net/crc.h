/* The wire protocols' checksums. They are ISA-L's, which is loaded for the first network device. */
#ifndef VB_SOFT_NET_CRC_H
#define VB_SOFT_NET_CRC_H

#include <stddef.h>
#include <stdint.h>

struct net_crc_functions {
	uint32_t (*gzip)(uint32_t crc, const unsigned char *data, uint64_t length);
	unsigned int (*iscsi)(unsigned char *data, int length, unsigned int crc);
};

extern struct net_crc_functions net_crc_functions __attribute__((visibility("hidden")));

/* Before either function is used. A failure is explained in the name of `call`. */
int net_crc_load(const char *call);

/* Both go on from the finished CRC of the bytes before, which for no bytes is 0. */

/* Ethernet's CRC-32, for the ICRC. */
static inline uint32_t net_crc32(uint32_t crc, const void *data, size_t length)
{
	return net_crc_functions.gzip(crc, data, length);
}

/* Castagnoli's, for MPA. `length` is below 2 GiB. */
static inline uint32_t net_crc32c(uint32_t crc, const void *data, size_t length)
{
	return ~net_crc_functions.iscsi((unsigned char *)data, (int)length, ~crc);
}

#endif
