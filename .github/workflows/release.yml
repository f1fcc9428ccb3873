name: Release

on:
  push:
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  DENO_VERSION: 2.9.6
  PIER_REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: linux-x86_64, runner: ubuntu-24.04, binary: pier-acp }
          - { target: linux-aarch64, runner: ubuntu-24.04-arm, binary: pier-acp }
          - { target: darwin-x86_64, runner: macos-15-intel, binary: pier-acp }
          - { target: darwin-aarch64, runner: macos-15, binary: pier-acp }
          - { target: windows-x86_64, runner: windows-2025, binary: pier-acp.exe }
          - { target: windows-aarch64, runner: windows-11-arm, binary: pier-acp.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        shell: bash
        run: test "$GITHUB_REF_NAME" = "v$(npm pkg get version | tr -d '"')"
      - run: deno task check
      - run: deno task compile ${{ matrix.target }}
      - name: Test the binary
        run: deno task test
        env:
          PIER_ACP_COMMAND: ${{ github.workspace }}/release/${{ matrix.target }}/${{ matrix.binary }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: release/pier-acp-*
          if-no-files-found: error
          overwrite: true

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - uses: actions/download-artifact@v5
        with:
          path: release
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
        working-directory: release
      - run: deno task pack
      - name: Check the entry against the ACP registry's schema
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh api repos/agentclientprotocol/registry/contents/agent.schema.json \
            --header "Accept: application/vnd.github.raw" > "$RUNNER_TEMP/schema.json"
          deno run -A tasks/check_entry.ts "$RUNNER_TEMP/schema.json"
      - run: deno task publish
        env:
          GH_TOKEN: ${{ github.token }}
