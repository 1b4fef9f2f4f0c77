# The real engine, without the provider's links. A test supplies one that has no socket.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/providers/soft/*.c)
add_library(bare_engine STATIC bare.c ${sources})
target_link_libraries(bare_engine PUBLIC common ibverbs Threads::Threads ${CMAKE_DL_LIBS})
