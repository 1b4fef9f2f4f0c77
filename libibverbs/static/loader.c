/*
 * The providers of libibverbs.a. cmake/Static.cmake renames each one's vb_provider, and defines
 * VB_BUILT_IN as PROVIDER(name) for each.
 */
#include "libibverbs/loader.h"

#define PROVIDER(name) extern const struct vb_provider vb_provider_##name;
VB_BUILT_IN
#undef PROVIDER

#define PROVIDER(name) &vb_provider_##name,
static const struct vb_provider *built_in[] = { VB_BUILT_IN };

int vb_providers_load(const char *call VB_UNUSED, struct vb_providers *providers)
{
	*providers = (struct vb_providers){ .loaded = built_in, .count = VB_ARRAY_SIZE(built_in) };
	for (size_t i = 0; i < providers->count; i++)
		vb_log(VB_LOG_DEBUG, "provider %s is built in", built_in[i]->name);
	return 0;
}

void vb_providers_release(struct vb_providers *providers VB_UNUSED)
{
}
