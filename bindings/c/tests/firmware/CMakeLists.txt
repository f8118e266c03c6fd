# The example, and beside it the comparison of cycles with Rust.
cmake_minimum_required(VERSION 3.21)
project(firmware_tests LANGUAGES C)
add_subdirectory(../../example example)

set(reference "${POLICY_KERNELS_CARGO_DIR}/reference.o")
add_custom_target(reference
  COMMAND "${CMAKE_COMMAND}" -E env RUSTFLAGS=
    "${POLICY_KERNELS_CARGO}" rustc --locked --package reference --crate-type staticlib --release
    --target thumbv7em-none-eabihf --target-dir "${POLICY_KERNELS_CARGO_DIR}" -- "--emit=obj=${reference}"
  BYPRODUCTS "${reference}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  VERBATIM)
add_executable(cycles cycles.c "${reference}")
add_dependencies(cycles reference)
target_link_libraries(cycles PRIVATE board)
