/* Which kernel module makes an RDMA device of some hardware, by the running kernel's indexes. */
#ifndef VB_UTILS_VERBENA_ADAPTERS_MODULES_H
#define VB_UTILS_VERBENA_ADAPTERS_MODULES_H

struct module_alias;

/* The aliases of the modules that need the RDMA core. NULL where there is no index. */
struct module_alias *modules_read(void);
void modules_free(struct module_alias *aliases);

/* For hardware with this modalias, to which `driver` is bound. NULL if there is none. */
const char *modules_find(const struct module_alias *aliases, const char *modalias,
			 const char *driver);

#endif
