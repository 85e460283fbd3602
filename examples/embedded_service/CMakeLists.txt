# cmake -B build -DPython_EXECUTABLE=$(which python) && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(serve CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Threads REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
execute_process(COMMAND ${Python_EXECUTABLE} -m priorbox --include-dir
                OUTPUT_VARIABLE PRIORBOX_INCLUDE OUTPUT_STRIP_TRAILING_WHITESPACE)

add_executable(serve serve.cpp)
target_include_directories(serve PRIVATE ${PRIORBOX_INCLUDE})
target_compile_definitions(serve PRIVATE PYTHON_EXECUTABLE="${Python_EXECUTABLE}")
target_link_libraries(serve PRIVATE Python::Python Threads::Threads)
set_target_properties(serve PROPERTIES ENABLE_EXPORTS ON)  # For extension modules, if libpython is static.
