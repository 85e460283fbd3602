# priorbox export yolov8n.onnx -o build/model.h
# cmake -B build -Dpriorbox_DIR="$(priorbox --cmake-dir)" -DCMAKE_PREFIX_PATH=<ONNX Runtime and OpenCV>
# cmake --build build
cmake_minimum_required(VERSION 3.18)
project(detect CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(priorbox CONFIG REQUIRED)
find_package(OpenCV REQUIRED core imgproc imgcodecs)
find_path(ONNXRUNTIME_INCLUDE onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME onnxruntime REQUIRED)

add_executable(detect detect.cpp)
target_include_directories(detect PRIVATE ${CMAKE_BINARY_DIR} ${ONNXRUNTIME_INCLUDE})
# conda-forge's libraries need the newer libstdc++ that lies beside them.
get_filename_component(ONNXRUNTIME_FOLDER ${ONNXRUNTIME} DIRECTORY)
find_library(NEWER_LIBSTDCXX libstdc++.so.6 PATHS ${ONNXRUNTIME_FOLDER} NO_DEFAULT_PATH)
if(NEWER_LIBSTDCXX)
  target_link_libraries(detect PRIVATE ${NEWER_LIBSTDCXX})
endif()
target_link_libraries(detect PRIVATE priorbox::static ${ONNXRUNTIME} ${OpenCV_LIBS})
