# cmake -B build -DPython_EXECUTABLE=$(which python) && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(fast_heads CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${Python_EXECUTABLE} -m priorbox --include-dir
                OUTPUT_VARIABLE PRIORBOX_INCLUDE OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(fast_heads fast_heads.cpp)
target_include_directories(fast_heads PRIVATE ${PRIORBOX_INCLUDE})
