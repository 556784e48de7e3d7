# Every target installs what it needs: Debian's packages with apt, Python's into build/envs.
# Without apt or root, CMake fetches the missing libraries into build/sources.
PYTHON ?= python3
ENVS := $(CURDIR)/build/envs
JOBS := $(shell nproc 2>/dev/null || sysctl -n hw.ncpu)
CXX_FOLDERS := include src bindings tests benchmarks examples
CXX_FILES = $(shell find $(CXX_FOLDERS) -name '*.cpp' -o -name '*.h')
PYTEST := -m pytest -q -n $(JOBS)

export PATH := $(ENVS)/main/bin:$(PATH)
export PYTHONPATH := $(CURDIR)/python
# Without compiled modules, each process of a test compiles Ray or PyTorch again.
unexport PYTHONDONTWRITEBYTECODE
export CCACHE_BASEDIR := $(CURDIR)
# Named, since loopback-only gives its command another home.
export CCACHE_DIR ?= $(HOME)/.cache/ccache
# CMake and pip's build would call one compiler by two names, which ccache tells apart.
export CXX
export TUNEWRIGHT_SOURCES ?= $(CURDIR)/build/sources
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)

.PHONY: demo build test test-portable test-integration test-libraries lint format clean
.PHONY: sanitize sanitize-threads fuzz wheel wheels platforms
.NOTPARALLEL:

demo: build/dev/build.ninja $(ENVS)/main/demo.done
	cmake --build --preset dev --target _engine
	TUNE_RESULT_DIR=build/results python examples/digits.py

build: build/dev/build.ninja
	cmake --build --preset dev --target product

test: build/dev/build.ninja $(ENVS)/main/test.done
	cmake --build --preset dev
	ctest --preset dev -j $(JOBS)
	python $(PYTEST) tests/python

# The layer of src/os that macOS uses. Only that folder is compiled again, since ccache has the rest.
PORTABLE_TESTS ?= tests/python
test-portable: $(ENVS)/main/build.done $(ENVS)/main/test.done
	mkdir -p build/portable/python/tunewright
	cd python && find tunewright -name '*.py' | tar -cf - -T - | tar -xf - -C ../build/portable/python
	cmake --preset portable
	cmake --build --preset portable
	ctest --preset portable -j $(JOBS) -R '^(api|driver|engine|exec|store|ui)$$'
	PYTHONPATH=$(CURDIR)/build/portable/python TUNEWRIGHT_TESTED_BUILD=$(CURDIR)/build/portable \
	  python $(PYTEST) -o pythonpath=tests/python $(PORTABLE_TESTS)

test-integration: export TUNEWRIGHT_MXNET_PYTHON := $(ENVS)/mxnet/bin/python
test-integration: export TUNEWRIGHT_RAY_JOBS_PYTHON := $(ENVS)/ray-jobs/bin/python
test-integration: $(ENVS)/mxnet/mxnet.done $(ENVS)/ray-jobs/ray-jobs.done
test-integration: build build/debian-packages-integration.done $(ENVS)/integration/integration.done
	cmake --build --preset dev --target cpp_door
	scripts/install-seaweedfs
	scripts/loopback-only $(ENVS)/integration/bin/python $(PYTEST) --dist loadfile tests/integration

# A library is requirements/libraries/NAME.txt with tests/libraries/test_NAME.py. One that has passed
# runs again only after a change.
LIBRARIES ?= $(basename $(notdir $(wildcard requirements/libraries/*.txt)))
test-libraries: build
	$(MAKE) --keep-going $(LIBRARIES:%=build/libraries/%.passed)

build/libraries/%.passed: $(ENVS)/libraries/%.done tests/libraries/test_%.py \
    $(wildcard tests/libraries/scripts/*.py python/tunewright/_engine.*.so) \
    $(shell find python -name '*.py')
	scripts/loopback-only $(ENVS)/libraries/$*/bin/python -m pytest -q tests/libraries/test_$*.py
	@mkdir -p $(@D) && touch $@

lint: build $(ENVS)/main/lint.done
	ruff check
	ruff format --check
	mypy
	lint-imports --no-cache
	@clang-format --dry-run --Werror $(CXX_FILES)
	scripts/check-layers
	scripts/check-compiles-alone build/dev
	scripts/list-compiled build/dev | xargs -P $(JOBS) -n 1 clang-tidy --quiet -p build/dev
	ls src/os/portable/*.cpp | xargs -P $(JOBS) -I {} clang-tidy --quiet {} -- -std=c++20 -Iinclude -Isrc

format: $(ENVS)/main/lint.done
	ruff format
	@clang-format -i $(CXX_FILES)

sanitize sanitize-threads: $(ENVS)/main/build.done
	cmake --preset $@
	cmake --build --preset $@
	ctest --preset $@ -j $(JOBS)

FUZZ_SECONDS ?= 600
fuzz: $(ENVS)/main/build.done build/debian-packages-fuzz.done
	cmake --preset fuzz
	cmake --build --preset fuzz
	for name in protocol parsers; do \
	  build/fuzz/tests/fuzz/$${name}_fuzz -dict=tests/fuzz/$$name.dict -artifact_prefix=build/ \
	    -max_total_time=$(FUZZ_SECONDS) || exit; \
	done

# The Python tests on the newest Python, from the wheel, and a short run on the oldest.
wheel: build/dev/build.ninja
	rm -rf dist
	cmake --build --preset dev --target cpp_door
	scripts/build-wheel 3.12
	scripts/build-wheel 3.10
	scripts/check-wheel 3.14 dist/*-abi3-*x86_64.whl --tests
	scripts/check-wheel 3.10 dist/*-cp310-*x86_64.whl $(OLDEST_PYTHON_CHECK)

wheels: OLDEST_PYTHON_CHECK := --tests
wheels: wheel
	scripts/build-wheel 3.11
	scripts/check-wheel 3.11 dist/*-cp311-*x86_64.whl

PLATFORMS ?= clang user conda aarch64 macos
platforms: $(ENVS)/main/build.done $(ENVS)/main/platforms.done build/debian-packages-platforms.done
	for name in $(PLATFORMS); do scripts/check-platform $$name || exit; done

clean:
	rm -rf build dist python/tunewright/_engine.* python/tunewright/tunewright-*

build/dev/build.ninja: $(ENVS)/main/build.done
	cmake --preset dev

build/%.done: scripts/%.txt
	scripts/install-debian-packages $<
	@mkdir -p build && touch $@

.PRECIOUS: $(ENVS)/%/bin/uv build/%.done $(ENVS)/libraries/%.done
$(ENVS)/%/bin/uv: | build/debian-packages.done
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 10) and sys.exit("Python 3.10 or later is needed: name one, as in make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(ENVS)/$*
	$(ENVS)/$*/bin/python -m pip install -q uv

install = $(@D)/bin/uv pip install -q --python $(@D)/bin/python -r $< && touch $@

$(ENVS)/main/%.done: requirements/%.txt | $(ENVS)/main/bin/uv
	$(install)

# These need environments of their own: MXNet for an old NumPy.
$(ENVS)/mxnet/mxnet.done: requirements/mxnet.txt
$(ENVS)/ray-jobs/ray-jobs.done: requirements/ray-jobs.txt
$(ENVS)/mxnet/mxnet.done $(ENVS)/ray-jobs/ray-jobs.done: | $(ENVS)/main/bin/uv
	uv venv -q --allow-existing --python $(ENVS)/main/bin/python $(@D)
	uv pip install -q --python $(@D)/bin/python -r $< && touch $@

# pip, unlike uv, follows pip's own settings, with which a machine can choose PyTorch's CPU build.
$(ENVS)/integration/%.done: requirements/%.txt | $(ENVS)/integration/bin/uv
	$(@D)/bin/python -m pip install -q --no-compile -r requirements/torch.txt
	$(install)

$(ENVS)/libraries/%.done: requirements/libraries/%.txt requirements/library-tests.txt \
    | $(ENVS)/integration/integration.done
	scripts/install-library $< $(ENVS)/libraries/$* $(ENVS)/integration && touch $@
