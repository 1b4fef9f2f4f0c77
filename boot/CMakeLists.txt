# A relative directory is under the prefix.
set(VERBENA_UDEV_RULES_DIR lib/udev/rules.d CACHE STRING "Where udev rules are installed")
set(VERBENA_SYSTEMD_UNIT_DIR lib/systemd/system CACHE STRING "Where systemd units are installed")
set(VERBENA_CONFIG_DIR "" CACHE STRING "Where boot.conf is installed; by default SYSCONFDIR/verbena")

if(VERBENA_CONFIG_DIR)
  set(config_dir ${VERBENA_CONFIG_DIR})
else()
  set(config_dir ${CMAKE_INSTALL_SYSCONFDIR}/verbena)
endif()

set(config ${config_dir}/boot.conf)
if(NOT IS_ABSOLUTE ${config})
  get_filename_component(sbin ${CMAKE_INSTALL_SBINDIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH config ${sbin} ${CMAKE_INSTALL_PREFIX}/${config})
endif()

# The library exports none of its netlink code, so the same sources are linked in here.
set(core ${PROJECT_SOURCE_DIR}/libibverbs)
add_executable(verbena-boot
  config.c describe.c device.c main.c modules.c name.c pci.c rdma_core.c say.c uevent.c
  ${core}/log.c ${core}/sentence.c ${core}/uverbs/admin.c ${core}/uverbs/libnl.c
  ${core}/uverbs/netlink.c)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libnl REQUIRED libnl-3.0 libnl-route-3.0)
target_include_directories(verbena-boot SYSTEM PRIVATE ${libnl_INCLUDE_DIRS})
target_compile_definitions(verbena-boot PRIVATE VB_BOOT_CONFIG="${config}")
target_link_libraries(verbena-boot PRIVATE common tool ${CMAKE_DL_LIBS})
set_target_properties(verbena-boot PROPERTIES INSTALL_RPATH "")

install(TARGETS verbena-boot DESTINATION ${CMAKE_INSTALL_SBINDIR} COMPONENT boot)
install(FILES udev/00-verbena-permissions.rules udev/90-verbena-drivers.rules
        DESTINATION ${VERBENA_UDEV_RULES_DIR} COMPONENT boot)
install(FILES systemd/verbena-adapter.target DESTINATION ${VERBENA_SYSTEMD_UNIT_DIR} COMPONENT boot)
configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake COMPONENT boot)
