/* libnl for libibverbs.a. A static program cannot rely on dlopen(), so it is linked to libnl. */
#include "libibverbs/uverbs/libnl.h"

#define ADDRESS(name) name,
static const struct vb_libnl linked = { VB_LIBNL_FUNCTIONS(ADDRESS) };

const struct vb_libnl *_Atomic vb_libnl = &linked;

int vb_libnl_load(void)
{
	return 0;
}
