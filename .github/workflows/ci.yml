name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:12
      # The tests make mount and network namespaces. Their guests are emulated, and need no KVM.
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the last release is tested from its commit
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
