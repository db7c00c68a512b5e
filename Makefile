PYTEST = build/venv/bin/pytest -q -n 3 --dist loadfile
TOOLS = build/venv/.installed node_modules/.installed
# Configures a preset, and builds the given targets or everything.
compile = cmake --preset $(1) --log-level=WARNING && cmake --build build/$(1) $(addprefix --target ,$(2))

.PHONY: build run test sanitize lint bench package clean
.NOTPARALLEL:

build: install-build
	$(call compile,release,adstate)

run: install-run build
	scripts/run build/release/adstate

test: install-build install-run install-test install-package $(TOOLS)
	$(call compile,release)
	build/venv/bin/python tests/jvm/prepare.py
	ctest --test-dir build/release --output-on-failure -j 2
	MEMORY_CAP=2147483648 $(PYTEST)

sanitize: install-build install-run install-test $(TOOLS)
	$(call compile,asan)
	ctest --test-dir build/asan --output-on-failure -j 2
	ADSTATE_BINARY=build/asan/adstate $(PYTEST) -m "not slow"
	$(call compile,tsan,unit_tests)
	ctest --test-dir build/tsan --output-on-failure -j 2

lint: install-build install-lint $(TOOLS)
	$(call compile,release,adstate)
	scripts/lint

bench: install-build install-bench
	$(call compile,release,adstate load)
	python3 bench/run.py $(ARGS)

package: install-package build
	cmake --build build/release --target adstate_client
	cd build/release && cpack

clean:
	rm -rf build node_modules

install-%:
	@scripts/install $*

build/venv/.installed: tests/requirements.txt
	python3 -m venv build/venv
	build/venv/bin/pip install -q -r $<
	@touch $@

node_modules/.installed: package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts
	@touch $@
