/* The host's RDMA adapters, with or without a device, and whether a provider drives each. */
#ifndef VB_UTILS_VERBENA_ADAPTERS_ADAPTERS_H
#define VB_UTILS_VERBENA_ADAPTERS_ADAPTERS_H

#include "utils/verbena/trial.h"

#define ADAPTERS_MOST 1024

struct adapter {
	/* Of its RDMA device; or, if it is dormant, its name on the bus. */
	char name[64];
	/* The kernel's driver or module, or "none". */
	char driver[64];
	/* It has no RDMA device, as when its driver is not loaded. */
	bool dormant;
	bool driven;
	/* The provider's name for it, or why there is none. */
	char detail[384];
};

struct adapters {
	unsigned int count;
	struct adapter each[ADAPTERS_MOST];
};

/* Asks the libraries in that directory. The caller frees it. If it is NULL, `trial` says why. */
struct adapters *adapters_find(const char *libraries, struct trial *trial);

/* Is this, the content of a PCI function's file `class`, an InfiniBand or fabric controller's? */
static inline bool adapters_class_is_fabric(double number)
{
	int class = (int)number / 256;

	return class == 0x0207 || class == 0x0208 || class == 0x0c06;
}

#endif
