# onnxruntime has no build for a Python newer than the one in .python-version.
PYTHON ?= $(firstword $(shell command -v python$$(cat .python-version)) python3)
SOURCE ?=
# Benchmarks and the shipped models' recipes use data and rivals that are not part of the project.
# Name their places on the command line; docs/benchmarks.md says what each holds.
DATA ?=
PEERS ?=
NETWORKS ?=
SUITES ?= models

BIN := .venv/bin
IMAGE_TOOLS := mtools dosfstools e2fsprogs fdisk
export ORT_DISABLE_TELEMETRY := 1
export SOURCE
# Tests start hundreds of Pythons, and each would compile every library anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-long test-arm test-vm fuzz lint bench models aerial-model course-model pins

demo: .venv/runtime
ifeq ($(SOURCE),)
	$(BIN)/python examples/drive_course.py
else
	$(BIN)/underfoot run "$$SOURCE" $(if $(filter sim:%,$(SOURCE)),--frames 150)
endif

test: .venv/dev .venv/system .venv/clients
	$(BIN)/pytest -rs -n 2 --dist loadfile --no-loadscope-reorder -m "not long"

test-long: .venv/dev .venv/system .venv/clients
	$(BIN)/pytest -rs -n 2 -m long

test-arm: .venv/dev
	tests/install-packages mmdebstrap debian-archive-keyring $(IMAGE_TOOLS)
	$(BIN)/pytest -vs tests/emulated/test_arm.py tests/emulated/test_pythons.py

test-vm: .venv/dev
	tests/install-packages mmdebstrap debian-archive-keyring qemu-system-x86 $(IMAGE_TOOLS)
	$(BIN)/pytest -vsx tests/emulated/test_vm.py

fuzz: .venv/dev
	$(BIN)/pytest -s -n 2 tests/fuzz

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/train .venv/openvino $(if $(filter driving,$(SUITES)),.venv/dev .venv/clients)
	$(BIN)/python -m benchmarks $(SUITES) $(if $(DATA),--data "$(DATA)") $(if $(PEERS),--peers "$(PEERS)") \
		$(foreach network,$(NETWORKS),--network "$(network)") $(if $(OPENCV_PYTHON),--opencv-python "$(OPENCV_PYTHON)")

YCOR_CREDIT := Trained on the Yamaha-CMU Off-Road dataset (Maturana, Chou, Uenoyama and Scherer, 2018), CC BY 4.0.
WORLD_CREDIT := $(YCOR_CREDIT) Also on RTK (Rateke, von Wangenheim and Toledo) and HIT-UAV (Suo and others, 2023), \
	both CC BY 4.0, and on the photographs in photo-credits.csv, CC BY 2.0 or freer.
TRAIN = $(BIN)/underfoot train "$(DATA)/ycor" --overwrite -o runtime/underfoot/models/$(1).onnx
PAPER := --classes classes-five.csv --credit "$(YCOR_CREDIT)"
WORLD = --also "$(DATA)/rtk" 0.25 --rough "$(DATA)/photos" 1.6 --unfamiliar "$(DATA)/hit-uav/train/images" \
	--teacher facebook/dinov2-with-registers-base --outliner facebook/sam-vit-base \
	--simulated 0.015 --holdout 0.06 --caution 0.3 --credit "$(WORLD_CREDIT)"

models: aerial-model
	$(call TRAIN,surf-mlp) $(PAPER) --method surf-mlp
	$(call TRAIN,surf-svm) $(PAPER) --method surf-svm
	$(call TRAIN,offroad) $(WORLD) --views 50000 --steps 17000
	$(call TRAIN,offroad-mono) $(WORLD) --views 30000 --steps 11000 --input grey

AERIAL_CREDIT := Trained on HIT-UAV (Suo and others, 2023), CC BY 4.0, with model-labelled terrain. \
	Unfamiliar views are from the Yamaha-CMU Off-Road dataset and RTK, both CC BY 4.0, and from photo-credits.csv.

aerial-model: .venv/dev
	$(if $(DATA),,$(error the recipes need their datasets; name the folder that holds them with DATA=folder))
	rm -rf build/aerial
	$(BIN)/python -m recipes.aerial_thermal "$(DATA)/hit-uav/train" build/aerial
	$(BIN)/underfoot train build/aerial/real --also build/aerial/simulated 0.45 --input thermal \
		$(foreach set,ycor/train rtk/train photos,--unfamiliar "$(DATA)/$(set)/images") \
		--views 30000 --steps 11000 --batch 8 --holdout 0.08 --caution 4 --credit "$(AERIAL_CREDIT)" \
		--overwrite -o runtime/underfoot/models/aerial-thermal.onnx

course-model: .venv/dev
	rm -rf build/course
	$(BIN)/underfoot simulate build/course --scene course --frames 400
	$(BIN)/underfoot train build/course --method cells-context --views 10000 --steps 3000 --caution 0.5 \
		--overwrite -o examples/course.onnx

# The wheels that each board's system gets. numpy stays at apt's version where apt's picamera2 is built against it.
PIN = echo '$(3)' | $(BIN)/uv pip compile --quiet --no-header --no-annotate --only-binary :all: --extra vehicle \
	--python-version $(2) --python-platform aarch64-manylinux_2_35 --constraints - pyproject.toml \
	--excludes firmware_cfg/wheels/left-out.txt --upgrade -o firmware_cfg/wheels/$(1).txt

pins: .venv/dev
	$(call PIN,jammy,3.10,)
	$(call PIN,bookworm,3.11,numpy==1.24.2)
	$(call PIN,noble,3.12,)
	$(call PIN,trixie,3.13,numpy==2.2.4)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[view]'
	touch $@

.venv/train: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[train]'
	touch $@ .venv/runtime

# The rivals' faster runtime, where it has a wheel. Its dependencies would bring its telemetry.
.venv/openvino: | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps openvino || true
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@ .venv/runtime .venv/train

# Real ROS 2, MAVProxy, Datumaro and supervision, for tests alone. Tests skip where one has no wheels.
.venv/clients: tests/install-clients | .venv/dev
	tests/install-clients || true
	touch $@

# Tests that use a real GStreamer, browser, systemd or disk image skip where these cannot be installed.
.venv/system: Makefile | $(BIN)/python
	tests/install-packages gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good \
		gstreamer1.0-plugins-ugly gir1.2-gst-rtsp-server-1.0 python3-gi chromium systemd iproute2 $(IMAGE_TOOLS) || true
	touch $@
