# Finds the Rust target, Cargo features and rustc flags that match the C compiler and its flags.

# Sets `result` to whether a preprocessor condition holds under this directory's flags.
function(policy_kernels_holds result condition)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/probe/probe.c")
  file(WRITE "${source}" "#if !(${condition})\n#error\n#endif\ntypedef int not_empty;\n")
  get_directory_property(options COMPILE_OPTIONS)
  string(GENEX_STRIP "${options}" options)
  # A program for a chip cannot link without its start-up code.
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  try_compile(policy_kernels_compiles "${CMAKE_CURRENT_BINARY_DIR}/probe" "${source}"
    COMPILE_DEFINITIONS ${options})
  set(${result} ${policy_kernels_compiles} PARENT_SCOPE)
  unset(policy_kernels_compiles CACHE)
endfunction()

# Sets `result` from pairs of a condition and a value: to the first value whose condition holds, or to "".
function(policy_kernels_choose result)
  set(${result} "" PARENT_SCOPE)
  while(ARGN)
    list(POP_FRONT ARGN condition value)
    policy_kernels_holds(holds "${condition}")
    if(holds)
      set(${result} "${value}" PARENT_SCOPE)
      return()
    endif()
  endwhile()
endfunction()

function(policy_kernels_find_rust_target target_result features_result flags_result)
  set(target "${POLICY_KERNELS_RUST_TARGET}")
  if(NOT target AND NOT CMAKE_CROSSCOMPILING)
    execute_process(COMMAND "${POLICY_KERNELS_CARGO}" -vV OUTPUT_VARIABLE about COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "host: ([^\r\n]+)" about "${about}")
    set(${target_result} "${CMAKE_MATCH_1}" PARENT_SCOPE)
    set(${features_result} "" PARENT_SCOPE)
    set(${flags_result} "" PARENT_SCOPE)
    return()
  endif()

  if(NOT target)
    set(armv8m "__ARM_ARCH_PROFILE == 'M' && __ARM_ARCH >= 8")
    set(rv32 "__riscv_xlen == 32 && __riscv_mul && __riscv_compressed && !__riscv_32e && !__linux__")
    policy_kernels_choose(target
      "__ARM_ARCH_7EM__ && __ARM_PCS_VFP" thumbv7em-none-eabihf
      "__ARM_ARCH_7EM__" thumbv7em-none-eabi
      "__ARM_ARCH_7M__" thumbv7m-none-eabi
      "__ARM_ARCH_6M__" thumbv6m-none-eabi
      "__ARM_ARCH_8M_BASE__" thumbv8m.base-none-eabi
      "${armv8m} && __ARM_PCS_VFP" thumbv8m.main-none-eabihf
      "${armv8m}" thumbv8m.main-none-eabi
      "${rv32} && __riscv_atomic && __riscv_float_abi_single" riscv32imafc-unknown-none-elf
      "${rv32} && __riscv_atomic && __riscv_float_abi_soft" riscv32imac-unknown-none-elf
      "${rv32} && __riscv_float_abi_soft" riscv32imc-unknown-none-elf
      "__aarch64__ && __gnu_linux__" aarch64-unknown-linux-gnu)
  endif()
  if(NOT target)
    message(FATAL_ERROR "policy-kernels cannot tell which chip ${CMAKE_C_COMPILER} builds for. Put -mcpu and "
      "-mfloat-abi in CMAKE_C_FLAGS, or set POLICY_KERNELS_RUST_TARGET to one of `rustc --print target-list`.")
  endif()

  # docs/cycles.md says what each of these gains.
  policy_kernels_choose(features "(__ARM_FEATURE_MVE & 2) && __ARM_PCS_VFP" helium)
  get_directory_property(options COMPILE_OPTIONS)
  if(target STREQUAL thumbv7em-none-eabihf AND "${CMAKE_C_FLAGS};${options}" MATCHES "-mcpu=cortex-m7")
    set(features cortex-m7)
  endif()
  policy_kernels_choose(flags
    "(__ARM_FEATURE_MVE & 2) && __ARM_PCS_VFP" -Ctarget-cpu=cortex-m55
    "__ARM_ARCH_7EM__ && __ARM_FP && !__ARM_PCS_VFP" -Ctarget-cpu=cortex-m4
    "__ARM_ARCH_PROFILE == 'M' && __ARM_ARCH >= 8 && __ARM_FEATURE_DSP && __ARM_FP" -Ctarget-cpu=cortex-m33)

  set(${target_result} "${target}" PARENT_SCOPE)
  set(${features_result} "${features}" PARENT_SCOPE)
  set(${flags_result} "${flags}" PARENT_SCOPE)
endfunction()
