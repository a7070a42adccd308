#!/usr/bin/env bash
# try-agents.sh [NAME...]: installs real ACP agents outside the project, all five by default, and runs their tests.
set -euo pipefail
cd "$(dirname "$0")/../.."

package_of() {
  case "$1" in
    gemini) echo @google/gemini-cli@0.72.0 ;;
    opencode) echo opencode-ai@1.19.5 ;;
    copilot) echo @github/copilot@1.0.102 ;;
    qwen) echo @qwen-code/qwen-code@0.24.4 ;;
    claude-acp) echo @agentclientprotocol/claude-agent-acp@0.117.1 ;;
    *) echo "There is no agent \"$1\". Name gemini, opencode, copilot, qwen or claude-acp." >&2 && return 2 ;;
  esac
}

[ $# -gt 0 ] || set -- gemini opencode copilot qwen claude-acp
packages=()
for name in "$@"; do packages+=("$(package_of "$name")"); done

folder="${ACP_AGENTS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/agenttaskflow-ci/acp-agents}"
npm install --prefix "$folder" --ignore-scripts=false --no-audit --no-fund --loglevel error "${packages[@]}"
ACP_AGENTS="$*" ACP_AGENTS_DIR="$folder" npm exec --no -- vitest run test/acp/agents.test.ts
