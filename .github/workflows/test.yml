name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.command }}
    strategy:
      fail-fast: false
      matrix:
        command: [./dev test, ./dev test package, ./dev test storage]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The suites use Debian 12's programs and kernel packages. They make namespaces and mounts, copy
    # between processes and turn ASLR off, all of which Docker forbids by default. QEMU needs no KVM.
    container:
      image: debian:12
      options: --privileged --init --shm-size=2g --ulimit memlock=-1
    steps:
      # Without git, the checkout would be a tarball, and the lint suite could not list its files.
      - name: Install git
        run: |
          apt-get -qq update
          apt-get -qq install --yes --no-install-recommends ca-certificates git
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - name: Let unprivileged tests make namespaces and copy between processes
        working-directory: /proc/sys/kernel
        run: |
          for switch in apparmor_restrict_unprivileged_userns yama/ptrace_scope; do
            if [ -e "$switch" ]; then echo 0 >"$switch"; fi
          done
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ${{ matrix.command }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ strategy.job-index }}
          path: build/**/*.log
