#include "providers/soft/fault/fault.h"

#include <errno.h>
#include <stdlib.h>

#include "providers/soft/fault/state.h"

#define CALL "ibv_get_device_list"

static int attach(struct soft_device *soft)
{
	struct fault_device *device;
	struct vb_fault_spec spec;
	struct vb_refusal why;

	if (!vb_fault_spec_read("VERBENA_FAULT", vb_word_of_variable("VERBENA_FAULT"), &spec, &why))
		return vb_fail(EINVAL, CALL ": %s", why.text);
	if (vb_fault_spec_is_empty(&spec))
		return 0;
	if (soft->protocol == SOFT_IWARP && vb_fault_spec_has(&spec, VB_FAULT_RNR))
		return vb_fail(EINVAL,
			       CALL ": %s cannot have the fault rnr, since iWARP has no RNR NAK; "
				    "use soft0 or a RoCE device",
			       soft_device_name(soft));
	device = calloc(1, sizeof(*device));
	if (!device)
		return soft_no_memory(CALL, sizeof(*device));
	device->soft = soft;
	device->spec = spec;
	vb_list_init(&device->waiting);
	soft_timer_init(&device->timer, fault_gates_expire);
	soft_timer_init(&device->outage, fault_port_up);
	soft->fault = device;
	fault_wrap_link(device);
	fault_wrap_verbs(device);
	fault_wrap_cm(device);
	return 0;
}

int soft_fault_attach(struct vb_device **listed)
{
	struct soft_device *soft = vb_container_of(*listed, struct soft_device, core);
	int cancel_state = soft_lifecycle_begin(soft->engine);
	int error = soft->fault || soft->contexts ? 0 : attach(soft);

	if (soft->fault && soft->fault->removed)
		*listed = NULL;
	soft_lifecycle_end(soft->engine, cancel_state);
	return error;
}
