# What is installed beside the targets: headers, pkg-config files, the CMake package and the docs.

include(CMakePackageConfigHelpers)

set(staged ${PROJECT_BINARY_DIR}/to_install)

# The way from one directory to another, with no slash at its end.
function(verbena_relative result from to)
  file(RELATIVE_PATH path ${from} ${to})
  string(REGEX REPLACE "/$" "" path "${path}")
  set(${result} ${path} PARENT_SCOPE)
endfunction()

function(verbena_write_pc name directory prefix libdir includedir)
  get_target_property(abi_version ${name} VERBENA_ABI_VERSION)
  get_property(requires TARGET ${name} PROPERTY VERBENA_REQUIRES)
  get_property(needs TARGET ${name} PROPERTY VERBENA_STATIC_NEEDS)
  list(JOIN requires ", " requires)
  list(JOIN needs " " needs)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${directory}/lib${name}.pc @ONLY)
endfunction()

verbena_relative(pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX}/.)
verbena_relative(prefix_to_lib ${CMAKE_INSTALL_PREFIX}/. ${CMAKE_INSTALL_FULL_LIBDIR})
verbena_relative(prefix_to_include ${CMAKE_INSTALL_PREFIX}/. ${CMAKE_INSTALL_FULL_INCLUDEDIR})
verbena_relative(lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set(imports)
get_property(libraries GLOBAL PROPERTY VERBENA_LIBRARIES)
foreach(name ${libraries})
  verbena_write_pc(${name} ${PROJECT_BINARY_DIR}/lib/pkgconfig
                   [[${pcfiledir}/../..]] [[${pcfiledir}/..]] ${PROJECT_SOURCE_DIR}/include)
  verbena_write_pc(${name} ${staged} "\${pcfiledir}/${pc_to_prefix}"
                   "\${prefix}/${prefix_to_lib}" "\${prefix}/${prefix_to_include}")
  install(FILES ${staged}/lib${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
          COMPONENT devel)

  get_target_property(soversion ${name} SOVERSION)
  get_property(requires TARGET ${name} PROPERTY VERBENA_REQUIRES)
  get_property(needs TARGET ${name} PROPERTY VERBENA_STATIC_NEEDS)
  list(TRANSFORM requires REPLACE "^lib" "Verbena::")
  string(APPEND imports "_verbena_import(${name} ${soversion} \"${requires}\" \"${needs}\")\n")
endforeach()

configure_file(cmake/VerbenaConfig.cmake.in ${staged}/VerbenaConfig.cmake @ONLY)
write_basic_package_version_file(${staged}/VerbenaConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${staged}/VerbenaConfig.cmake ${staged}/VerbenaConfigVersion.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/Verbena COMPONENT devel)

install(DIRECTORY include/ TYPE INCLUDE COMPONENT devel FILES_MATCHING PATTERN *.h)

install(FILES LICENSE TYPE DOC COMPONENT runtime)
install(FILES README.md CONTRIBUTING.md TYPE DOC COMPONENT manual)
install(DIRECTORY docs examples TYPE DOC COMPONENT manual
        FILES_MATCHING REGEX "([.](md|svg|c|h)|/Makefile)$")
configure_file(cmake/name_manual_pages.cmake.in ${staged}/name_manual_pages.cmake @ONLY)
install(SCRIPT ${staged}/name_manual_pages.cmake COMPONENT manual)
