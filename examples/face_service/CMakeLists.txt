# priorbox export yunet_n_dynamic.onnx --preset yunet -o build/face.h --name face
# cmake -B build -Dpriorbox_DIR="$(priorbox --cmake-dir)" -DCMAKE_PREFIX_PATH=<ONNX Runtime and libpng>
# cmake --build build
cmake_minimum_required(VERSION 3.18)
project(find_faces CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(priorbox CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_path(ONNXRUNTIME_INCLUDE onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME onnxruntime REQUIRED)
find_path(PNG_INCLUDE png.h REQUIRED)
find_library(PNG png REQUIRED)

add_executable(find_faces find_faces.cpp)
target_include_directories(find_faces PRIVATE ${CMAKE_BINARY_DIR} ${ONNXRUNTIME_INCLUDE} ${PNG_INCLUDE})
# conda-forge's ONNX Runtime needs the newer libstdc++ that lies beside it.
get_filename_component(ONNXRUNTIME_FOLDER ${ONNXRUNTIME} DIRECTORY)
find_library(NEWER_LIBSTDCXX libstdc++.so.6 PATHS ${ONNXRUNTIME_FOLDER} NO_DEFAULT_PATH)
if(NEWER_LIBSTDCXX)
  target_link_libraries(find_faces PRIVATE ${NEWER_LIBSTDCXX})
endif()
target_link_libraries(find_faces PRIVATE priorbox::static ${ONNXRUNTIME} ${PNG} Threads::Threads)
