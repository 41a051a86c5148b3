name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --component llvm-tools
          pip install maturin 'ziglang==0.17.*'
          export RUSTUP_TOOLCHAIN=stable
          if [[ $TARGET == *linux* ]]; then
            python packaging/build.py "$TARGET" --profdata "$(rustc --print sysroot)/lib/rustlib/$TARGET/bin/llvm-profdata"
          else
            python packaging/build.py "$TARGET"
          fi
      - name: Draw the sample
        if: matrix.target != 'x86_64-apple-darwin'
        run: CLAUDE_CONFIG_DIR="$RUNNER_TEMP/claude" "target/$TARGET/release/status-line" preview
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Attach the packages to the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          python3 packaging/build.py --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          gh release create "$GITHUB_REF_NAME" --notes "See CHANGELOG.md." dist/*
