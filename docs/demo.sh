#!/bin/sh
# The main job, on a copy of the sample drive. `make demo` runs it.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/../sample_drive" "$work/drive"
cd "$work/drive"

step() { printf '\n== %s\n' "$1"; }
run() { printf '$ nbm %s\n' "$*" && nbm "$@"; }

step "Get the embedding model (a download, the first time)"
run model || echo "No model, so search will use keywords only."

step "Remember something"
run remember "Takes the night train to Madrid rather than flying." --source chat/demo --confirmed --owner alice

step "Find it from a new process; Bob does not"
run search "how does she travel to Madrid?" --limit 1 --owner alice
run search "Madrid" --owner bob

step "Edit a file by hand, and find the edit"
printf '\nKeeps her dotfiles in a repository called attic.\n' >>alice/editor.md
run search "where are her dotfiles?" --limit 1 --owner alice

step "A fact changes: search guesses which one holds, and says that it is a guess"
run remember "Works at Harbourline as a data analyst." --source chat/demo-1 --owner alice
run remember "Left Harbourline and joined Tessellate." --source chat/demo-2 --owner alice
run search "where does she work as an analyst?" --limit 2 --owner alice

step "Say so, and the old fact leaves search, but for questions about the past"
run supersede alice/works-at-harbourline-*.md --by alice/left-harbourline-*.md --owner alice
run search "where does she work as an analyst?" --limit 1 --owner alice
run search "where did she work before Tessellate?" --limit 1 --owner alice

step "Merge stale notes, as the nightly pass does"
run consolidate --owner alice

step "See where each statement of the coffee topic came from"
run why alice/topics/*coffee*.md --owner alice

step "Undo the pass"
run undo --owner alice
