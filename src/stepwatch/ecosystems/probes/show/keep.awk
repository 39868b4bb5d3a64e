# Adds each line to the transcript, and hands it to the runner's own `show`.

function out(text) { printf "%s", text; fflush() }
function err(text) { printf "%s", text > "/dev/stderr"; fflush("/dev/stderr") }

function keep(line) {
    # Just past what is read, so that endless output does not fill the disk.
    if (size <= 200000000) print line >> transcript
    size += length(line) + 1
    show(line)
}

BEGIN { transcript = ENVIRON["TRANSCRIPT"]; code = 1 }

{
    at = index($0, mark)
    if (!at) { keep($0); next }
    if (at > 1) keep(substr($0, 1, at - 1))
    code = substr($0, at + length(mark)) + 0
    print "stepwatch-exit " code >> transcript
    exit
}

END { close(transcript); exit ENVIRON["STEPWATCH_LENIENT"] ? 0 : code }
