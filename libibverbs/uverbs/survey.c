#include "libibverbs/uverbs/survey.h"

#include <stdlib.h>

#include "libibverbs/uverbs/scan.h"

#define CALL "looking for adapters"

int vb_uverbs_survey(vb_survey_visit *visit, void *data)
{
	struct vb_providers providers;
	struct vb_scan scan = { 0 };
	int error = vb_providers_load(CALL, &providers);

	if (!error && vb_kernel_has_rdma())
		error = vb_scan_kernel(CALL, &scan);
	for (size_t i = 0; !error && i < scan.count; i++) {
		char reason[VB_SENTENCE_MAX] = "";
		const struct vb_driver *driver =
			vb_match_driver(&providers, &scan.devices[i], reason);

		visit(data, scan.devices[i].name, driver ? driver->name : NULL, reason);
	}
	free(scan.devices);
	vb_providers_release(&providers);
	return error;
}

int vb_uverbs_foresee(const char *module, const char *modalias, const char **driver)
{
	struct vb_providers providers;
	int error = vb_providers_load(CALL, &providers);
	const struct vb_driver *found =
		error ? NULL : vb_match_module(&providers, module, modalias);

	*driver = found ? found->name : NULL;
	vb_providers_release(&providers);
	return error;
}
