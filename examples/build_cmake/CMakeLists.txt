cmake_minimum_required(VERSION 3.20)
project(rules NONE)

find_program(REGRAFT regraft REQUIRED)

# Arguments after the first two, such as -I DIR, go to the compiler.
function(regraft_compile rules module)
  set(input "${CMAKE_CURRENT_SOURCE_DIR}/${rules}")
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${module}")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${REGRAFT}" compile "${input}" -o "${output}" -d "${output}.d"
            --write-if-changed ${ARGN}
    DEPENDS "${input}"
    DEPFILE "${output}.d"
    VERBATIM)
endfunction()

regraft_compile(rules.pdll rules.py)
add_custom_target(modules ALL DEPENDS rules.py)
