# make install | run | test | lint. With a ROS 2 distribution sourced, they build with colcon and use its rclpy.
SHELL := bash
PYTHON ?= python3
PIP := .venv/bin/pip --quiet --disable-pip-version-check install --no-compile
# On all cores, which pip does not use. A few libraries ship files that are not meant to compile.
COMPILE := .venv/bin/python -W ignore -m compileall -qq -j 0 .venv/lib neurosat_ros || true
BUILT_FROM := CMakeLists.txt package.xml setup.py pyproject.toml ros-wheels.txt neurosat_ros/requirements.txt \
	$(wildcard msg/* config/*.* launch/*.py neurosat_ros/nodes/bin/*)

.PHONY: install run test lint
install: .venv/.installed

# The stamp names the distribution that was sourced. The ROS wheels clash with one, so a change starts afresh.
ifneq ($(shell cat .venv/.installed 2>/dev/null || echo $(ROS_DISTRO)),$(ROS_DISTRO))
$(info ROS_DISTRO has changed since the last build, so .venv is made again.)
.PHONY: .venv/.installed .venv/.tools
CLEAR := --clear
endif

ifdef ROS_DISTRO
ENTER := source .venv/bin/activate && source install/setup.bash &&
# colcon copies the source, so any change to it needs a build. NumPy keeps the major version that the distribution's
# messages were compiled for; pip replaces the distribution's own only if it is too old, as Humble's 1.21 is.
.venv/.installed: $(BUILT_FROM) $(shell find neurosat_ros config -type f -not -path '*/__pycache__/*')
	$(PYTHON) -m venv $(CLEAR) --system-site-packages .venv
	touch .venv/COLCON_IGNORE
	$(PIP) -r neurosat_ros/requirements.txt "$$($(PYTHON) -c 'import numpy; print("numpy==" + numpy.__version__[0] + ".*")')"
	$(COMPILE)
	source .venv/bin/activate && colcon build $(if $(CLEAR),--cmake-clean-first --cmake-clean-cache)
	printf '#!/bin/bash\nsource %q && source %q && exec %q "$$@"\n' "$$PWD/.venv/bin/activate" \
		"$$PWD/install/setup.bash" "$$PWD/install/neurosat_ros/bin/neurosat" > .venv/bin/neurosat
	chmod +x .venv/bin/neurosat
	echo $(ROS_DISTRO) > $@
else
.venv/.installed: $(BUILT_FROM)
	@echo "Building .venv, which takes about a minute."
	$(PYTHON) -m venv $(CLEAR) .venv
	touch .venv/COLCON_IGNORE
	$(PIP) --editable .
	$(COMPILE)
	echo > $@
endif

.venv/.tools: test/requirements.txt | .venv/.installed
	$(PIP) -r test/requirements.txt
	$(COMPILE)
	touch $@

run: install
	@.venv/bin/neurosat run $(ARGS)

# The first line compiles the control cycle once, and not in every process of the first tests.
# The tests of the graph mostly wait, so more of them run at once than there are cores.
test: install .venv/.tools
	.venv/bin/neurosat simulate demo --duration 1 > /dev/null
	$(ENTER) .venv/bin/pytest --numprocesses 2 --dist loadgroup --ignore test/graph $(ARGS)
	$(ENTER) .venv/bin/pytest --numprocesses 5 --dist worksteal test/graph $(ARGS)

lint: install .venv/.tools
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
