/* What the package verbena-system means for adapters that came after it. */
#include <stdlib.h>

#include "common/system_package.h"
#include "utils/verbena/adapters/adapters.h"
#include "utils/verbena/doctor/checks.h"

/* One that has a device is that device's own finding. */
void check_system(struct findings *findings, const struct machine *machine)
{
	struct adapters *found;
	struct trial trial;

	if (!vb_system_package_is_installed())
		return;
	finding_add(findings, VERDICT_NOTE, "system",
		    "the package verbena-system puts Verbena's libraries before rdma-core's");
	found = adapters_find(machine->libraries, &trial);
	if (!found) {
		finding_add(findings, VERDICT_NOTE, "system", "cannot list the adapters: %s",
			    trial.why);
		return;
	}
	for (unsigned int i = 0; i < found->count; i++) {
		const struct adapter *adapter = &found->each[i];

		if (adapter->driven || !adapter->dormant)
			continue;
		finding_add(findings, VERDICT_WARNING, "system",
			    "programs will not see the adapter at %s once its driver is loaded: %s",
			    adapter->name, adapter->detail);
		fix_system(findings);
	}
	free(found);
}
