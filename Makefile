PYTHON ?= python3
BIN := .venv/bin
CORE := --ignore test/ros --numprocesses 2 --dist loadfile
LONGEST := install.py real_data.py command_line.py batch.py report.py skipping.py \
	cut_short.py results_folder.py damaged_text.py

.PHONY: demo test lint test-core test-ros

demo: .venv/installed
	$(BIN)/aerial-track-range demo --out demo --overwrite

test: lint test-core test-ros

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The newest NumPy and OpenCV.
test-core: .venv/installed-dev
	$(BIN)/pytest $(CORE)

# The nodes; and the core with its accuracy and fault tests, on the NumPy 1 and OpenCV 4 that ROS 2 installs.
test-ros:
	scripts/with-ros scripts/on-loopback pytest test/ros
	scripts/with-ros pytest $(CORE) $(addprefix --ignore test/test_,$(LONGEST))

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[all]'
	touch $@

# The pins are versions that the tests are known to pass with. They compare our decoding with
# ultralytics, which needs torchvision to be present but not to load.
.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[all,train,dev]' torch==2.13.0
	$(BIN)/pip install --quiet --no-deps ultralytics==8.4.190 torchvision==0.29.1
	touch $@
