# shellcheck shell=bash
# Installs what a job lacks. Nothing touches the network while every probe succeeds.

# A probe looks for the thing itself, so a tool that came from elsewhere than a package counts.
#   group    probe    argument                     apt                dnf
PACKAGES='
    build    program  cc                           gcc                gcc
    build    header   stdio.h                      libc6-dev          glibc-devel
    build    header   rdma/ib_user_verbs.h         linux-libc-dev     kernel-headers
    build    module   libnl-3.0                    libnl-3-dev        libnl3-devel
    build    module   libnl-route-3.0              libnl-route-3-dev  libnl3-devel
    build    program  cmake                        cmake              cmake
    build    program  ninja                        ninja-build        ninja-build
    build    program  pkg-config                   pkgconf            pkgconf-pkg-config
    build    program  scdoc                        scdoc              scdoc
    python   program  /usr/bin/python3             python3            python3
    python   program  setpriv                      util-linux         util-linux
    cmocka   header   cmocka.h                     libcmocka-dev      libcmocka-devel
    perftest program  /usr/bin/ib_send_lat         perftest           perftest
    stock    program  /usr/bin/ibv_devinfo         ibverbs-utils      libibverbs-utils
    stock    program  /usr/bin/rping               rdmacm-utils       librdmacm-utils
    stock    file     /etc/libibverbs.d/rxe.driver ibverbs-providers  libibverbs
    model    header   infiniband/mlx4dv.h          libibverbs-dev     rdma-core-devel
    model    program  ip                           iproute2           iproute
    hosts    header   isa-l/crc.h                  libisal-dev        isa-l-devel
    hosts    program  ip                           iproute2           iproute
    hosts    program  /usr/sbin/nft                nftables           nftables
    hosts    program  /usr/sbin/ethtool            ethtool            ethtool
    hosts    program  hostname                     hostname           hostname
    strace   program  /usr/bin/strace              strace             strace
    graphviz program  /usr/bin/dot                 graphviz           graphviz
    guest    program  qemu-system-x86_64           qemu-system-x86    qemu-system-x86-core
    guest    static   /bin/busybox                 busybox-static     busybox
    guest    program  cpio                         cpio               cpio
    guest    program  /sbin/depmod                 kmod               kmod
    guest    program  xz                           xz-utils           xz
    guest    program  make                         make               make
    guest    runtime  libelf.so.1                  libelf1            elfutils-libelf
    guest    runtime  libpython3.11.so.1.0         libpython3.11      python3-libs
    guest    program  /usr/bin/strace              strace             strace
    guest    program  /usr/bin/rdma                iproute2           iproute
    boot     program  /usr/bin/systemd-analyze     systemd            systemd
    boot     runtime  libkmod.so.2                 libkmod2           kmod-libs
    ucx      program  /usr/bin/ucx_perftest        ucx-utils          ucx
    programs program  /usr/bin/fi_pingpong         libfabric-bin      libfabric
    programs runtime  libpython3.11.so.1.0         libpython3.11      python3-libs
    programs program  /usr/bin/qperf               qperf              qperf
    programs program  /usr/bin/fio                 fio                fio-engine-rdma
    programs program  /usr/bin/dtest               dapl2-utils        dapl-utils
    mpi      program  /usr/bin/mpirun.openmpi      openmpi-bin        openmpi
    mpi      module   ompi-c                       libopenmpi-dev     openmpi-devel
    mpi      program  /usr/bin/mpiexec.hydra       mpich              mpich
    mpi      module   mpich                        libmpich-dev       mpich-devel
    source   header   rdma/rdma_cma.h              librdmacm-dev      rdma-core-devel
    source   header   infiniband/verbs.h           libibverbs-dev     rdma-core-devel
    source   program  make                         make               make
    valgrind program  /usr/bin/valgrind            valgrind           valgrind
    gcov     program  gcov                         gcc                gcc
    cross    program  aarch64-linux-gnu-gcc        gcc-aarch64-linux-gnu gcc-aarch64-linux-gnu
    cross    file     /usr/aarch64-linux-gnu/include/stdio.h libc6-dev-arm64-cross sysroot-aarch64-glibc
    cross    program  powerpc64le-linux-gnu-gcc    gcc-powerpc64le-linux-gnu gcc-powerpc64le-linux-gnu
    cross    file     /usr/powerpc64le-linux-gnu/include/stdio.h libc6-dev-ppc64el-cross sysroot-ppc64le-glibc
    manual   program  groff                        groff-base         groff-base
    manual   program  man                          man-db             man-db
    deb      program  dh                           debhelper          debhelper
    deb      file     /usr/share/build-essential/list build-essential dpkg-dev
    rpm      program  rpmbuild                     rpm                rpm-build
    distro   program  lintian                      lintian            lintian
    distro   program  /usr/sbin/debootstrap        debootstrap        debootstrap
    distro   program  rpmlint                      rpmlint            rpmlint
    distro   program  cpio                         cpio               cpio
    abi      program  readelf                      binutils           binutils
    abi      program  c++                          g++                gcc-c++
    asan     runtime  libasan.so                   gcc                libasan
    asan     runtime  libubsan.so                  gcc                libubsan
    tsan     runtime  libtsan.so                   gcc                libtsan
    top      import   prometheus_client            python3-prometheus-client python3-prometheus_client
    top      program  dash                         dash               dash
    tshark   program  tshark                       tshark             wireshark-cli
    fuzz     program  clang                        clang              clang
    fuzz     clang    fuzzer                       libclang-rt-dev    compiler-rt
    install  program  git                          git                git-core
    install  runtime  libc.a                       libc6-dev          glibc-static
    install  file     /usr/share/bash-completion/bash_completion bash-completion bash-completion
    lint     program  git                          git                git-core
    lint     program  /usr/bin/clang-format        clang-format       clang-tools-extra
    lint     program  /usr/bin/clang-tidy          clang-tidy         clang-tools-extra
    lint     program  /usr/bin/shellcheck          shellcheck         ShellCheck
    lint     program  /usr/bin/flake8              flake8             python3-flake8
    lint     program  /usr/bin/mypy                mypy               python3-mypy
    lint     program  /usr/bin/sparse              sparse             sparse
'

have_program() { command -v "$1"; }
have_file() { [ -e "$1" ]; }
have_import() { /usr/bin/python3 -c "import $1"; }
have_static() { [ -x "$1" ] && ! ldd "$1"; }
have_header() { cc -E -include "$1" -x c /dev/null; }
have_module() { pkg-config --exists "$1"; }
have_clang() { compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.$1*.a"; }
have_runtime() { [ -e "$(cc -print-file-name="$1")" ]; }

# missing_packages MANAGER GROUP...
missing_packages() {
	local manager=$1 group probe argument apt dnf
	shift
	while read -r group probe argument apt dnf; do
		[[ -n $group && " $* " == *" $group "* ]] || continue
		"have_$probe" "$argument" >/dev/null 2>&1 && continue
		if [ "$manager" = dnf ]; then echo "$dnf"; else echo "$apt"; fi
	done <<<"$PACKAGES" | sort -u
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_with_apt() {
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
	local install=(install --yes --no-install-recommends "$@")
	# The package lists may be absent or stale; fetch them only then.
	as_root "${apt[@]}" "${install[@]}" 2>/dev/null && return
	as_root "${apt[@]}" update || true # one dead source should not stop the others
	as_root "${apt[@]}" "${install[@]}"
}

install_with_dnf() {
	as_root dnf install --quiet --assumeyes "$@"
}

# require GROUP...
require() {
	local manager=apt missing
	if ! command -v apt-get >/dev/null && command -v dnf >/dev/null; then manager=dnf; fi
	mapfile -t missing < <(missing_packages "$manager" "$@")
	[ ${#missing[@]} != 0 ] || return 0
	command -v apt-get >/dev/null || command -v dnf >/dev/null ||
		die "neither apt nor dnf is here; install what Debian calls: ${missing[*]}"

	echo "Installing ${missing[*]}" >&2
	"install_with_$manager" "${missing[@]}" >/dev/null || die "could not install ${missing[*]}"
	mapfile -t missing < <(missing_packages "$manager" "$@")
	[ ${#missing[@]} = 0 ] || die "still missing after installing: ${missing[*]}"
}
