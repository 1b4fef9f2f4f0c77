/*
 * The devices and back ends that the process uses.
 *
 * Software devices are opened at the first call, and never change. The kernel's are opened when an
 * id or the program first needs them, and the table follows their coming and going. One that has
 * gone is closed when the table is next brought up to date, if nothing holds it.
 */
#ifndef VB_LIBRDMACM_DEVICE_H
#define VB_LIBRDMACM_DEVICE_H

#include "libibverbs/provider_cm.h"

/* Never freed. What is public here is valid while the device is held. */
struct cm_device {
	struct ibv_context *_Atomic context;
	/* For ids whose program names no PD. */
	struct ibv_pd *pd;
	uint8_t max_responder_resources;
	uint8_t max_initiator_depth;
	bool has_ece;

	/* The rest is device.c's. */
	struct cm_device *_Atomic next;
	struct ibv_device *listed;
	struct ibv_xrcd *xrcd;
	_Atomic int holders;
	bool gone;
};

struct cm_backend {
	const struct vb_cm_ops *ops;
	struct ibv_context *context;
};

/* Fails, and tries again next time, while there is no device. The rest needs its success. */
int cm_devices_load(const char *call);
/* Whether the kernel's connection manager is in use, or may be once a device is plugged in. */
bool cm_devices_expect_kernel(void);
/* Looks for the first kernel device, if one is expected. */
void cm_devices_probe_kernel(void);

/* Holds the device of a context that is held already, or is a software device's. */
struct cm_device *cm_device_hold(const struct ibv_context *context);
/* Opens and holds a kernel device. `index` is -1 if the kernel gives none. */
int cm_device_find(int index, __be64 guid, struct cm_device **device, struct vb_cm_text *why);
void cm_device_release(struct cm_device *device);
/* For ids whose program names no XRC domain. A failure has been explained. */
int cm_device_xrcd(struct cm_device *device, struct ibv_xrcd **xrcd);

static inline bool cm_device_is_iwarp(const struct cm_device *device)
{
	return device->listed->transport_type == IBV_TRANSPORT_IWARP;
}

/*
 * In the order in which they are offered an address: software devices on an interface, other
 * software devices, and the kernel's manager once it has had a device. So the count can grow, by
 * one.
 */
unsigned cm_backend_count(void);
unsigned cm_software_backend_count(void);
const struct cm_backend *cm_backend(unsigned index);

#endif
