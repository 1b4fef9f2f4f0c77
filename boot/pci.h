/* Where a device sits, as the part of its name that follows the protocol. */
#ifndef VB_BOOT_PCI_H
#define VB_BOOT_PCI_H

#include <stdbool.h>

/* Each gives text that the caller frees, or NULL if `device` has no such place. */
char *boot_onboard_place(const char *device);
char *boot_pci_place(const char *device, bool by_slot);

#endif
