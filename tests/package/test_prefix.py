"""`cmake --install`: any prefix, moved afterwards, and what developers find in it."""

import json
import re
import shutil

import support
from harness import SOURCE, check
from support import UNAIDED

COMPONENTS = ("runtime", "soft", "utils", "devel", "boot", "manual", "manual-devel", "manual-boot")
SOFT_IS_MISSING = "soft0.*not installed; it is in the package verbena-soft"


def check_no_path_left(box, prefix, *paths, installed_at=None):
    """No text file names these paths, and every search path starts at $ORIGIN and stays inside.

    Only udev's and systemd's files, which cannot be relative, may say where they were installed.
    """
    searched = 0
    for file in prefix.rglob("*"):
        if file.is_symlink():
            check(file.exists() and prefix in file.resolve().parents, f"{file} leads outside")
        elif file.is_file():
            content = file.read_bytes()
            if content.startswith(b"\x7fELF"):
                for rpath in support.dynamic_entries(box, file, "RPATH", "RUNPATH"):
                    target = (file.parent / f"./{rpath.removeprefix('$ORIGIN')}").resolve()
                    check(rpath.startswith("$ORIGIN") and target == support.libdir(prefix),
                          f"{file} searches '{rpath}'")
                    searched += 1
            elif b"\0" not in content:
                for_boot = file.suffix in (".rules", ".service")
                named = [path for path in (*paths, None if for_boot else installed_at)
                         if path and f"{path}/".encode() in content]
                check(not named, f"{file} names {named}")
    check(searched > 10, f"only {searched} files have a search path")


def check_runs(box, prefix):
    rping = prefix / "bin/rping"
    box.run(["ldd", rping], UNAIDED).expect(*(rf"lib{name}\.so\.1 => {re.escape(str(prefix))}/"
                                              for name in ("ibverbs", "rdmacm")))
    before = support.bytes_carried(box, prefix)
    support.check_rping(box, [rping])
    support.check_rping(box, [prefix / "bin/verbena", "run", "--", rping],
                        {"VERBENA_DEVICES": None, "TMPDIR": str(box.dir)})
    check(support.bytes_carried(box, prefix) > before, "soft0 counted nothing")


def check_pkg_config(box, prefix):
    flags = support.pkg_config(box, prefix, "--cflags", "--libs", "libibverbs", "librdmacm")
    read = support.build_examples(box, ["-H", *flags])
    for header in ("infiniband/verbs.h", "rdma/rdma_cma.h"):
        check(re.search(rf" {re.escape(str(prefix))}/.*{header}$", read, re.MULTILINE),
              f"{header} did not come from {prefix}")
    support.check_examples(box, prefix, box.dir)


def check_cmake_package(box, prefix, suffix=""):
    project = box.dir / "project"
    shutil.rmtree(project, ignore_errors=True)
    shutil.copytree(support.EXAMPLES, project)
    (project / "direct.c").write_text(
        "#include <infiniband/mlx5dv.h>\n"
        "int main(void) { return mlx5dv_is_supported(ibv_get_device_list(NULL)[0]) ? 1 : 0; }\n")
    (project / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(User C)
        find_package(Verbena 0.1 REQUIRED)
        find_package(Verbena REQUIRED)
        foreach(role client server)
          add_executable(${{role}} ${{role}}.c connection.c)
          target_link_libraries(${{role}} Verbena::rdmacm{suffix})
        endforeach()
        add_executable(direct direct.c)
        target_link_libraries(direct Verbena::mlx5{suffix} Verbena::ibverbs{suffix})
    """)
    # Debian's CMake does not look in lib64.
    where = (f"-DVerbena_DIR={prefix}/lib64/cmake/Verbena" if (prefix / "lib64").exists()
             else f"-DCMAKE_PREFIX_PATH={prefix}")
    box.run(["cmake", "-G", "Ninja", "-S", project, "-B", project / "build", where]).expect()
    box.run(["cmake", "--build", project / "build"]).expect()
    needed = support.dynamic_entries(box, project / "build/client", "NEEDED")
    check(("librdmacm.so.1" in needed) == (not suffix), f"it needs {needed}")
    support.check_examples(box, prefix, project / "build")
    box.run([project / "build/direct"], UNAIDED).expect()


class Clone:
    """One clone and build, installed with each LIBDIR. The prefixes then move; the clone goes."""

    LIBDIRS = ("lib", "lib64", "multiarch")

    def __init__(self):
        self.place = None
        self.ready = False

    def prefix(self, box, layout):
        if not self.place:
            self.make(box)
        check(self.ready, "the clone did not build")
        return self.place / "moved" / layout

    def make(self, box):
        self.place = support.lasting_directory()
        checkout, first = self.place / "checkout", self.place / "first"
        build = checkout / "build"
        box.run(["git", "clone", "--quiet", support.snapshot().as_uri(), checkout]).expect()
        box.run([checkout / "dev", "build"], timeout=600).expect()
        support.install(box, first / "lib", build=build)
        support.install(box, first / "spaced", build=build)
        triplet = box.run(["cc", "-print-multiarch"]).output.strip() or "x86_64-linux-gnu"
        # RPM's macros give an absolute LIBDIR.
        for layout, libdir in (("lib64", first / "lib64/lib64"), ("multiarch", f"lib/{triplet}")):
            box.run(["cmake", build, f"-DCMAKE_INSTALL_PREFIX={first / layout}",
                     f"-DCMAKE_INSTALL_LIBDIR={libdir}"]).expect()
            box.run(["cmake", "--build", build], timeout=600).expect()
            box.run(["cmake", "--install", build]).expect()
            check((first / layout / libdir / "libibverbs.so.1").exists(), f"{libdir} is not used")
        (first / "spaced").rename(first / "with a space")
        first.rename(self.place / "moved")
        shutil.rmtree(checkout)
        self.ready = True


def cloned(box, clone, layout, then):
    then(box, clone.prefix(box, layout))


def cloned_names_no_path(box, clone, layout):
    check_no_path_left(box, clone.prefix(box, layout), clone.place / "checkout",
                       installed_at=clone.place)


def names_no_path(box):
    prefix = support.shared_prefix(box)
    check_no_path_left(box, prefix, SOURCE, box.build, installed_at=prefix.parent)


def installs_to_a_prefix_with_a_space(box):
    check_runs(box, support.install(box, box.dir.resolve() / "my prefix"))


def static_cmake_package(box):
    check_cmake_package(box, support.shared_prefix(box), "_static")


def destdir(box):
    stage, prefix = box.dir.resolve() / "stage", box.dir.resolve() / "final"
    support.install(box, prefix, destdir=stage)
    check(not prefix.exists(), "something was written outside DESTDIR")
    (stage / prefix.relative_to("/")).rename(prefix)
    check(not support.files_in(stage), f"outside the prefix: {support.files_in(stage)}")
    check(support.files_in(prefix) == support.files_in(support.shared_prefix(box)),
          "DESTDIR changes what is installed")
    check_no_path_left(box, prefix, stage, installed_at=prefix)
    check_runs(box, prefix)


def components_divide_the_files(box):
    rest = support.files_in(support.shared_prefix(box))
    for component in COMPONENTS:
        files = support.files_in(support.install(box, box.dir / component, component))
        check(files and files <= rest, f"{component} is empty, or repeats {files - rest}")
        rest -= files
    check(not rest, f"in no component: {rest}")


def holds_the_whole_product(box):
    """Every program, library, provider and header, and nothing of the tests'."""
    prefix = support.shared_prefix(box)
    programs = support.files_in(prefix / "bin") | support.files_in(prefix / "sbin")
    check(programs == support.files_in(box.bin), f"the installed programs are {programs}")
    for built, installed in ((SOURCE / "include", prefix / "include"),
                             (box.lib / "verbena", support.libdir(prefix) / "verbena")):
        difference = support.files_in(built) ^ support.files_in(installed)
        check(not difference, f"{built} and {installed} differ in {difference}")
    missing = support.files_in(box.lib) - support.files_in(support.libdir(prefix))
    check(not missing, f"not installed: {missing}")


def without_the_soft_component(box):
    prefix = support.install(box, box.dir / "prefix", "runtime", "utils")
    run = [prefix / "bin/verbena", "run"]
    no_adapter = {**UNAIDED, "VERBENA_DEVICES": None, "SYSFS_PATH": str(box.dir)}
    box.run([*run, "--local", "true"], no_adapter).expect(SOFT_IS_MISSING, status=125)
    box.run([*run, "true"], {"VERBENA_DEVICES": "soft0"}).expect(SOFT_IS_MISSING, status=125)
    box.run([prefix / "bin/ibv_devices"], UNAIDED).expect(SOFT_IS_MISSING, status=1)
    box.run([*run, "echo", "ran"], no_adapter).expect(SOFT_IS_MISSING, "^ran$")
    status = [prefix / "bin/verbena", "status"]
    box.run(status, no_adapter).expect(SOFT_IS_MISSING)
    box.run([*status, "--json"], no_adapter).expect(r'"devices": \[\s*\]')
    support.install(box, prefix, "soft")
    check_runs(box, prefix)


def launcher_finds_pkg_config_files(box):
    prefix = support.shared_prefix(box)
    run, ours = [prefix / "bin/verbena", "run", "--"], support.libdir(prefix) / "pkgconfig"
    box.run([*run, "pkg-config", "--modversion", "libibverbs"], UNAIDED).expect(r"\.65\.0$")
    result = box.run([*run, *run, "printenv", "PKG_CONFIG_PATH"], {"PKG_CONFIG_PATH": "/opt/a"})
    result.expect(rf"\A{ours}:/opt/a$")


def launcher_finds_the_manual(box):
    prefix = support.shared_prefix(box)
    run, ours = [prefix / "bin/verbena", "run", "--"], prefix / "share/man"
    for page in ("ibv_post_send", "rping"):
        box.run([*run, "man", "-w", page], UNAIDED).expect(rf"\A{ours}/man\d/")
    # The empty entry keeps the system's manuals.
    box.run([*run, *run, "printenv", "MANPATH"], UNAIDED).expect(rf"\A{ours}:$")
    box.run([*run, "printenv", "MANPATH"], {"MANPATH": "/opt/a"}).expect(rf"\A{ours}:/opt/a$")


def launcher_offers_only_what_is_installed(box):
    prefix = support.install(box, box.dir / "prefix", "runtime", "soft", "utils")
    box.run([prefix / "bin/verbena", "run", "printenv", "PKG_CONFIG_PATH", "MANPATH"],
            UNAIDED).expect(r"\A\Z", status=1)


def turns_lto_off(box, setting):
    box.run(["cmake", "-G", "Ninja", "-S", SOURCE, "-B", "build", "-DCMAKE_BUILD_TYPE=Release",
             "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", f"-D{setting}"], timeout=120).expect()
    commands = json.loads((box.dir / "build/compile_commands.json").read_text())
    check(len(commands) > 100, f"only {len(commands)} files are compiled")
    for each in commands:
        flags = re.findall(r" -f(?:no-)?lto", each["command"])
        check(flags[-1:] != [" -flto"], f"link-time optimisation is on: {each['command']}")


def dev_has_help_and_version(box):
    version = box.run([box.bin / "verbena", "--version"]).expect().output.split()[-1]
    box.run([SOURCE / "dev", "--version"]).expect(rf"\Adev \(Verbena\) {re.escape(version)}$")
    box.run([SOURCE / "dev", "--help"]).expect("^Usage: ./dev", "--version")


def register(suite):
    for test in (holds_the_whole_product, components_divide_the_files, destdir, names_no_path,
                 installs_to_a_prefix_with_a_space, without_the_soft_component,
                 static_cmake_package, launcher_finds_pkg_config_files, launcher_finds_the_manual,
                 launcher_offers_only_what_is_installed, dev_has_help_and_version):
        suite.add(f"prefix {test.__name__.replace('_', ' ')}", test)
    for setting in ("CMAKE_C_FLAGS=-flto", "CMAKE_C_FLAGS_RELEASE=-flto=auto",
                    "CMAKE_INTERPROCEDURAL_OPTIMIZATION=ON",
                    "CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE=ON"):
        suite.add(f"prefix turns LTO off under {setting}", turns_lto_off, setting)
    clone = Clone()
    for layout in (*Clone.LIBDIRS, "with a space"):
        name = f"clone, {layout}, moved:"
        suite.add(f"{name} rping", cloned, clone, layout, check_runs)
        suite.add(f"{name} pkg-config", cloned, clone, layout, check_pkg_config)
        suite.add(f"{name} CMake package", cloned, clone, layout, check_cmake_package)
        suite.add(f"{name} no path left", cloned_names_no_path, clone, layout)
