# Runs the flows in shards, then merges them into one verdict and one report.
# Make "Flows / verdict" the required check. See node_modules/agenttaskflow/docs/ci.md.
name: Flows

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: flows-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # Every cell of the matrix in vitest.config.ts.
        cell: [codex, claude]
        # For more machines, lengthen this list and raise SHARDS to match.
        shard: [1, 2]
    env:
      CELL: ${{ matrix.cell }}
      SHARD: ${{ matrix.shard }}
      SHARDS: 2
      # Code from a fork or from Dependabot gets no key. It replays the committed recordings instead.
      LIVE: ${{ github.event_name != 'pull_request' || (github.event.pull_request.head.repo.full_name == github.repository && github.event.pull_request.user.login != 'dependabot[bot]') }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # A flow's workspace may be any past revision.
          fetch-depth: 0
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          cache: npm
      - run: npm ci

      # Agents and checks run in a box, which needs user namespaces. Ubuntu restricts those.
      - name: Set up isolation
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      # The CLIs' versions are pinned, so that a change in the results comes from a change of yours.
      - name: Install Codex
        if: env.LIVE == 'true' && matrix.cell == 'codex'
        run: npm install --global @openai/codex
      - name: Install Claude Code
        if: env.LIVE == 'true' && matrix.cell == 'claude'
        run: npm install --global @anthropic-ai/claude-code

      - name: Run the flows
        run: >-
          npx vitest run --project "flows:$CELL" --shard "$SHARD/$SHARDS" --passWithNoTests
          --reporter default --reporter blob --outputFile.blob "blobs/$CELL-$SHARD.json"
        env:
          ATF_REPLAY: ${{ env.LIVE == 'true' && 'off' || 'replay' }}
          OPENAI_API_KEY: ${{ env.LIVE == 'true' && matrix.cell == 'codex' && secrets.OPENAI_API_KEY || '' }}
          ANTHROPIC_API_KEY: ${{ env.LIVE == 'true' && matrix.cell == 'claude' && secrets.ANTHROPIC_API_KEY || '' }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: flows-blob-${{ matrix.cell }}-${{ matrix.shard }}
          path: blobs
          overwrite: true
          retention-days: 7
      - name: Upload the steps' logs
        uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: flows-logs-${{ matrix.cell }}-${{ matrix.shard }}
          path: .agenttaskflow/*/steps
          include-hidden-files: true
          if-no-files-found: ignore
          overwrite: true
          retention-days: 7

  verdict:
    needs: shard
    # GitHub counts a skipped check as passed, so this job runs however the shards ended.
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          cache: npm
      - run: npm ci
      - uses: actions/download-artifact@v7
        with:
          pattern: flows-blob-*
          merge-multiple: true
          path: blobs

      - name: Merge the shards
        run: npx vitest run --merge-reports blobs --reporter default
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: flows-report
          path: |
            .agenttaskflow/report.html
            .agenttaskflow/report.json
            .agenttaskflow/summary.md
          include-hidden-files: true
          overwrite: true
      - name: Fail if a shard did
        if: needs.shard.result != 'success'
        run: exit 1
