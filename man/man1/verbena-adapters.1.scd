verbena-adapters(1)

# NAME

verbena-adapters - say which of this host's RDMA adapters Verbena drives

# SYNOPSIS

*verbena adapters* [*--undriven*]

# DESCRIPTION

Prints a line for each adapter, with its kernel driver. The package
verbena-system runs this before it is installed, and refuses unless the exit
status is 0. It needs no privilege.

```
mlx5_0 (driver mlx5_core): driven as mlx5
0000:5e:00.0 (driver irdma, no RDMA device yet): NOT DRIVEN: irdma has no provider
```

Each of the kernel's RDMA devices is matched to the installed providers as
*ibv_get_device_list*(3) does it, even if its node is missing. Verbena's
software devices are not listed.

Hardware that has no RDMA device, as when its driver is not loaded, is listed
by its name on the bus if:

- a module that needs the kernel's RDMA core claims it, by the running kernel's
  _modules.alias_ and _modules.dep_;
- its driver is be2net, cxgb4 or qede, whose RDMA modules claim nothing; or
- its PCI class is that of an InfiniBand or fabric controller.

It is left out if VFIO holds it.

# OPTIONS

*--undriven*
	List only those that Verbena does not drive.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# EXIT STATUS

0 if every adapter is driven, or there is none. 1 if one is not, 2 for a bad
command line, and 3 if they cannot be listed or the list cannot be printed.

# ERRORS

sysfs is not mounted
	As in a bare chroot. *SYSFS_PATH* names another place than _/sys_.

there are more than 1024
	No more adapters than that are examined.

# NOTES

A driven adapter may still lack what a program needs, such as DEVX on mlx5.

Without the module indexes, as in most containers, the first kind of hardware
above is not found.

It has run only on made-up sysfs trees.

# SEE ALSO

*verbena*(1), *verbena-doctor*(1), *verbena*(7)
