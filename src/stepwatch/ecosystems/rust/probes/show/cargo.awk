# Parts again what Cargo says from what the tests say. Both came through one pipe, for their order.

function show(line) {
    if (!built && line ~ /^[{]"reason":/) {
        if (line ~ /^[{]"reason":"build-finished","success":true/) built = 1
        if (style == "json") out(line "\n")
    } else if (!built || line ~ /^(\033[[][0-9;]*m)*( +(Running|Doc-tests|Finished)|error)[ :\033]/)
        err(line "\n")
    else out(line "\n")
}
