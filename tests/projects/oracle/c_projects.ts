// Small C projects, under make and under CMake.
import { replace } from "./edits.ts";

const C = {
  sourcePath: (name) => `src/${name}.c`,
  testPath: (name) => `tests/${name}.c`,
  source: (name, value) => `#include "config.h"\nint ${name}(void) { return ${value} + BIAS; }\n`,
  test: (_name, unit, value) =>
    `/* unit ${unit} */\nint ${unit}(void);\nint main(void) { return ${unit}() != ${value}; }\n`,
};

const SOURCES = {
  ".gitignore": "build/\n",
  "app.c": "int main(void) { return 0; }\n",
  "src/core.c": '#include <math.h>\n#include "config.h"\ndouble core(double x) { return cos(x) + BIAS; }\n',
  "tests/core.c": "double core(double);\nint main(void) { return core(0) != 1; }\n",
};

const breakProgram = (lane) => replace(lane, "app.c", "return 0", "return missing");

const MAKEFILE = `CFLAGS = -O0 -Ibuild
LIBS = -lm
OBJECTS = $(patsubst src/%.c,build/%.o,$(wildcard src/*.c))
TESTS = $(patsubst tests/%.c,build/%.test,$(wildcard tests/*.c))
.PHONY: all test
all: build/app
build/config.h:
\tmkdir -p build && echo '#define BIAS 0' >$@
build/%.o: src/%.c build/config.h
\t$(CC) $(CFLAGS) -c -o $@ $<
build/units.a: $(OBJECTS)
\t$(AR) rcs $@ $^
build/app: app.c build/units.a
\t$(CC) -o $@ $^ $(LIBS)
build/%.test: tests/%.c build/units.a
\t$(CC) -o $@ $^ $(LIBS)
test: $(TESTS)
\tfor test in build/*.test; do $$test || exit 1; done
`;

export const make = () => ({
  ...C,
  tools: ["make", "cc"],
  files: { ...SOURCES, Makefile: MAKEFILE },
  recipe: "make && make test",
  edits: {
    "change what a recipe generates": (lane) => replace(lane, "Makefile", "BIAS 0", "BIAS 1"),
    "rename a generated header": (lane) => replace(lane, "Makefile", /config\.h/g, "settings.h"),
    "add a flag": (lane) => replace(lane, "Makefile", "-O0", "-O0 -g"),
    "drop a dependency": (lane) => replace(lane, "Makefile", " -lm", ""),
    "break the program that no test needs": breakProgram,
  },
});

const CMAKE_LISTS = `cmake_minimum_required(VERSION 3.10)
project(units C)
set(BIAS 0 CACHE STRING "")
configure_file(config.h.in config.h)
include_directories(\${CMAKE_BINARY_DIR})

file(GLOB sources src/*.c)
add_library(units \${sources})
target_link_libraries(units m)
add_executable(app app.c)

enable_testing()
file(GLOB tests tests/*.c)
foreach(test \${tests})
  get_filename_component(name \${test} NAME_WE)
  add_executable(\${name} \${test})
  target_link_libraries(\${name} units)
  add_test(NAME \${name} COMMAND \${name})
endforeach()
`;

export const cmake = (variant) => ({
  ...C,
  tools: ["cmake", "make", "cc"],
  files: {
    ...SOURCES,
    "CMakeLists.txt": CMAKE_LISTS,
    "config.h.in": "#define BIAS @BIAS@\n",
    // A Makefile that wraps CMake, or one whose `test` only builds a demo.
    Makefile: variant % 2 === 0
      ? "test:\n\tmkdir -p build && cd build && cmake .. && make && ctest\n"
      : "test:\n\tmkdir -p build && $(CC) -o build/demo app.c && build/demo\n",
  },
  recipe: "mkdir out && cd out && cmake .. && make && ctest >log && grep -q '100% tests passed' log",
  edits: {
    "change a cached default": (lane) => replace(lane, "CMakeLists.txt", "BIAS 0", "BIAS 1"),
    "rename a generated header": (lane) => replace(lane, "CMakeLists.txt", "in config.h)", "in settings.h)"),
    "add a flag": (lane) => replace(lane, "CMakeLists.txt", "units C)", "$&\nadd_compile_options(-g)"),
    "drop a dependency": (lane) => replace(lane, "CMakeLists.txt", "target_link_libraries(units m)\n", ""),
    "turn the tests off": (lane) => replace(lane, "CMakeLists.txt", "enable_testing()\n", ""),
    "break the program that no test needs": breakProgram,
  },
});
