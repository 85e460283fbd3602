cmake_minimum_required(VERSION 3.21)
project(smoke C)
find_package(priorbox 0.2 CONFIG REQUIRED)
foreach(kind priorbox static)
  add_executable(smoke_${kind} smoke.c)
  target_include_directories(smoke_${kind} PRIVATE ${CMAKE_BINARY_DIR})  # For model.h.
  target_link_libraries(smoke_${kind} PRIVATE priorbox::${kind})
  set_target_properties(smoke_${kind} PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<1:${CMAKE_BINARY_DIR}>)
endforeach()
