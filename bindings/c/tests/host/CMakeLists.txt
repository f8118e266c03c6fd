# The host's tests and the README's program, built on an installed library as a user's project would be.
cmake_minimum_required(VERSION 3.20)
project(host_tests LANGUAGES C)
find_package(policy_kernels REQUIRED)

set(CMAKE_C_STANDARD 99)
add_compile_options(-g -O1 -Wall -Wextra -Wpedantic -Werror -fsanitize=address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
link_libraries(policy_kernels::policy_kernels)

add_executable(tests main.c check.c policies.c agents.c link.c sinkhorn.c kernels.c)
target_link_libraries(tests PRIVATE pthread)
add_executable(readme "${README_PROGRAM}")
