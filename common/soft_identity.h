/*
 * How soft0's addresses follow from its fabric directory. The provider and the device's files in
 * sysfs both work them out here. All of it may run in a signal handler.
 */
#ifndef VB_COMMON_SOFT_IDENTITY_H
#define VB_COMMON_SOFT_IDENTITY_H

#include <stdint.h>
#include <sys/stat.h>

#include "common/random.h"

/* The usual fabric directory is this, and then the user's id. */
#define VB_FABRIC_STEM "/tmp/verbena-"
#define VB_BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

/* IBA 4.1.3: unicast LIDs run from 1 to 0xbfff. */
#define VB_UNICAST_LIDS 0xbfff

/* The boot id, or else the host's name; padded with zeros. */
struct vb_boot {
	uint64_t words[5];
};

static inline uint64_t vb_fabric_inode(const struct stat *directory)
{
	return vb_mix(directory->st_dev) ^ directory->st_ino;
}

static inline uint64_t vb_fabric_identity(uint64_t inode, const struct vb_boot *boot)
{
	for (size_t i = 0; i < sizeof(boot->words) / sizeof(*boot->words); i++)
		inode = vb_mix(inode + boot->words[i]);
	return inode;
}

/* A locally administered EUI-64, in a site-local subnet (IBA 4.1.1). In host order. */
static inline uint64_t vb_fabric_guid(uint64_t identity)
{
	return 0x02ULL << 56 | identity >> 8;
}

static inline uint64_t vb_fabric_subnet(uint64_t identity)
{
	return 0xfec0ULL << 48 | vb_mix(identity) >> 16;
}

static inline uint16_t vb_fabric_lid(uint64_t identity)
{
	return (uint16_t)(1 + identity % VB_UNICAST_LIDS);
}

#endif
