# The manual. A page is manN/NAME.N.scd, and every other name in its NAME line becomes a link to it.

set(VERBENA_MAN_SUFFIX "" CACHE STRING
    "Added to each page's section, as in rping.1verbena, to install beside rdma-core's pages")

find_program(SCDOC scdoc)
if(NOT SCDOC)
  message(WARNING "scdoc is missing, so the manual will not be built or installed")
  return()
endif()

set(rendered ${PROJECT_BINARY_DIR}/share/man)
file(GLOB pages CONFIGURE_DEPENDS man[1-8]/*.scd)
# Changes when a page is removed, which no page's own time would show.
file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/pages.txt CONTENT "${pages}\n")

add_custom_command(OUTPUT rendered.stamp
  COMMAND ${CMAKE_COMMAND} -DSCDOC=${SCDOC} -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}
          -DOUTPUT=${rendered} -DSUFFIX=${VERBENA_MAN_SUFFIX} -DVERSION=${PROJECT_VERSION}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/render.cmake
  COMMAND ${CMAKE_COMMAND} -E touch rendered.stamp
  DEPENDS ${pages} render.cmake ${CMAKE_CURRENT_BINARY_DIR}/pages.txt
  COMMENT "Rendering the manual" VERBATIM)
add_custom_target(manual ALL DEPENDS rendered.stamp)

function(install_sections component)
  foreach(section ${ARGN})
    if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/man${section})
      install(DIRECTORY ${rendered}/man${section} DESTINATION ${CMAKE_INSTALL_MANDIR}
              COMPONENT ${component})
    endif()
  endforeach()
endfunction()

install_sections(manual 1 7)
install_sections(manual-devel 3)
install_sections(manual-boot 5 8)
