verbena-boot.conf(5)

# NAME

verbena-boot.conf - names, upper layers and descriptions of RDMA devices

# SYNOPSIS

_/etc/verbena/boot.conf_, or _etc/verbena/boot.conf_ under a private prefix

# DESCRIPTION

Each line is _SETTING_ *=* _VALUE_, in UTF-8. A *#* starts a comment. Commas or
spaces divide a list. Case, hyphens and underscores in keywords do not matter.
Every setting is *auto* by default, and the file need not exist. A line that
says *auto* gives way to a later one.

A mistake is reported with its file and line, and the rest of the file still
applies. *verbena-boot check* shows how the file is read.

# SETTINGS

## names

A list of schemes. The first that applies to a device gives its name; if none
does, it keeps the kernel's. A name begins with the protocol of the first port:
*ib*, *roce*, *iw*, *opa*, *usnic*, or else *rdma*. The names are rdma-core's.

*onboard*
	*o*_INDEX_, from the firmware's number for a built-in adapter: ibo1.

*pci*
	The adapter's place, as letters that are each followed by a number: *P* for a
	domain other than 0; *p* and *s* for the bus and device;
	*f* for the function, if there are several; *v* for a virtual
	function; *S* for a subfunction. All are decimal:
	0000:3b:00.1 is rocep59s0f1. The virtual functions of an adapter with only
	one function get no number, so they collide with it and keep the kernel's
	names.

*slot*
	Like *pci*, with *s* and the number of the hot-plug slot in place of the bus
	and device: roces7f1. rdma-core documents such names, but version 44 does not
	give them, so *auto* does not either.

*guid*
	*x* and the node GUID in 16 hexadecimal digits. This applies to rxe and siw
	too, as in rdma-core 44 (65 passes them over), but not to a device whose GUID
	is still zero.

*kernel*
	Keep the name. An empty list means this too, and so does a misspelt scheme,
	so that its devices do not get the next scheme's names.

*auto*
	*onboard, pci*.

A change applies to devices that appear later, and to *verbena-boot name*.

## layers

The upper layers to load. Several lines add up. A module's name is accepted in
place of its layer's.

|[ *Layer*
:[ *Module*
:[ *For*
|  ipoib
:  ib_ipoib
:  IP over InfiniBand and Omni-Path only
|  srp, srp-target
:  ib_srp, ib_srpt
:  SCSI RDMA Protocol
|  iser, iser-target
:  ib_iser, ib_isert
:  iSCSI over RDMA
|  rds
:  rds_rdma
:  Reliable Datagram Sockets
|  nfs, nfs-server
:  xprtrdma, svcrdma
:  NFS over RDMA
|  nvme, nvme-target
:  nvme_rdma, nvmet_rdma
:  NVMe over Fabrics

*none* loads no layer. *auto* is *ipoib, iser, nfs, nfs-server*, and may be part
of a list. While *auto* stands alone, a module that the kernel lacks is no
failure.

After a change, run *verbena-boot load*. Nothing is ever unloaded.

## description

The node description, which the subnet manager and fabric tools show. *%h* is
the host name up to its first dot, *%d* the device's name and *%%* a percent
sign. Quotes around it keep spaces at its ends and a *#* after a space. It may
have 64 bytes, and the result is cut to as many. *none* leaves descriptions
alone. *auto* is *%h %d*.

After a change, restart _verbena-description.service_.

# BESIDE RDMA-CORE

While rdma-core's _60-rdma-persistent-naming.rules_ is installed, it names the
devices, and while its _rdma-ndd.service_ is, that describes them. To hand either
job to Verbena, mask that file and give the setting a value other than *auto*.
Both load their own modules, which does no harm.

# EXAMPLE

```
names = pci, guid
layers = auto, nvme, srp
description = %h rack 4 %d
```

# SEE ALSO

*verbena-boot*(8)
