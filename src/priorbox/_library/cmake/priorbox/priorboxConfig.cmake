# find_package(priorbox CONFIG) gives priorbox::priorbox, which is shared, and priorbox::static.
if(TARGET priorbox::priorbox)
  return()
endif()
get_filename_component(_priorbox "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_library(priorbox::priorbox SHARED IMPORTED)
add_library(priorbox::static STATIC IMPORTED)
set_target_properties(priorbox::priorbox priorbox::static PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_priorbox}/include")
if(WIN32)
  set_target_properties(priorbox::priorbox PROPERTIES
    IMPORTED_LOCATION "${_priorbox}/lib/priorbox.dll" IMPORTED_IMPLIB "${_priorbox}/lib/priorbox.lib")
  set_target_properties(priorbox::static PROPERTIES IMPORTED_LOCATION "${_priorbox}/lib/priorbox_static.lib")
else()
  set_target_properties(priorbox::priorbox PROPERTIES
    IMPORTED_LOCATION "${_priorbox}/lib/libpriorbox${CMAKE_SHARED_LIBRARY_SUFFIX}")
  set_target_properties(priorbox::static PROPERTIES
    IMPORTED_LOCATION "${_priorbox}/lib/libpriorbox.a" INTERFACE_LINK_LIBRARIES m)
endif()
unset(_priorbox)
