name: Test

on:
  pull_request:
  push:
    branches: [main]
  # Once a week against the newest Vitest and CLIs, to hear of a break before users do.
  schedule:
    - cron: '17 4 * * 1'
  workflow_dispatch:
    inputs:
      newest:
        description: Use the newest Vitest and CLIs
        type: boolean

permissions:
  contents: read

concurrency:
  group: test-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    env:
      npm_config_script_shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          cache: npm

      - name: Install what the tests of isolation and of step.verify need
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap podman runc uidmap slirp4netns python3-pytest
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - run: npm run setup
      - name: Install the newest Vitest and CLIs
        if: github.event_name == 'schedule' || inputs.newest
        run: npm install --save-dev --save-exact vitest@latest @openai/codex@latest @anthropic-ai/claude-code@latest
      - if: runner.os == 'Linux'
        run: npm run check
      - run: npm test
