# Two programs for a Cortex-M4F, which run under QEMU:
#   cmake -B build --toolchain cortex-m4f.cmake && cmake --build build --target run_learn
cmake_minimum_required(VERSION 3.21)
project(pendulum LANGUAGES C)

set(POLICY "${CMAKE_CURRENT_SOURCE_DIR}/../../../examples/models/pendulum_policy.safetensors"
  CACHE FILEPATH "The policy file that goes into flash")

# This policy is dense layers with ReLU, so the other kinds need take no flash.
foreach(kind ACTIVATIONS LAYER_NORM RECURRENT INTEGER RESIDUAL)
  set(POLICY_KERNELS_${kind} OFF CACHE BOOL "")
endforeach()
add_subdirectory(.. policy_kernels)

add_library(board OBJECT board.c)
set_source_files_properties(board.c PROPERTIES OBJECT_DEPENDS "${POLICY}")
target_compile_definitions(board PRIVATE "POLICY=\"${POLICY}\"")
target_include_directories(board PUBLIC .)
target_compile_options(board PUBLIC -Os -std=c99 -Wall -Wextra -Werror -ffunction-sections -fdata-sections)
target_link_libraries(board PUBLIC policy_kernels::policy_kernels)
target_link_options(board PUBLIC -nostartfiles --specs=nano.specs "-T${CMAKE_CURRENT_SOURCE_DIR}/board.ld")

foreach(program act learn)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE board)
  target_link_options(${program} PRIVATE LINKER:-Map=${program}.map)
  add_custom_target(run_${program} USES_TERMINAL COMMAND
    qemu-system-arm -M mps2-an386 -nographic -monitor none -serial none -semihosting -kernel $<TARGET_FILE:${program}>)
endforeach()
