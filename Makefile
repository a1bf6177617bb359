PYTHON ?= python3
SOURCE ?= sim:
# Benchmarks and the shipped models' recipes need data that is not part of the project; see docs/benchmarks.md.
DATA ?= $(wildcard ../shared/data)
PEERS ?= $(wildcard ../shared/peers)
SUITES ?= models

BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1
export SOURCE

.PHONY: demo test lint bench models

demo: .venv/runtime
	$(BIN)/underfoot run "$$SOURCE" $(if $(filter sim:%,$(SOURCE)),--frames 150)

test: .venv/dev .venv/gstreamer
	$(BIN)/pytest -rs

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/train
	$(BIN)/python -m underfoot_tools.bench $(SUITES) $(if $(DATA),--data "$(DATA)") $(if $(PEERS),--peers "$(PEERS)") \
		$(if $(OPENCV_PYTHON),--opencv-python "$(OPENCV_PYTHON)")

CREDIT := Trained on the Yamaha-CMU Off-Road dataset (Maturana, Chou, Uenoyama and Scherer, 2018), CC BY 4.0.
TRAIN = $(BIN)/underfoot train "$(DATA)/ycor" --credit "$(CREDIT)" --overwrite -o runtime/underfoot/models/$(1).onnx
CONTEXT := --method cells-context --teacher facebook/dinov2-small --simulated 0.015 --holdout 0.06 --caution 1

models: .venv/dev
	$(call TRAIN,surf-mlp) --method surf-mlp --classes classes-five.csv
	$(call TRAIN,surf-svm) --method surf-svm --classes classes-five.csv
	$(call TRAIN,offroad) $(CONTEXT) --views 100000 --steps 16000
	$(call TRAIN,offroad-mono) $(CONTEXT) --views 40000 --steps 6000 --input grey

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/train: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[train]'
	touch $@ .venv/runtime

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]' torch==2.13.0
	touch $@ .venv/runtime .venv/train

# Three tests use real GStreamer and its RTSP server, and skip where these cannot be installed.
GSTREAMER := gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-ugly \
	gir1.2-gst-rtsp-server-1.0 python3-gi

.venv/gstreamer: | $(BIN)/python
	dpkg -s $(GSTREAMER) >/dev/null 2>&1 || { [ "$$(id -u)" = 0 ] && apt-get -qq update && \
		apt-get -qq install --no-install-recommends $(GSTREAMER) >/dev/null; } || \
		echo "To run every test: sudo apt install $(GSTREAMER)"
	touch $@
