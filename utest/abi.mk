# SPDX-License-Identifier: MIT
# The library's ABI against lib/tracecmd/libtracecmd.abi; see utest/harness/abi.py.

.PHONY: check-abi abi-baseline

check-abi abi-baseline: $(SHARED_LIB) | setup
	@BUILD=$(BUILD) PYTHONPATH=utest $(PYENV)/bin/python -m harness.abi \
		$(if $(filter abi-baseline,$@),write)
