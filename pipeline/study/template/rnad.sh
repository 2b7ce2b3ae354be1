# Starts `rnad` for a stage of dvc.yaml, whichever `python` is first on the path.
# A shell cannot read CRLF line ends, so the next line runs the rest of this file without them.
eval "$(sed '1,/^eval/d' "$0" | tr -d '\r')"; exit #

# A checkout runs its own code, also in the copy that a DVC experiment makes of it.
if [ -d rnad_core ] && [ -d pipeline ]; then
    export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"
fi

if ! command -v rnad >/dev/null; then
    echo "error: rnad is not on the path; activate the environment that has rnad-pipeline" >&2
    exit 1
fi
exec rnad "$@"
