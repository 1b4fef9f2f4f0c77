# cmake -DSCDOC=... -DSOURCE=... -DOUTPUT=... -DSUFFIX=... -DVERSION=... -P render.cmake
# Aliases are symbolic links, which Debian's and RPM's tools follow when they compress a page.

file(GLOB sections LIST_DIRECTORIES true RELATIVE ${SOURCE} ${SOURCE}/man[1-8])
foreach(directory ${sections})
  string(SUBSTRING ${directory} 3 1 number)
  set(section ${number}${SUFFIX})
  set(target ${OUTPUT}/${directory})
  file(REMOVE_RECURSE ${target})
  file(MAKE_DIRECTORY ${target})

  file(GLOB pages ${SOURCE}/${directory}/*.scd)
  foreach(page ${pages})
    get_filename_component(name ${page} NAME)
    string(REGEX REPLACE "\\.[1-8]\\.scd$" "" name ${name})
    execute_process(COMMAND ${SCDOC} INPUT_FILE ${page}
                    OUTPUT_VARIABLE roff ERROR_VARIABLE complaint RESULT_VARIABLE status)
    if(status)
      message(FATAL_ERROR "${page}: ${complaint}")
    endif()
    string(REGEX REPLACE "\n\\.TH (\"[^\"]*\") \"[^\"]*\" (\"[^\"]*\")[^\n]*"
           "\n.TH \\1 \"${section}\" \\2 \"Verbena ${VERSION}\" \"Verbena Manual\"" roff "${roff}")
    # Identifiers must not be hyphenated, and groff's man macros undo scdoc's request for that.
    string(PREPEND roff ".nr HY 0\n")
    # The first line tells man(1) to run tbl.
    if(roff MATCHES "\n\\.TS\n")
      string(PREPEND roff "'\\\" t\n")
    endif()
    file(REMOVE ${target}/${name}.${section})
    file(WRITE ${target}/${name}.${section} "${roff}")

    string(REGEX REPLACE "\\\\f[BIR]|\\\\&|\\\\|\n\\.PP?" "" plain "${roff}")
    if(NOT plain MATCHES "\n\\.SH NAME\n([-A-Za-z0-9_.@, \n]+)[ \n]-[ \n]")
      message(FATAL_ERROR "${page}: NAME must read 'name, name - what they do'")
    endif()
    string(REGEX REPLACE "[ \n]-[ \n].*" "" names "${CMAKE_MATCH_1}")
    string(REGEX MATCHALL "[^, \n]+" names "${names}")
    foreach(alias ${names})
      if(NOT EXISTS ${target}/${alias}.${section})
        file(CREATE_LINK ${name}.${section} ${target}/${alias}.${section} SYMBOLIC)
      endif()
    endforeach()
  endforeach()
endforeach()
