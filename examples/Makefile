# Builds each example, runs it on the emulator for each GPU, and checks what it made. See README.md.

OUT ?= ../target/examples
TARGETS ?= vc4 v3d42 v3d71
# Goes before each C program: RUNNER='valgrind --error-exitcode=1', say.
RUNNER ?=
BUILD_SCRIPT ?= cargo run --quiet --manifest-path build-script/Cargo.toml --
RUSTC ?= rustc
WIDTH ?= 640
HEIGHT ?= 480
CFLAGS ?= -O1 -g
STRICT = -std=c99 -Wall -Wextra -pedantic -Werror
# VC4 has no compute dispatch.
COMPUTE_TARGETS = $(filter-out vc4,$(TARGETS))

.PHONY: all bare-metal cube-c cube-rust mini-driver build-script python
.SECONDARY:
all: bare-metal mini-driver build-script python
bare-metal: cube-c cube-rust
cube-c: $(TARGETS:%=cube-c-%)
cube-rust: $(TARGETS:%=cube-rust-%)
mini-driver: $(TARGETS:%=mini-driver-%)
python: $(COMPUTE_TARGETS:%=python-%)

# Runs the command $1 in a folder of its own, then the job that it wrote, and checks the frame.
# A Pi 5 has one of two layouts of the shader record, so it is tried with a revision of each.
define draw
mkdir -p $(OUT)/$@
set -e; for revision in 7 $(if $(filter v3d71,$*),10); do \
  (cd $(OUT)/$@ && GPU_REVISION=$$revision $(RUNNER) $1); \
  qpuc replay $(OUT)/$@ -o $(OUT)/$@; \
  python3 mini-driver/check_frame.py $(OUT)/$@/frame.rgba; \
done
endef

CUBE = bare-metal/cube.vert bare-metal/cube.frag

$(OUT)/%/support.h:
	mkdir -p $(@D)
	qpuc support --target $* -o $@

$(OUT)/%/cube.h: $(CUBE) $(OUT)/%/support.h
	qpuc compile $(CUBE) --target $* --depth-test -o $@

$(OUT)/%/cube.rs: $(CUBE)
	mkdir -p $(@D)
	qpuc compile $(CUBE) --target $* --depth-test -o $@
	qpuc support --target $* -o $(@D)/support.rs

$(OUT)/%/cube-c: bare-metal/cube.c bare-metal/emulated.c bare-metal/board.h $(OUT)/%/cube.h
	$(CC) $(STRICT) $(CFLAGS) -I$(@D) -ffreestanding -c $< -o $@.o
	$(CC) $(STRICT) $(CFLAGS) -I$(@D) bare-metal/emulated.c $@.o -o $@

$(OUT)/%/cube-rust: bare-metal/cube.rs bare-metal/emulated.rs $(OUT)/%/cube.rs
	GENERATED=$(abspath $(@D)) $(RUSTC) --edition 2024 -D warnings --cfg $* --crate-type lib $< --out-dir $(@D)
	$(RUSTC) --edition 2024 -D warnings --extern cube=$(@D)/libcube.rlib bare-metal/emulated.rs -o $@

# Runs the program $1, and compares its picture with the driver's, which must be the very same.
# A Pi 5 has one of two layouts of the shader record, so it is tried with a revision of each.
define cube
mkdir -p $(OUT)/$@
cd $(OUT)/$@ && python3 $(CURDIR)/bare-metal/by_driver.py $* $(WIDTH)x$(HEIGHT)
set -e; cd $(OUT)/$@; for revision in 7 $(if $(filter v3d71,$*),10); do \
  $1 $(WIDTH) $(HEIGHT) $$revision; \
  qpuc replay . -o . --png-width $(WIDTH); \
  cmp cube.png driver.png; \
done
endef

cube-c-%: $(OUT)/%/cube-c
	$(call cube,$(RUNNER) ../$*/cube-c)

cube-rust-%: $(OUT)/%/cube-rust
	$(call cube,../$*/cube-rust)

$(OUT)/%/mini-driver: mini-driver/main.c mini-driver/gpu.h $(OUT)/%/support.h
	$(CC) $(STRICT) $(CFLAGS) -I$(@D) $< $$(pkg-config --cflags --libs qpuc) -Wl,-rpath,$$(pkg-config --variable=libdir qpuc) -o $@

# SPIR-V from any GLSL compiler would do as well.
$(OUT)/triangle.%.qir: triangle.% common/triangle.glsl
	mkdir -p $(@D)
	qpuc opt $< -o $@

mini-driver-%: $(OUT)/%/mini-driver $(OUT)/triangle.vert.qir $(OUT)/triangle.frag.qir
	$(call draw,../$*/mini-driver ../triangle.vert.qir ../triangle.frag.qir)

build-script:
	$(BUILD_SCRIPT) $(OUT)/build-script
	qpuc replay $(COMPUTE_TARGETS:%=$(OUT)/build-script/%)

python-%:
	mkdir -p $(OUT)/$*
	qpuc compile saxpy.comp --target $* -o $(OUT)/$*/saxpy.json
	python3 python/saxpy.py $(OUT)/$*/saxpy.json
