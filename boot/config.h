/* boot.conf, as verbena-boot.conf(5) describes it. */
#ifndef VB_BOOT_CONFIG_H
#define VB_BOOT_CONFIG_H

#include <stdbool.h>

/* The kernel's field, which needs no terminator. */
#define BOOT_DESCRIPTION_MAX 64

enum boot_scheme {
	BOOT_BY_ONBOARD,
	BOOT_BY_SLOT,
	BOOT_BY_PCI,
	BOOT_BY_GUID,
	BOOT_BY_KERNEL,
	BOOT_SCHEMES
};

enum boot_layer {
	BOOT_IPOIB,
	BOOT_SRP,
	BOOT_SRP_TARGET,
	BOOT_ISER,
	BOOT_ISER_TARGET,
	BOOT_RDS,
	BOOT_NFS,
	BOOT_NFS_SERVER,
	BOOT_NVME,
	BOOT_NVME_TARGET,
	BOOT_LAYERS
};

/* Each `_chosen` is false while the setting is "auto", which is also its default. */
struct boot_config {
	bool names_chosen, layers_chosen, description_chosen;
	/* In order of preference. */
	enum boot_scheme schemes[BOOT_SCHEMES];
	int scheme_count;
	/* A bit for each enum boot_layer. */
	unsigned int layers;
	/* With %h, %d and %% still in it. Empty: leave descriptions alone. */
	char description[BOOT_DESCRIPTION_MAX + 1];
};

/*
 * Complains of each mistake and returns false, but always gives usable settings. A NULL path means
 * the installed file, which need not exist.
 */
bool boot_config_read(const char *path, struct boot_config *config);

/* Prints the settings in the file's own syntax. */
void boot_config_print(const struct boot_config *config);

#endif
