# Builds the library with Cargo, for the chip that the C compiler is set up for. docs/c.md is the manual.
cmake_minimum_required(VERSION 3.20)
project(policy_kernels VERSION 0.1.0 LANGUAGES C)

option(POLICY_KERNELS_ACTIVATIONS "ELU, SiLU, GELU and leaky ReLU in networks" ON)
option(POLICY_KERNELS_LAYER_NORM "Layer norm in networks" ON)
option(POLICY_KERNELS_RECURRENT "GRU and LSTM in policies" ON)
option(POLICY_KERNELS_INTEGER "Quantised policies" ON)
option(POLICY_KERNELS_RESIDUAL "Adapters, and the policies that they make" ON)
set(POLICY_KERNELS_RUST_TARGET "" CACHE STRING "The Rust target, if the C compiler does not tell it")
set(POLICY_KERNELS_RUSTFLAGS "" CACHE STRING "More flags for rustc")
set(POLICY_KERNELS_CARGO_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
find_program(POLICY_KERNELS_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)

include(cmake/rust_target.cmake)
policy_kernels_find_rust_target(target features flags)
foreach(option ACTIVATIONS LAYER_NORM RECURRENT INTEGER RESIDUAL)
  if(POLICY_KERNELS_${option})
    string(TOLOWER ${option} feature)
    string(REPLACE _ - feature ${feature})
    list(APPEND features ${feature})
  endif()
endforeach()
list(APPEND features learning)
list(JOIN features , features)
string(STRIP "${flags} ${POLICY_KERNELS_RUSTFLAGS}" flags)
# Even a debug build optimises the library, since an update would otherwise take a hundred times as long.
set(profile $<IF:$<CONFIG:MinSizeRel>,small,release>)
message(STATUS "policy-kernels: building for ${target}, with ${features}")

# Rust's own archive also holds its sinf, memcpy and soft-float routines, which would displace the C
# library's. So only the crate's one object file is taken, and the C toolchain supplies those.
string(MD5 variant "${target} ${features} ${flags}")
set(built "${POLICY_KERNELS_CARGO_DIR}/${target}/${profile}/policy_kernels-${variant}.o")
set(object "${CMAKE_CURRENT_BINARY_DIR}/policy_kernels${CMAKE_C_OUTPUT_EXTENSION}")
add_custom_target(policy_kernels_cargo
  COMMAND "${CMAKE_COMMAND}" -E env "RUSTFLAGS=${flags}"
    "${POLICY_KERNELS_CARGO}" rustc --locked --crate-type staticlib --target ${target} --profile ${profile}
    --no-default-features --features ${features} --target-dir "${POLICY_KERNELS_CARGO_DIR}"
    -- "--emit=obj=${built}"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${built}" "${object}"
  BYPRODUCTS "${object}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

add_library(policy_kernels STATIC "${object}")
add_library(policy_kernels::policy_kernels ALIAS policy_kernels)
add_dependencies(policy_kernels policy_kernels_cargo)
set_source_files_properties("${object}" PROPERTIES EXTERNAL_OBJECT TRUE GENERATED TRUE)
set_target_properties(policy_kernels PROPERTIES LINKER_LANGUAGE C)
target_include_directories(policy_kernels INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" $<INSTALL_INTERFACE:include>)
# Each function has its own section, so the linker drops what a program does not call.
if(APPLE)
  target_link_options(policy_kernels INTERFACE LINKER:-dead_strip)
elseif(NOT MSVC)
  target_link_options(policy_kernels INTERFACE LINKER:--gc-sections)
  target_link_libraries(policy_kernels INTERFACE m)
endif()
# GNU ld warns when an object that marks its stack, as ours does, meets newlib's, which do not.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_NAME STREQUAL Generic)
  target_link_options(policy_kernels INTERFACE LINKER:-z,noexecstack)
endif()

install(TARGETS policy_kernels EXPORT policy_kernels ARCHIVE DESTINATION lib)
install(FILES include/policy_kernels.h DESTINATION include)
install(EXPORT policy_kernels NAMESPACE policy_kernels:: FILE policy_kernels-config.cmake
  DESTINATION lib/cmake/policy_kernels)
