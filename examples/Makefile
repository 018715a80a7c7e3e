# Builds each example, runs it on the emulator for each GPU, and checks what it made. See README.md.

OUT ?= ../target/examples
TARGETS ?= vc4 v3d42 v3d71
# Goes before each C program: RUNNER='valgrind --error-exitcode=1', say.
RUNNER ?=
BUILD_SCRIPT ?= cargo run --quiet --manifest-path build-script/Cargo.toml --
CFLAGS ?= -O1 -g
STRICT = -std=c99 -Wall -Wextra -pedantic -Werror
# VC4 has no compute dispatch.
COMPUTE_TARGETS = $(filter-out vc4,$(TARGETS))

.PHONY: all bare-metal mini-driver build-script python
.SECONDARY:
all: bare-metal mini-driver build-script python
bare-metal: $(TARGETS:%=bare-metal-%)
mini-driver: $(TARGETS:%=mini-driver-%)
python: $(COMPUTE_TARGETS:%=python-%)

# Runs the command $1 in a folder of its own, then the job that it wrote, and checks the frame.
# A Pi 5 has one of two layouts of the shader record, so it is tried with a revision of each.
define draw
mkdir -p $(OUT)/$@
set -e; for revision in 7 $(if $(filter v3d71,$*),10); do \
  (cd $(OUT)/$@ && GPU_REVISION=$$revision $(RUNNER) $1); \
  qpuc replay $(OUT)/$@ -o $(OUT)/$@; \
  python3 common/check_frame.py $(OUT)/$@/frame.rgba; \
done
endef

$(OUT)/%/triangle.h: triangle.vert triangle.frag
	mkdir -p $(@D)
	qpuc compile triangle.vert triangle.frag --target $* -o $@ --depfile $@.d
-include $(wildcard $(OUT)/*/triangle.h.d)

$(OUT)/%/bare-metal: bare-metal/main.c $(OUT)/%/triangle.h $(wildcard common/*.h)
	$(CC) $(STRICT) $(CFLAGS) -I$(@D) $< -o $@

bare-metal-%: $(OUT)/%/bare-metal
	$(call draw,../$*/bare-metal)

$(OUT)/mini-driver: mini-driver/main.c $(wildcard common/*.h)
	mkdir -p $(@D)
	$(CC) $(STRICT) $(CFLAGS) $< $$(pkg-config --cflags --libs qpuc) -Wl,-rpath,$$(pkg-config --variable=libdir qpuc) -o $@

# SPIR-V from any GLSL compiler would do as well.
$(OUT)/triangle.%.qir: triangle.% common/triangle.glsl
	mkdir -p $(@D)
	qpuc opt $< -o $@

mini-driver-%: $(OUT)/mini-driver $(OUT)/triangle.vert.qir $(OUT)/triangle.frag.qir
	$(call draw,../mini-driver $* ../triangle.vert.qir ../triangle.frag.qir)

build-script:
	$(BUILD_SCRIPT) $(OUT)/build-script
	qpuc replay $(COMPUTE_TARGETS:%=$(OUT)/build-script/%)

python-%:
	mkdir -p $(OUT)/$*
	qpuc compile saxpy.comp --target $* -o $(OUT)/$*/saxpy.json
	python3 python/saxpy.py $(OUT)/$*/saxpy.json
